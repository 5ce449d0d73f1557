#pragma once
#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

namespace feedscope {

struct BadLabel {
    std::int64_t row = 0;
    std::optional<std::int64_t> element;  // flat, within the row
    std::string message;
};

// The "labels" guard: what turns a loss to NaN from finite inputs. Like TrainingGuard it screens on the
// device, and looks closely on the host.
class LabelGuard {
public:
    // What a loss passes over: LibTorch's default in any field, and the usual value in a mask.
    static constexpr std::int64_t kIgnoreIndex = -100;
    static constexpr std::int64_t kIgnoredInMask = 255;

    // `classes` is 0 where no model has a range for the field.
    LabelGuard(std::int64_t classes, bool is_mask) : classes_(classes), is_mask_(is_mask) {}

    // A bool on the rows' device that says whether find() has anything to find. `rows` has an integer dtype.
    at::Tensor screen(const at::Tensor& rows) const;

    // At most one for each row. Waits for the device.
    std::vector<BadLabel> find(const at::Tensor& rows, const std::string& field) const;

private:
    std::int64_t classes_;
    bool is_mask_;
};

}  // namespace feedscope
