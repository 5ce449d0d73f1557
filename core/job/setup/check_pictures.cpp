#include "feedscope/setup/check_pictures.h"

#include <algorithm>
#include <cmath>

#include "feedscope/block/value_at.h"
#include "feedscope/resample/filter.h"
#include "feedscope/source/channels.h"

namespace feedscope {
namespace {

constexpr int kSmallestSketchedSide = 16;
constexpr int kFinestGrid = 64;

// Of the difference in brightness, as a share of the picture's own standard deviation. Distinct garments of
// Fashion-MNIST begin at about 0.06.
constexpr double kMostRelativeDifference = 0.05;
// In any one cell, so that a small object on the same background makes another picture.
constexpr int kMostCellDifference = 20;
// JPEG keeps colour coarsely, so it is compared in 4×4 cells.
constexpr int kMostColourDifference = 10;

std::vector<std::uint8_t> resized_planes(const std::uint8_t* planes, int channels, Extent from, Extent to,
                                         ResampleScratch& scratch) {
    std::vector<std::uint8_t> result(static_cast<std::size_t>(channels) * to.height * to.width);
    resample(Axis::resized(from.height, to.height), Axis::resized(from.width, to.width), channels, planes,
             result.data(), scratch);
    return result;
}

std::vector<std::uint8_t> brightness_of(std::span<const std::uint8_t> rgb) {
    const std::size_t area = rgb.size() / 3;
    std::vector<std::uint8_t> grey(area);
    for (std::size_t i = 0; i < area; ++i)
        grey[i] = (77 * rgb[i] + 150 * rgb[area + i] + 29 * rgb[2 * area + i] + 128) >> 8;
    return grey;
}

int largest_difference(std::span<const std::uint8_t> one, std::span<const std::uint8_t> other) {
    int largest = 0;
    for (std::size_t i = 0; i < one.size(); ++i) largest = std::max(largest, std::abs(one[i] - other[i]));
    return largest;
}

// Resizing and JPEG change single pixels, so a cell has at least two a side, and four where there are enough.
int cells_along(int pixels) {
    return std::min(std::max(pixels / 4, std::min(pixels / 2, 16)), kFinestGrid);
}

}  // namespace

bool holds_pictures(const SampleLayout& layout) {
    const Field& field = layout.fields[layout.main_field()];
    const auto [dtype, shape] = field.type_at({1, 1});
    const bool has_planes = shape.rank() == 2 || (shape.rank() == 3 && (shape[0] == 1 || shape[0] == 3));
    return has_planes && shape.element_count() > 0 && !has_channels_last(field) &&
           (dtype == Dtype::UInt8 || dtype == Dtype::UInt16);
}

StoredPicture::StoredPicture(const SampleLayout& layout, const std::byte* sample, Extent extent)
    : elements_(sample + layout.offset_of(layout.main_field(), extent)) {
    const auto [dtype, shape] = layout.fields[layout.main_field()].type_at(extent);
    const std::size_t rank = shape.rank();
    dtype_ = dtype;
    channels_ = rank == 3 ? static_cast<int>(shape[0]) : 1;
    size_ = {static_cast<std::int32_t>(shape[rank - 2]), static_cast<std::int32_t>(shape[rank - 1])};
}

bool StoredPicture::varies_by_at_most(int levels) const {
    const std::int64_t area = std::int64_t{size_.height} * size_.width;
    for (std::int64_t first = 0; first < channels_ * area; first += area) {
        int least = 65535;
        int greatest = 0;
        for (std::int64_t i = first; i < first + area; ++i) {
            const int level = value_at<int>(dtype_, elements_, i);
            least = std::min(least, level);
            greatest = std::max(greatest, level);
            if (greatest - least > levels) return false;
        }
    }
    return true;
}

std::vector<std::uint8_t> StoredPicture::shrunk(Extent to, ResampleScratch& scratch) const {
    const auto* planes = reinterpret_cast<const std::uint8_t*>(elements_);
    std::vector<std::uint8_t> narrow;
    if (dtype_ == Dtype::UInt16) {
        // Sensors seldom use all sixteen bits, so the brightest level becomes white.
        narrow.resize(static_cast<std::size_t>(channels_) * size_.height * size_.width);
        int white = 1;
        for (std::int64_t i = 0; i < std::ssize(narrow); ++i)
            white = std::max<int>(white, element_at<std::uint16_t>(elements_, i));
        for (std::int64_t i = 0; i < std::ssize(narrow); ++i)
            narrow[i] = element_at<std::uint16_t>(elements_, i) * 255 / white;
        planes = narrow.data();
    }
    std::vector<std::uint8_t> cells = resized_planes(planes, channels_, size_, to, scratch);
    if (const std::size_t area = cells.size(); channels_ == 1) {
        cells.resize(3 * area);
        for (const std::size_t plane : {1, 2}) std::copy_n(cells.data(), area, &cells[plane * area]);
    }
    return cells;
}

bool StoredPicture::can_be_sketched() const {
    const auto [shorter, longer] = std::minmax(size_.height, size_.width);
    return shorter >= kSmallestSketchedSide && longer <= kLargestResampledSide;
}

Sketch StoredPicture::sketch(ResampleScratch& scratch) const {
    // In two steps, since the resampler's weights are too coarse for cells of a thousand pixels a side.
    const Extent grid{std::min(size_.height, kFinestGrid), std::min(size_.width, kFinestGrid)};
    Sketch sketch{};
    std::ranges::copy(resized_planes(brightness_of(shrunk(grid, scratch)).data(), 1, grid, {8, 8}, scratch),
                      sketch.begin());
    return sketch;
}

bool StoredPicture::nearly_equals(const StoredPicture& other, ResampleScratch& scratch) const {
    const Extent grid{cells_along(std::min(size_.height, other.size_.height)),
                      cells_along(std::min(size_.width, other.size_.width))};
    const std::vector<std::uint8_t> own = shrunk(grid, scratch);
    const std::vector<std::uint8_t> theirs = other.shrunk(grid, scratch);
    if (largest_difference(resized_planes(own.data(), 3, grid, {4, 4}, scratch),
                           resized_planes(theirs.data(), 3, grid, {4, 4}, scratch)) > kMostColourDifference)
        return false;

    const std::vector<std::uint8_t> one = brightness_of(own);
    const std::vector<std::uint8_t> two = brightness_of(theirs);
    double sum = 0;
    double squares = 0;
    double differences = 0;
    for (std::size_t i = 0; i < one.size(); ++i) {
        const double level = (one[i] + two[i]) / 2.0;
        sum += level;
        squares += level * level;
        differences += (one[i] - two[i]) * (one[i] - two[i]);
    }
    const double spread = squares - sum * sum / static_cast<double>(one.size());
    return largest_difference(one, two) <= kMostCellDifference &&
           differences < kMostRelativeDifference * kMostRelativeDifference * spread;
}

}  // namespace feedscope
