#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/prefetch/recipe.h"

// One row of a mixed batch, recomputed from the batch's keys.
namespace feedscope {

bool has_mix(std::span<const StepSettings> transforms);

struct MixedRow {
    MixDraw draw;
    std::optional<PickKey> partner;  // empty if the row is left as it is
    std::string partner_label;
    ArrayType type;
    std::vector<std::byte> bytes;  // as delivered, with their channels first

    // By this transform of the pipeline's list.
    DrawnParameters drawn_by(std::size_t index) const;
};

// Immutable: any thread may call it.
class ViewMixer {
public:
    // Empty unless a mix changes this field. Throws ConfigError.
    static std::optional<ViewMixer> of(std::shared_ptr<const SampleReader> reader,
                                       std::span<const StepSettings> transforms, OutputDtype output,
                                       std::size_t field);

    const Chain& chain() const noexcept { return recipe_->outputs()[field_].chain; }
    // "cutmix, lambda 0.73", or "not mixed".
    std::string summary(std::span<const PickKey> keys) const;

    // `own` is the row's sample. Throws ConfigError, also for a partner that cannot be read.
    MixedRow mix(std::span<const PickKey> keys, std::int64_t row, const SampleBuffer& own) const;

private:
    ViewMixer(std::shared_ptr<const Recipe> recipe, std::size_t field)
        : recipe_(std::move(recipe)), field_(field) {}
    std::vector<std::byte> unmixed(const PickKey& key, const SampleBuffer& sample) const;

    std::shared_ptr<const Recipe> recipe_;
    std::size_t field_;
};

}  // namespace feedscope
