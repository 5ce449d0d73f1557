#include "feedscope/augment/mix.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/augment/kernels/mix_share.h"
#include "feedscope/augment/packing.h"
#include "feedscope/augment/transforms/parameters.h"
#include "feedscope/base/error.h"
#include "feedscope/block/value_at.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/source/channels.h"

namespace feedscope {
namespace {

// The C library's logarithm may differ from one machine to the next.
double frozen_log(double value) {
    return arithmetic::log2(value) / arithmetic::kLog2OfE;
}

// By Marsaglia's polar method.
double draw_normal(Rng& rng) {
    for (;;) {
        const double x = 2 * rng.f64() - 1;
        const double y = 2 * rng.f64() - 1;
        const double square = x * x + y * y;
        if (square > 0 && square < 1) return x * std::sqrt(-2 * frozen_log(square) / square);
    }
}

// Marsaglia and Tsang's Gamma(alpha + 1), times U^(1/alpha). For a small alpha, only its logarithm is in
// range.
double draw_log_gamma(Rng& rng, double alpha) {
    const double d = alpha + 2.0 / 3;
    for (;;) {
        const double x = draw_normal(rng);
        const double root = 1 + x / std::sqrt(9 * d);
        const double v = root * root * root;
        if (v > 0 && frozen_log(1 - rng.f64()) < x * x / 2 + d * (1 - v + frozen_log(v)))
            return frozen_log(d * v) + frozen_log(1 - rng.f64()) / alpha;
    }
}

float draw_beta(Rng& rng, double alpha) {
    const double first = draw_log_gamma(rng, alpha);
    return static_cast<float>(1 / (1 + arithmetic::exp(draw_log_gamma(rng, alpha) - first)));
}

// Where a box starts along one side, and how long it is once it is cut to the picture.
std::pair<std::int32_t, std::int32_t> draw_cut(Rng& rng, std::int64_t side, double lambda, bool is_even) {
    const auto centre = static_cast<std::int64_t>(rng.below(side));
    const auto length = static_cast<std::int64_t>(std::sqrt(1 - lambda) * static_cast<double>(side));
    const std::int64_t start = std::max<std::int64_t>(centre - length / 2, 0);
    return {start, std::min(centre + (length + (is_even ? 0 : 1)) / 2, side) - start};
}

Extent sides_of(const Shape& picture) {
    return {static_cast<std::int32_t>(picture[picture.rank() - 2]),
            static_cast<std::int32_t>(picture[picture.rank() - 1])};
}

void check_mixes_agree(const StepSettings& first, const StepSettings& later) {
    const auto refuse = [&](const char* key) {
        throw ConfigError(fmt::format("expected the same {} as {} has", key, first.op));
    };
    for (const char* name : {"num_classes", "label_smoothing"}) {
        if (number_in(later, name) != number_in(first, name)) refuse(name);
    }
    if (later.field != first.field) refuse("field");
}

}  // namespace

std::int64_t MixDraw::partner_of(std::int64_t row) const noexcept {
    return index ? Pairing{rows, is_opposite}.partner_of(row) : row;
}

bool MixDraw::is_pasted(const Shape& picture, std::int64_t element) const {
    const Extent sides = sides_of(picture);
    const std::int64_t x = element % sides.width - box->left;
    const std::int64_t y = element / sides.width % sides.height - box->top;
    return x >= 0 && x < box->size.width && y >= 0 && y < box->size.height;
}

std::optional<Mix> Mix::of(std::span<const StepSettings> transforms, const SampleReader& reader,
                           std::span<const ArrayType> rows) {
    Mix mix;
    std::optional<StepSettings> first;
    for (std::size_t index = 0; index < transforms.size(); ++index) {
        const StepSettings& listed = transforms[index];
        if (!listed.enabled || (!first && !transform_spec(listed.op).mixes())) continue;
        try {
            if (!transform_spec(listed.op).mixes())
                throw ConfigError(fmt::format("move it before {}, which mixes finished rows", first->op));
            const StepSettings transform = complete_transform(listed);
            if (!first) {
                first = transform;
                mix.settle_fields(transform, reader.layout(), rows);
                mix.settle_classes(transform, reader);
                // It is the stored label that is held to the range.
                const auto changes_label = [](const StepSettings& each) {
                    return each.enabled && each.field == "label";
                };
                if (mix.softens_labels() && std::ranges::any_of(transforms.first(index), changes_label))
                    throw ConfigError(
                        "expected the label as it is stored, but an earlier transform changes it");
            }
            check_mixes_agree(*first, transform);
            mix.add(transform, index, reader.layout().fields[mix.field_]);
        } catch (const ConfigError& error) {
            throw ConfigError(fmt::format("transform.{} ({}): {}", index, listed.op, error.what()));
        }
    }
    return first ? std::optional(std::move(mix)) : std::nullopt;
}

void Mix::settle_fields(const StepSettings& first, const SampleLayout& layout,
                        std::span<const ArrayType> rows) {
    std::vector<std::string_view> names;
    names.reserve(layout.fields.size());
    for (const Field& field : layout.fields) names.push_back(field.name);
    const auto find = [&](std::string_view name) {
        if (const std::optional<std::size_t> found = layout.find(name)) return *found;
        throw ConfigError(
            fmt::format("there is no field \"{}\" to mix; the fields are {}", name, fmt::join(names, ", ")));
    };
    if (layout.find("mask")) throw ConfigError("a mask cannot be mixed, and would no longer fit its picture");
    label_field_ = find("label");
    field_ = first.field.empty() ? layout.main_field() : find(first.field);
    if (field_ == label_field_) throw ConfigError("expected a field to mix besides the label");
    row_ = rows[field_];
    label_ = rows[label_field_];
    if (row_.dtype != Dtype::UInt8 && (!is_floating(row_.dtype) || row_.dtype == Dtype::Float64)) {
        throw ConfigError(fmt::format("expected uint8, float32, float16 or bfloat16, but \"{}\" is {}",
                                      names[field_], row_.to_string()));
    }
    const bool is_class = !is_floating(label_.dtype) && label_.shape.element_count() == 1;
    const bool is_vector = label_.dtype == Dtype::Float32 && label_.shape.is_vector() && label_.shape[0] > 0;
    if ((!is_class && !is_vector) || layout.fields[label_field_].has_extent) {
        throw ConfigError(fmt::format(
            "expected one whole number as a sample's label, or float32 with a share for each class, found {}",
            label_.to_string()));
    }
}

void Mix::settle_classes(const StepSettings& first, const SampleReader& reader) {
    const double given = number_in(first, "num_classes");
    smoothing_ = number_in(first, "label_smoothing");
    classes_ = given != kOnlyAWord ? static_cast<std::int64_t>(given)
               : softens_labels()  ? reader.class_count()
                                   : label_.shape[0];
    if (classes_ < 1) throw ConfigError("the data does not say how many classes it has; set num_classes");
    if (classes_ > kMostMixedClasses) {
        throw ConfigError(fmt::format("a soft label has up to {} classes, and the data has {}",
                                      format_count(kMostMixedClasses),
                                      format_count(static_cast<double>(classes_))));
    }
    if (softens_labels()) return;
    if (classes_ != label_.shape[0])
        throw ConfigError(fmt::format("num_classes is {}, but a label is {}", classes_, label_.to_string()));
    if (smoothing_ > 0)
        throw ConfigError(
            fmt::format("label_smoothing takes whole numbers, but a label is {}", label_.to_string()));
}

void Mix::add(const StepSettings& transform, std::size_t index, const Field& stored) {
    Choice& choice =
        choices_.emplace_back(Choice{index, number_in(transform, "p"), number_in(transform, "alpha"),
                                     number_in(transform, "partner") != 0});
    if (transform.parameters.contains("even_box")) {
        choice.has_even_box = number_in(transform, "even_box") != 0;
        if (has_channels_last(stored)) throw ConfigError(channels_last_text(stored));
        if (row_.shape.rank() < 2 || row_.bytes() == 0 || row_.shape.element_count() > std::int64_t{1} << 30)
            throw ConfigError(
                fmt::format("expected a picture, but \"{}\" is {}", stored.name, row_.to_string()));
    }
    name_ += (name_.empty() ? "" : " or ") + transform.op;
    double shares = 0;
    for (const Choice& each : choices_) shares += each.p;
    if (shares > 1 + 1e-9) {
        throw ConfigError(
            fmt::format("a batch gets at most one mix, and p is each one's share of the batches, but they "
                        "add up to {:g}; "
                        "for an even choice of two, give each p = 0.5",
                        shares));
    }
}

MixDraw Mix::draw(std::span<const PickKey> keys) const {
    MixDraw draw{.rows = std::ssize(keys)};
    std::uint64_t seed = 0;
    for (const PickKey& key : keys) {
        seed ^= key.hash();
        seed = split_mix(seed);
    }
    Rng rng(seed);
    double left = rng.f64();
    const auto choice =
        std::ranges::find_if(choices_, [&](const Choice& each) { return (left -= each.p) < 0; });
    if (choice == choices_.end() || draw.rows < 2) return draw;

    draw.index = choice->index;
    draw.is_opposite = choice->is_opposite;
    draw.lambda = draw_beta(rng, choice->alpha);
    if (!choice->has_even_box) return draw;
    const Extent sides = sides_of(row_.shape);
    const auto [left_edge, width] = draw_cut(rng, sides.width, draw.lambda, *choice->has_even_box);
    const auto [top, height] = draw_cut(rng, sides.height, draw.lambda, *choice->has_even_box);
    draw.box = {top, left_edge, {height, width}};
    draw.lambda = 1 - static_cast<double>(height * width) / (sides.height * sides.width);
    return draw;
}

std::vector<std::byte> Mix::reference(const MixDraw& draw, std::size_t field, std::int64_t row,
                                      std::span<const std::byte> own,
                                      std::span<const std::byte> partners) const {
    const bool is_alone = draw.partner_of(row) == row;
    const bool softens = field == label_field_ && softens_labels();
    std::vector<std::byte> mixed(own.begin(), own.end());
    if (is_alone && !softens) return mixed;
    const ArrayType& type = field == field_ ? row_ : label_;
    if (field == field_ && draw.box) {
        const std::int64_t size = size_of(type.dtype);
        for (std::int64_t at = 0; at < type.shape.element_count(); ++at) {
            if (draw.is_pasted(type.shape, at)) std::copy_n(&partners[at * size], size, &mixed[at * size]);
        }
        return mixed;
    }

    const auto value = [&](std::span<const std::byte> from, std::int64_t at) {
        if (!softens) return value_at<float>(type.dtype, from.data(), at);
        return value_at<std::int64_t>(type.dtype, from.data(), 0) == at ? on() : off();
    };
    std::vector<float> sums(softens ? classes_ : type.shape.element_count());
    for (std::int64_t at = 0; at < std::ssize(sums); ++at) {
        sums[at] = is_alone
                       ? value(own, at)
                       : arithmetic::with_one_nan(value(own, at) * static_cast<float>(draw.lambda) +
                                                  value(partners, at) * static_cast<float>(1 - draw.lambda));
    }
    if (!softens && type.dtype == Dtype::UInt8) {
        std::ranges::transform(sums, mixed.begin(), [](float sum) {
            return static_cast<std::byte>(static_cast<int>(std::floor(sum + 0.5F)));
        });
        return mixed;
    }
    const std::span floats = std::as_bytes(std::span(sums));
    return narrowed({floats.begin(), floats.end()}, type.dtype);
}

}  // namespace feedscope
