#include "feedscope/predict/resolution.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/predict/picture_model.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

// The first transform that sets a size.
std::optional<StepSettings> sizing_transform(const Pipeline& pipeline) {
    for (const StepSettings& transform : pipeline.transform) {
        if (transform.enabled && transform_spec(transform.op).has_size())
            return complete_transform(transform);
    }
    return std::nullopt;
}

// It takes between these shares of a picture's area, evenly, and makes that `size`.
struct Scaling {
    explicit Scaling(const Pipeline& pipeline) {
        const StepSettings transform = *sizing_transform(pipeline);
        const std::vector<double>& size = transform.parameters.at("size");
        side = std::sqrt(size.front() * size.back());
        crops = transform_spec(transform.op).crops_any_area;
        is_of_the_shorter = !crops && size.size() == 1;
        if (!crops) return;
        least = transform.parameters.at("scale").front();
        most = transform.parameters.at("scale").back();
    }

    // Of the whole picture, as `side` is of the result.
    double side_of(Extent extent) const {
        return is_of_the_shorter ? std::min(extent.height, extent.width)
                                 : std::sqrt(1.0 * extent.height * extent.width);
    }
    double typical_input(Extent extent) const { return side_of(extent) * std::sqrt((least + most) / 2); }
    double enlarged_share(std::span<const PictureSize> pictures, std::int64_t short_side) const {
        double sum = 0;
        for (const PictureSize& picture : pictures) {
            const double enough = std::pow(side / side_of(extent_at(picture, short_side)), 2);
            sum += most > least    ? std::clamp((enough - least) / (most - least), 0.0, 1.0)
                   : enough > most ? 1
                                   : 0;
        }
        return sum / static_cast<double>(pictures.size());
    }

    double side = 0;
    double least = 1;
    double most = 1;
    bool crops = false;
    bool is_of_the_shorter = false;
};

std::string share_text(double share) {
    return share == 0 ? "none" : share == 1 ? "all" : rough_percent(share);
}

}  // namespace

bool scales_any_picture(const Pipeline& pipeline) {
    const std::optional<StepSettings> transform = sizing_transform(pipeline);
    if (!transform) return false;
    const TransformSpec& spec = transform_spec(transform->op);
    return spec.crops_any_area || spec.place == TransformSpec::Place::Resize;
}

std::string resolution_text(const Pipeline& pipeline, std::span<const PictureSize> pictures,
                            std::int64_t side) {
    const std::int64_t own = pipeline.source.short_side;
    std::vector<PictureSize> changed;
    std::ranges::copy_if(pictures, std::back_inserter(changed), [&](const PictureSize& each) {
        return extent_at(each, own) != extent_at(each, side);
    });
    const std::string known = format_counted(std::ssize(pictures), "picture");
    if (changed.empty()) return fmt::format("That side changes none of the {} measured.", known);
    const auto median = changed.begin() + std::ssize(changed) / 2;
    std::ranges::nth_element(changed, median, {},
                             [](const PictureSize& each) { return each.height * each.width; });
    const Extent before = extent_at(*median, own);
    const Extent after = extent_at(*median, side);
    const Scaling scaling(pipeline);
    return fmt::format(
        "It changes the pixels: {} of the {} measured {}, a typical one from {}×{} to {}×{}. {} {} pixels "
        "across in "
        "place of {}, and is scaled to {}; {} of the {} have to be enlarged, against {} now.",
        share_text(static_cast<double>(changed.size()) / static_cast<double>(pictures.size())), known,
        after.width < before.width || after.height < before.height ? "shrink" : "grow", before.width,
        before.height, after.width, after.height, scaling.crops ? "A typical crop of that is" : "That is",
        format_count(scaling.typical_input(after)), format_count(scaling.typical_input(before)),
        format_count(scaling.side), share_text(scaling.enlarged_share(pictures, side)),
        scaling.crops ? "crops" : "pictures", share_text(scaling.enlarged_share(pictures, own)));
}

std::optional<std::int64_t> least_harmless_side(const Pipeline& pipeline,
                                                std::span<const PictureSize> pictures) {
    constexpr double kFewEnlarged = 0.1;
    const std::int64_t own = pipeline.source.short_side;
    std::int64_t longest = 0;
    for (const PictureSize& picture : pictures) {
        const Extent extent = extent_at(picture, own);
        longest = std::max<std::int64_t>(longest, std::min(extent.height, extent.width));
    }
    const Scaling scaling(pipeline);
    const double now = scaling.enlarged_share(pictures, own);
    for (const std::int64_t side : round_sides(longest)) {
        if (static_cast<double>(side) >= scaling.side &&
            scaling.enlarged_share(pictures, side) <= now + kFewEnlarged)
            return side;
    }
    return std::nullopt;
}

std::vector<std::int64_t> round_sides(std::int64_t end) {
    std::vector<std::int64_t> sides;
    for (std::int64_t side = 64; side < end;
         side += static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(side))) / 4)
        sides.push_back(side);
    return sides;
}

}  // namespace feedscope
