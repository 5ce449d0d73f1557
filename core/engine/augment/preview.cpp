#include "feedscope/augment/preview.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "feedscope/block/value_at.h"
#include "feedscope/resample/filter.h"
#include "feedscope/resample/resample.h"

namespace feedscope {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// How an array's elements, in order, are laid out as planes. They may not fill the last row.
struct Arrangement {
    int channels = 1;
    Extent size;
    bool is_picture = false;

    std::int64_t area() const { return std::int64_t{size.height} * size.width; }
};

Arrangement arrange(const Shape& shape) {
    const std::int64_t count = shape.element_count();
    const std::size_t rank = shape.rank();
    if (rank >= 2 && count > 0) {
        const bool is_picture = rank == 2 || (rank == 3 && (shape[0] == 1 || shape[0] == 3));
        const int channels = is_picture && rank == 3 ? static_cast<int>(shape[0]) : 1;
        const std::int64_t width = shape[rank - 1];
        const std::int64_t height = count / channels / width;
        if (std::max(height, width) <= kLargestResampledSide) {
            return {
                channels, {static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)}, is_picture};
        }
    }
    const auto width =
        std::max(1, static_cast<std::int32_t>(std::ceil(std::sqrt(static_cast<double>(count)))));
    return {.size = {std::max(1, static_cast<std::int32_t>(divide_up(count, width))), width}};
}

// The values that are shown as black and as white.
struct Range {
    double black = 0;
    double white = 255;

    std::uint8_t shade(double value) const {
        // Halving keeps the widest range of float64 from overflowing.
        const double share = white > black ? (value / 2 - black / 2) / (white / 2 - black / 2) : 0.5;
        return static_cast<std::uint8_t>(std::lround(std::clamp(share, 0.0, 1.0) * 255));
    }
};

Extent shrunk(Extent size, int longest_side) {
    const std::int64_t longest = std::max(size.height, size.width);
    if (longest_side <= 0 || longest <= longest_side) return size;
    const auto scaled = [&](std::int64_t side) {
        return std::max(1, static_cast<std::int32_t>((side * longest_side + longest / 2) / longest));
    };
    return {scaled(size.height), scaled(size.width)};
}

Picture interleaved(const std::vector<std::uint8_t>& planes, Extent size, int channels) {
    const std::int64_t area = std::int64_t{size.height} * size.width;
    const bool is_grey = std::ssize(planes) == area;
    Picture picture{channels, size.height, size.width, std::vector<std::uint8_t>(area * channels)};
    for (std::int64_t pixel = 0; pixel < area; ++pixel) {
        for (int channel = 0; channel < channels; ++channel) {
            picture.pixels[pixel * channels + channel] = planes[is_grey ? pixel : channel * area + pixel];
        }
    }
    return picture;
}

// Paints the pixel that `pixel` of a plane of size `full` has shrunk into.
void paint_red(Picture& picture, Extent full, std::int64_t pixel) {
    const std::int64_t y = pixel / full.width * picture.height / full.height;
    const std::int64_t x = pixel % full.width * picture.width / full.width;
    std::copy_n(std::array<std::uint8_t, 3>{255, 0, 0}.begin(), 3,
                &picture.pixels[(y * picture.width + x) * 3]);
}

// The next two take the usual picture, in loops that are quick enough to run beside training.
constexpr std::int64_t kAtOnce = 16;

// Empty if a value is not finite.
std::optional<Range> range_of_floats(std::span<const float> values) {
    std::array<float, kAtOnce> least{};
    std::ranges::copy(values.first(kAtOnce), least.begin());
    std::array<float, kAtOnce> greatest = least;
    std::array<float, kAtOnce> faults{};
    for (std::size_t at = 0; at < values.size(); at += kAtOnce) {
        for (std::size_t i = 0; i < kAtOnce; ++i) {
            const float value = values[at + i];
            least[i] = value < least[i] ? value : least[i];
            greatest[i] = value > greatest[i] ? value : greatest[i];
            faults[i] += value * 0;
        }
    }
    if (!std::ranges::all_of(faults, [](float fault) { return fault == 0; })) return std::nullopt;
    return Range{std::ranges::min(least), std::ranges::max(greatest)};
}

void shade_floats(std::span<const float> values, double black, double gain, std::uint8_t* plane) {
    const auto factor = static_cast<float>(gain);
    const auto offset = static_cast<float>(black + 0.5);
    for (std::size_t at = 0; at < values.size(); at += kAtOnce) {
        std::array<std::uint8_t, kAtOnce> shades{};
        for (std::size_t i = 0; i < kAtOnce; ++i) {
            const float shade = values[at + i] * factor + offset;
            const float above = shade > 0 ? shade : 0;
            shades[i] = static_cast<std::uint8_t>(static_cast<std::int32_t>(above < 255 ? above : 255));
        }
        std::ranges::copy(shades, plane + at);
    }
}

// False if the values need more care. Those that were bytes get these back, and others are stretched.
bool shade_picture(std::span<const float> values, std::int64_t area, const Chain* from_bytes,
                   std::uint8_t* planes) {
    const std::optional<Range> range = area % kAtOnce == 0 ? range_of_floats(values) : std::nullopt;
    if (!range) return false;
    if (from_bytes == nullptr) {
        // A float must resolve each shade.
        const double width = range->white - range->black;
        if (width < 1e-30 || width < 1e-2 * std::abs(range->black)) return false;
        shade_floats(values, -255 * range->black / width, 255 / width, planes);
        return true;
    }
    for (std::int64_t channel = 0; channel * area < std::ssize(values); ++channel) {
        const double black = from_bytes->unnormalized(channel, 0);
        shade_floats(values.subspan(channel * area, area), black,
                     from_bytes->unnormalized(channel, 1) - black, planes + channel * area);
    }
    return true;
}

[[gnu::flatten]] std::vector<float> widened(const ArrayType& type, const std::byte* row) {
    std::vector<float> values(type.shape.element_count());
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        // With a constant dtype, nothing is looked up for each value.
        values[i] = type.dtype == Dtype::BFloat16 ? value_at<float>(Dtype::BFloat16, row, i)
                                                  : value_at<float>(Dtype::Float16, row, i);
    }
    return values;
}

}  // namespace

Picture preview(const ArrayType& type, const std::byte* row, const Chain& chain_that_made_it,
                int longest_side) {
    if (type.dtype == Dtype::BFloat16 || type.dtype == Dtype::Float16) {
        return preview({Dtype::Float32, type.shape},
                       reinterpret_cast<const std::byte*>(widened(type, row).data()), chain_that_made_it,
                       longest_side);
    }
    const Arrangement arrangement = arrange(type.shape);
    const std::int64_t area = arrangement.area();
    const std::int64_t count = type.shape.element_count();
    const bool undoes =
        arrangement.is_picture && is_floating(type.dtype) && chain_that_made_it.is_reversible();
    const bool was_bytes = type.dtype == Dtype::UInt8 || (undoes && !chain_that_made_it.empty() &&
                                                          chain_that_made_it.input_dtype() == Dtype::UInt8);
    const auto for_each_value = [&](auto use) {
        for (int channel = 0; channel < arrangement.channels; ++channel) {
            for (std::int64_t i = channel * area; i < std::min(count, (channel + 1) * area); ++i) {
                const double value = value_at<double>(type.dtype, row, i);
                use(i, undoes ? chain_that_made_it.unnormalized(channel, value) : value);
            }
        }
    };

    std::vector<std::uint8_t> planes(arrangement.channels * area);
    std::vector<std::int64_t> non_finite;
    const bool is_usual = arrangement.is_picture && type.dtype == Dtype::Float32 &&
                          (was_bytes || !undoes || chain_that_made_it.empty());
    if (!is_usual || !shade_picture({reinterpret_cast<const float*>(row), planes.size()}, area,
                                    was_bytes ? &chain_that_made_it : nullptr, planes.data())) {
        Range range;
        if (!arrangement.is_picture || !was_bytes) {
            range = {kInfinity, -kInfinity};
            for_each_value([&](std::int64_t /*index*/, double value) {
                if (std::isfinite(value))
                    range = {std::min(range.black, value), std::max(range.white, value)};
            });
        }
        for_each_value([&](std::int64_t index, double value) {
            planes[index] = std::isfinite(value) ? range.shade(value) : 0;
            if (!std::isfinite(value)) non_finite.push_back(index % area);
        });
    }

    const Extent size = shrunk(arrangement.size, longest_side);
    std::vector<std::uint8_t> small(std::int64_t{arrangement.channels} * size.height * size.width);
    ResampleScratch scratch;
    resample(Axis::resized(arrangement.size.height, size.height),
             Axis::resized(arrangement.size.width, size.width), arrangement.channels, planes.data(),
             small.data(), scratch);
    Picture picture = interleaved(small, size, non_finite.empty() ? arrangement.channels : 3);
    for (const std::int64_t pixel : non_finite) paint_red(picture, arrangement.size, pixel);
    return picture;
}

}  // namespace feedscope
