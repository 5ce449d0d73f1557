#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/pick/pick_key.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// What one batch drew.
struct MixDraw {
    std::optional<std::size_t> index;  // of the transform in the pipeline's list; empty if nothing is mixed
    std::int64_t rows = 0;
    bool is_opposite = false;
    double lambda = 1;          // a row's own share; for a box, by its area
    std::optional<Window> box;  // which is pasted; without one, whole rows are blended

    // The row itself, if it is left as it is.
    std::int64_t partner_of(std::int64_t row) const noexcept;
    // Whether this element of a picture, with its channels first, lies in the box. There is one.
    bool is_pasted(const Shape& picture, std::int64_t element) const;
};

// A pipeline's mixup and cutmix, which act on a finished batch. Immutable: any thread may call it.
class Mix {
public:
    // Empty if none is enabled. `rows` is what the other transforms make of each field. Throws ConfigError.
    static std::optional<Mix> of(std::span<const StepSettings> transforms, const SampleReader& reader,
                                 std::span<const ArrayType> rows);

    const std::string& name() const noexcept { return name_; }  // "mixup or cutmix"
    std::size_t field() const noexcept { return field_; }
    std::size_t label_field() const noexcept { return label_field_; }
    bool changes(std::size_t field) const noexcept { return field == field_ || field == label_field_; }

    // If not, the labels are vectors already.
    bool softens_labels() const noexcept { return !is_floating(label_.dtype); }
    std::int64_t classes() const noexcept { return classes_; }
    ArrayType soft_label() const { return {Dtype::Float32, {classes_}}; }
    // What a soft label has for its own class, and for each other.
    float on() const noexcept { return static_cast<float>(1 - smoothing_ + spread()); }
    float off() const noexcept { return static_cast<float>(spread()); }

    // From the keys of the rows that are delivered, and nothing else. Frozen.
    MixDraw draw(std::span<const PickKey> keys) const;

    // What a row of a field that it changes must hold, by plain loops. `own` and `partners` are the two rows
    // before the mix, with their channels first.
    std::vector<std::byte> reference(const MixDraw& draw, std::size_t field, std::int64_t row,
                                     std::span<const std::byte> own,
                                     std::span<const std::byte> partners) const;

private:
    struct Choice {
        std::size_t index = 0;
        double p = 0;
        double alpha = 0;
        bool is_opposite = false;
        std::optional<bool> has_even_box;  // empty for mixup
    };

    Mix() = default;
    double spread() const noexcept { return smoothing_ / static_cast<double>(classes_); }
    void settle_fields(const StepSettings& first, const SampleLayout& layout,
                       std::span<const ArrayType> rows);
    void settle_classes(const StepSettings& first, const SampleReader& reader);
    void add(const StepSettings& transform, std::size_t index, const Field& stored);

    std::string name_;
    std::size_t field_ = 0;
    std::size_t label_field_ = 0;
    ArrayType row_;
    ArrayType label_;
    std::int64_t classes_ = 0;
    double smoothing_ = 0;
    std::vector<Choice> choices_;
};

}  // namespace feedscope
