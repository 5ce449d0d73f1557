#include "feedscope/augment/chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "feedscope/augment/pass_builder.h"
#include "feedscope/augment/pass_reach.h"
#include "feedscope/augment/reference_canvas.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/source/channels.h"

namespace feedscope {
namespace {

constexpr const char* kMovedAlone =
    "a mask moves with its picture, but an earlier transform moved it alone; remove that transform, or put "
    "it last";

constexpr const char* kCannotFollow =
    "it may move the picture, and as in torchvision a mask cannot follow; use random_affine and color_jitter";

std::string transform_name(std::size_t index, std::string_view op) {
    return fmt::format("transform.{} ({})", index, op);
}

StepSettings completed(const StepSettings& transform, std::size_t index) {
    try {
        return complete_transform(transform);
    } catch (const ConfigError& error) {
        throw ConfigError(fmt::format("transform.{}: {}", index, error.what()));
    }
}

bool is_expression(const StepSettings& transform) {
    return transform_spec(transform.op).takes_formula;
}

bool is_mask(const Field& field) {
    return field.name == "mask";
}

std::size_t field_of(const StepSettings& transform, std::size_t index, const SampleLayout& layout) {
    if (transform.field.empty()) return layout.main_field();
    if (const auto found = layout.find(transform.field)) return *found;
    std::vector<std::string_view> names;
    names.reserve(layout.fields.size());
    for (const Field& field : layout.fields) names.push_back(field.name);
    throw ConfigError(fmt::format("{}: there is no field \"{}\"; the fields are {}",
                                  transform_name(index, transform.op), transform.field,
                                  fmt::join(names, ", ")));
}

// The field that the mask belongs to, and so moves with.
std::optional<std::size_t> picture_of(std::size_t mask, const SampleLayout& layout) {
    if (layout.main_field() != mask) return layout.main_field();
    return layout.fields.size() > 1 ? std::optional<std::size_t>(1) : std::nullopt;
}

// The same draws move two fields alike only while they are of one size.
void check_mask_fits(const Field& mask, const Field& picture) {
    const auto sides = [](const Field& field) {
        const Shape& shape = field.type.shape;
        const std::size_t rank = shape.rank();
        return field.has_extent || rank < 2 ? std::pair<std::int64_t, std::int64_t>()
                                            : std::pair(shape[rank - 2], shape[rank - 1]);
    };
    if (mask.has_extent == picture.has_extent && sides(mask) == sides(picture)) return;
    throw ConfigError(fmt::format(
        "a mask moves with \"{}\", so expected the height and width of its {}, found {}; if this is no "
        "segmentation mask, give it another name",
        picture.name, picture.type.to_string(), mask.type.to_string()));
}

// Refuses, with a remedy, the two ways in which NumPy's habits differ from what transforms take.
void check_transform_suits(const StepSettings& transform, const Field& field, Dtype dtype) {
    if (has_channels_last(field) && !transform_spec(transform.op).treats_elements_alike(transform))
        throw ConfigError(channels_last_text(field));
    if (dtype == Dtype::Float64 && !is_mask(field)) {
        throw ConfigError(
            "expected uint8 or float32, found float64; save the data with astype(np.float32), or use an "
            "expression, which takes any dtype");
    }
}

std::shared_ptr<const TransformOp> transform_to_unit_range(const ExpressionCompiler& compile) {
    const StepSettings transform{.op = "expression", .value = "x / 65535"};
    ExpressionCounts uncounted;
    return make_expression_transforms({&transform, 1}, Dtype::UInt16, compile, uncounted).front();
}

ConfigError in_context(const ConfigError& error, std::size_t index, std::string_view op, const Field& field) {
    return ConfigError{fmt::format("{} on \"{}\": {}", transform_name(index, op), field.name, error.what())};
}

// Throws ConfigError for an array that is empty, or too large to index with 32 bits.
Planes planes_of(const Field& field, std::size_t rank) {
    const Shape& shape = field.type.shape;
    const std::int64_t count = shape.element_count();
    if (count == 0 || count > std::int64_t{1} << 30 || (field.has_extent && rank > 3)) {
        throw ConfigError(fmt::format("cannot act on an array of {}", field.type.to_string()));
    }
    const auto dim = [&](std::size_t axis) { return static_cast<std::int32_t>(shape[axis]); };
    Planes planes{.channels = rank == 3 ? dim(0) : 1, .dtype = field.type.dtype, .is_mask = is_mask(field)};
    if (field.has_extent) return planes;
    planes.size = rank == 2 || rank == 3 ? Extent{dim(rank - 2), dim(rank - 1)}
                                         : Extent{1, static_cast<std::int32_t>(count)};
    return planes;
}

}  // namespace

Chain::Chain(std::span<const StepSettings> transforms, const SampleLayout& layout, std::size_t field,
             const ExpressionCompiler& compile)
    : field_(layout.fields.at(field)), rank_(field_.type.shape.rank() + (field_.has_extent ? 2 : 0)) {
    const std::size_t picture = is_mask(field_) ? picture_of(field, layout).value_or(SIZE_MAX) : SIZE_MAX;
    std::vector<StepSettings> own;
    bool has_moved_alone = false;
    for (std::size_t index = 0; index < transforms.size(); ++index) {
        if (!transforms[index].enabled) continue;
        StepSettings transform = completed(transforms[index], index);
        if (transform_spec(transform.op).mixes()) continue;
        const std::size_t named = field_of(transform, index, layout);
        const bool moves = transform_spec(transform.op).is_geometric;
        if (transform_spec(transform.op).moves_by_chance && named == picture)
            throw in_context(ConfigError(kCannotFollow), index, transform.op, field_);
        if (named == field) {
            has_moved_alone |= moves;
        } else if (moves && named == picture) {
            try {
                if (has_moved_alone) throw ConfigError(kMovedAlone);
                check_mask_fits(field_, layout.fields[named]);
            } catch (const ConfigError& error) {
                throw in_context(error, index, transform.op, field_);
            }
        } else {
            continue;
        }
        links_.push_back({index, transform.op});
        own.push_back(std::move(transform));
    }

    Dtype dtype = field_.type.dtype;
    std::int64_t channels = 0;
    for (std::size_t first = 0, end = 1; first < own.size(); first = end++) {
        Link& link = links_[first];
        try {
            if (first == 0) {
                input_ = planes_of(field_, rank_);
                channels = input_.channels;
            }
            if (is_expression(own[first])) {
                while (end < own.size() && is_expression(own[end])) ++end;
                const auto made = make_expression_transforms(std::span(own).subspan(first, end - first),
                                                             dtype, compile, expressions_);
                for (std::size_t i = 0; i < made.size(); ++i) links_[first + i].transform = made[i];
                dtype = evaluated_type(dtype);
            } else {
                check_transform_suits(own[first], field_, dtype);
                if (dtype == Dtype::UInt16 && !input_.is_mask) {
                    link.widening = transform_to_unit_range(compile);
                    dtype = Dtype::Float32;
                }
                link.transform = make_transform(own[first], {dtype, rank_, channels, input_.is_mask});
                channels = link.transform->channels_from(channels);
                if (!link.transform->levels().empty()) dtype = Dtype::Float32;
            }
        } catch (const ConfigError& error) {
            throw in_context(error, link.index, link.op, field_);
        }
    }
    if (!field_.has_extent) output_type({});
}

Planes Chain::planes_at(Extent extent) const noexcept {
    return field_.has_extent ? Planes{input_.channels, extent, input_.dtype, input_.is_mask} : input_;
}

ArrayType Chain::type_of(const Planes& planes) const {
    const Dtype dtype = planes.dtype;
    if (rank_ == 3 || planes.channels > 1)
        return {dtype, {planes.channels, planes.size.height, planes.size.width}};
    if (rank_ == 2) return {dtype, {planes.size.height, planes.size.width}};
    return {dtype, field_.type.shape};
}

void Chain::run(const PickKey& key, Canvas& canvas, std::vector<DrawnTransform>* shown) const {
    Rng seeds = key.rng();
    std::size_t seeds_taken = 0;
    for (const Link& link : links_) {
        std::uint64_t seed = 0;
        for (; seeds_taken <= link.index; ++seeds_taken) seed = seeds.next_u64();
        Rng rng(seed);
        if (shown != nullptr) shown->push_back({.index = link.index, .op = link.op});
        try {
            if (link.widening) link.widening->run(rng, canvas, nullptr);
            link.transform->run(rng, canvas, shown != nullptr ? &shown->back().parameters : nullptr);
        } catch (const ConfigError& error) {
            throw in_context(error, link.index, link.op, field_);
        }
        if (shown != nullptr) shown->back().output = type_of(canvas.planes());
    }
}

ArrayType Chain::output_type(Extent extent) const {
    if (empty()) return field_.type_at(extent);
    Canvas canvas(planes_at(extent));
    run(PickKey{}, canvas);
    return type_of(canvas.planes());
}

bool Chain::always_finite(Dtype delivered) const noexcept {
    constexpr double kLargestFloat16 = 65504;
    if (is_floating(field_.type.dtype) || expressions_.transforms > 0) return false;
    if (!empty() && links_.front().widening) return false;
    double largest = 255;
    bool is_float = false;
    for (const Link& link : links_) {
        const bool normalizes = !link.transform->levels().empty();
        double next = largest + (is_float && !normalizes ? kLargestTransformValue : 0);
        is_float |= normalizes;
        for (const Levels& levels : link.transform->levels()) {
            next = std::max(next, (largest + std::abs(levels.offset)) * levels.scale);
        }
        largest = next;
    }
    return 2 * largest < (delivered == Dtype::Float16 ? kLargestFloat16 : std::numeric_limits<float>::max());
}

double Chain::unnormalized(std::size_t channel, double delivered) const noexcept {
    for (auto link = links_.rbegin(); link != links_.rend(); ++link) {
        const std::span<const Levels> levels = link->transform->levels();
        if (levels.empty()) continue;
        const Levels& own = levels[channel % levels.size()];
        delivered = delivered / own.scale + own.offset;
    }
    return delivered;
}

void Chain::plan(const PickKey& key, Extent extent, std::vector<Pass>& passes) const {
    passes.clear();
    if (empty()) return;
    PassBuilder builder(planes_at(extent), passes);
    run(key, builder);
    if (std::ranges::all_of(passes, &Pass::is_skipped)) {
        passes.back().is_skipped = false;
    }
}

std::vector<FusedTransforms> Chain::fused(Extent extent) const {
    std::vector<FusedTransforms> groups;
    std::vector<Pass> passes;
    PassBuilder builder(planes_at(extent), passes);
    for (const Link& link : links_) {
        const std::size_t before = passes.size();
        Rng rng(0);
        if (link.widening) link.widening->run(rng, builder, nullptr);
        link.transform->run(rng, builder, nullptr);
        if (groups.empty() || passes.size() > before) {
            groups.push_back({link.op, passes.size()});
        } else {
            groups.back().name += " + " + link.op;
        }
    }
    return groups;
}

Window Chain::reach(const PickKey& key, Extent extent, std::vector<Pass>& passes) const {
    plan(key, extent, passes);
    return passes.empty() ? Window{.size = extent} : reach_of(passes[0]);
}

std::vector<DrawnTransform> Chain::describe(const PickKey& key, Extent extent) const {
    std::vector<DrawnTransform> shown;
    Canvas canvas(planes_at(extent));
    run(key, canvas, &shown);
    return shown;
}

std::vector<std::byte> Chain::reference(const PickKey& key, Extent extent, const std::byte* input) const {
    if (empty()) return {input, input + field_.bytes_at(extent)};
    ReferenceCanvas canvas(planes_at(extent), input);
    run(key, canvas);
    return canvas.bytes();
}

}  // namespace feedscope
