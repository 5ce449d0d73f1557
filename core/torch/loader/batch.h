#pragma once
#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

// One tensor per field, with a row per pick. It owns its tensors and never aliases a tier, so they may be
// kept or changed in place. On CUDA, use them on the stream that was current when the batch arrived, or on
// the default one. For any other call Device::hand_over(), since record_stream() ignores memory of ours.
class Batch {
public:
    struct Parts {
        std::vector<at::Tensor> tensors;
        std::vector<std::string> names;
        std::vector<PickKey> keys;
    };

    Batch() = default;
    explicit Batch(Parts parts, BatchTrace trace = {}) : parts_(std::move(parts)), trace_(std::move(trace)) {}

    // Both throw std::out_of_range; for a name, the message lists the known ones.
    const at::Tensor& operator[](std::size_t position) const;
    const at::Tensor& operator[](std::string_view name) const;
    std::optional<at::Tensor> get_named(std::string_view name) const;
    bool has(std::string_view name) const { return get_named(name).has_value(); }

    // The number of tensors.
    std::size_t size() const noexcept { return parts_.tensors.size(); }
    bool empty() const noexcept { return parts_.tensors.empty(); }
    const std::vector<std::string>& names() const noexcept { return parts_.names; }

    // One per row. Skipped samples leave fewer than the batch size, possibly none.
    const std::vector<PickKey>& keys() const noexcept { return parts_.keys; }

    const BatchTrace& trace() const noexcept { return trace_; }
    BatchTrace& trace() noexcept { return trace_; }

    std::vector<at::Tensor> into_vector() && { return std::move(parts_.tensors); }
    Parts into_parts() && { return std::move(parts_); }

private:
    std::size_t position_of(std::string_view name) const noexcept;

    Parts parts_;
    BatchTrace trace_;
};

}  // namespace feedscope
