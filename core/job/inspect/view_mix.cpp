#include "feedscope/inspect/view_mix.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/augment/packing.h"
#include "feedscope/augment/transforms/parameters.h"
#include "feedscope/base/error.h"
#include "feedscope/inspect/view_tiles.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {

bool has_mix(std::span<const StepSettings> transforms) {
    return std::ranges::any_of(
        transforms, [](const StepSettings& each) { return each.enabled && transform_spec(each.op).mixes(); });
}

DrawnParameters MixedRow::drawn_by(std::size_t index) const {
    if (draw.index != index) return {{"applied", "no"}};
    if (!partner) return {{"partner", "itself"}};
    DrawnParameters drawn = draw.box ? describe_window(*draw.box) : DrawnParameters();
    drawn.emplace_back("lambda", fmt::to_string(static_cast<float>(draw.lambda)));
    drawn.emplace_back("partner", partner->to_string());
    if (!partner_label.empty()) drawn.emplace_back("partner_label", partner_label);
    return drawn;
}

std::optional<ViewMixer> ViewMixer::of(std::shared_ptr<const SampleReader> reader,
                                       std::span<const StepSettings> transforms, OutputDtype output,
                                       std::size_t field) {
    if (!has_mix(transforms)) return std::nullopt;
    const auto recipe = std::make_shared<const Recipe>(std::move(reader), transforms, OnError::Skip,
                                                       Recipe::Format{output, false, true});
    return recipe->mix()->changes(field) ? std::optional(ViewMixer(recipe, field)) : std::nullopt;
}

std::string ViewMixer::summary(std::span<const PickKey> keys) const {
    const MixDraw draw = recipe_->mix()->draw(keys);
    return draw.index ? fmt::format("{}, lambda {:.2f}", draw.box ? "cutmix" : "mixup", draw.lambda)
                      : "not mixed";
}

std::vector<std::byte> ViewMixer::unmixed(const PickKey& key, const SampleBuffer& sample) const {
    const Recipe::Output& output = recipe_->outputs()[field_];
    std::vector<std::byte> row =
        apply_chain(output.chain, key, sample.extent,
                    sample.bytes.data() + recipe_->layout().offset_of(field_, sample.extent));
    return output.packing ? narrowed(std::move(row), output.row.dtype) : row;
}

MixedRow ViewMixer::mix(std::span<const PickKey> keys, std::int64_t row, const SampleBuffer& own) const {
    MixedRow mixed{.draw = recipe_->mix()->draw(keys), .type = recipe_->delivered(field_, own.extent)};
    const std::vector<std::byte> mine = unmixed(keys[row], own);
    std::vector<std::byte> theirs;
    if (const std::int64_t partner = mixed.draw.partner_of(row); partner != row) {
        const SampleReader& reader = recipe_->reader();
        const PickKey& key = mixed.partner.emplace(keys[partner]);
        if (!reader.has(key.sample))
            throw ConfigError("the data no longer has its partner, " + key.to_string());
        SampleBuffer other;
        try {
            reader.read(key.sample, other);
        } catch (const DataError& error) {
            throw ConfigError(fmt::format("its partner cannot be read: {}", error.what()));
        }
        const Recipe::Output& output = recipe_->outputs()[field_];
        recipe_->check_stacks(keys[row].sample, output, output.chain.output_type(own.extent).shape);
        recipe_->check_stacks(key.sample, output, output.chain.output_type(other.extent).shape);
        theirs = unmixed(key, other);
        mixed.partner_label = label_of(recipe_->layout(), other);
    }
    mixed.bytes = recipe_->mix()->reference(mixed.draw, field_, row, mine, theirs);
    return mixed;
}

}  // namespace feedscope
