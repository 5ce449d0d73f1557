#include "feedscope/predict/picture_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace feedscope {
namespace {

std::size_t halvings(std::int64_t factor) {
    return std::bit_width(static_cast<std::uint64_t>(factor)) - 1;
}

}  // namespace

Extent extent_at(const PictureSize& picture, std::int64_t side) {
    const Extent own{static_cast<std::int32_t>(picture.height), static_cast<std::int32_t>(picture.width)};
    const bool shrinks = side > 0 && side < std::min(own.height, own.width);
    return shrinks ? with_short_side(own, static_cast<std::int32_t>(side)) : own;
}

PictureModel::PictureModel(PictureRecords records) : sizes_(std::move(records.sizes)) {
    std::array<double, kShrinks> pixels{};
    std::map<std::size_t, std::pair<RowTime, double>> rows;  // sums, and their count
    double unshrunk = 0;
    for (const PictureTiming& timing : records.timings) {
        const auto own = static_cast<double>(timing.pixels);
        if (timing.shrink == 1) unshrunk = own;
        const std::size_t at = std::min(halvings(timing.shrink), kShrinks - 1);
        pixels[at] += timing.whole > 0 ? unshrunk : 0;
        whole_[at] += static_cast<double>(timing.whole);
        crop_[at] += static_cast<double>(timing.crop);
        if (timing.row <= 0) continue;
        auto& [sum, count] = rows[halvings(timing.pixels)];
        sum = {sum.pixels + own, sum.time + static_cast<double>(timing.row)};
        ++count;
    }
    for (std::size_t at = 0; at < kShrinks; ++at) {
        for (auto* times : {&whole_, &crop_})
            (*times)[at] = pixels[at] > 0 ? (*times)[at] / pixels[at] : at > 0 ? (*times)[at - 1] : 0;
    }
    for (const auto& [order, each] : rows)
        rows_.push_back({each.first.pixels / each.second, each.first.time / each.second});
}

double PictureModel::row_time(double pixels) const {
    if (rows_.empty()) return 0;
    const auto above = std::ranges::lower_bound(rows_, pixels, {}, &RowTime::pixels);
    if (above == rows_.begin()) return above->time;
    const RowTime& below = *(above - 1);
    if (above == rows_.end()) return below.time * pixels / below.pixels;
    return std::lerp(below.time, above->time, (pixels - below.pixels) / (above->pixels - below.pixels));
}

// A decoder can only halve, and resampling costs by its input, so the time is level between powers of two.
PictureModel::Work PictureModel::work_on(const PictureSize& picture, std::int64_t side) const {
    const std::int64_t shorter = std::min(picture.height, picture.width);
    const std::size_t at =
        side == 0 || shorter <= side ? 0 : std::clamp<std::size_t>(halvings(shorter / side), 1, kShrinks - 1);
    const auto unshrunk = static_cast<double>(picture.height * picture.width);
    const Extent extent = extent_at(picture, side);
    const double pixels = 1.0 * extent.height * extent.width;
    return {pixels, unshrunk * whole_[at], unshrunk * crop_[at], row_time(pixels)};
}

PictureModel::Work PictureModel::mean_work(std::int64_t side) const {
    const auto count = static_cast<double>(sizes_.size());
    Work mean;
    for (const PictureSize& picture : sizes_) {
        const Work own = work_on(picture, side);
        mean = {mean.pixels + own.pixels / count, mean.whole + own.whole / count,
                mean.crop + own.crop / count, mean.row + own.row / count};
    }
    return mean;
}

}  // namespace feedscope
