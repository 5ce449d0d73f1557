#pragma once
#include <cstdint>

#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/augment/kernels/packing_pixels.h"
#include "feedscope/augment/kernels/pixel_arithmetic.h"
#include "feedscope/augment/kernels/tone_arithmetic.h"

// A pass with a pixel kernel, one output pixel at a time. This is all that a GPU thread does, kept free of
// CUDA so that the host can run and test it.
namespace feedscope {

// The two pictures of a pass with a pixel kernel, and the sums of grey that may lie ahead of them.
template <class Element>
struct PixelKernelPlanes {
    FEEDSCOPE_HOST_DEVICE explicit PixelKernelPlanes(const PassRow& row)
        : sums_read(reinterpret_cast<const double*>(row.input)),
          sums_written(reinterpret_cast<double*>(row.output)),
          input(reinterpret_cast<const Element*>(row.input)),
          output(reinterpret_cast<Element*>(row.output)),
          height(row.pass.rows.output()),
          width(row.pass.columns.output()),
          area(std::int64_t{height} * width) {
        if (row.pass.pixel_kernel != PixelKernel::Colour) return;
        if (row.pass.colour.reads_sums)
            input = reinterpret_cast<const Element*>(sums_read + Colour::kGreySums);
        if (row.pass.colour.writes_sums)
            output = reinterpret_cast<Element*>(sums_written + Colour::kGreySums);
    }

    const double* sums_read;
    double* sums_written;
    const Element* input;
    Element* output;
    // Of the output, and but for Nearest of the input too.
    std::int32_t height;
    std::int32_t width;
    std::int64_t area;
};

namespace pixel_ops {

template <class Element>
class Share {
public:
    FEEDSCOPE_HOST_DEVICE explicit Share(const KernelRow& row)
        : pass_(row.pass), planes_(row), table_(reinterpret_cast<const float*>(row.scratch)) {}

    FEEDSCOPE_HOST_DEVICE void run(std::uint32_t thread, std::uint32_t threads) const {
        if constexpr (pixel_kernel::kCanBlend<Element>) {
            if (pass_.pixel_kernel == PixelKernel::Colour) return recolour_share(thread, threads);
        }
        const auto width = static_cast<std::uint32_t>(planes_.width);
        for (std::uint32_t pixel = thread; pixel < planes_.area; pixel += threads) {
            const auto y = static_cast<std::int32_t>(pixel / width);
            const auto x = static_cast<std::int32_t>(pixel % width);
            for (std::int32_t channel = 0; channel < pass_.channels; ++channel)
                planes_.output[channel * planes_.area + pixel] = element_at(channel, y, x);
        }
    }

private:
    FEEDSCOPE_HOST_DEVICE Element element_at(std::int32_t channel, std::int32_t y, std::int32_t x) const {
        const Element* plane = planes_.input + std::int64_t{channel} * pass_.rows.input * pass_.columns.input;
        if constexpr (pixel_kernel::kCanBlend<Element>) {
            const std::int64_t index = channel * planes_.area + std::int64_t{y} * planes_.width + x;
            switch (pass_.pixel_kernel) {
                case PixelKernel::Blur: return blurred(plane, y, x);
                case PixelKernel::Noise:
                    return pixel_kernel::with_noise(planes_.input[index], pass_.noise,
                                                    static_cast<std::uint32_t>(index));
                case PixelKernel::Erasure: return erased(channel, y, x, index);
                case PixelKernel::Sharpness:
                    return tone::sharpened(plane, planes_.height, planes_.width, y, x, pass_.sharpness);
                case PixelKernel::Histogram:
                    return reinterpret_cast<const std::uint8_t*>(
                        table_)[channel * tone::kLevels + static_cast<int>(planes_.input[index])];
                default: break;
            }
            if (pass_.pixel_kernel == PixelKernel::Warp && pass_.warp.blend != Warp::Blend::None)
                return warped_smoothly(plane, channel, y, x);
        }
        return pass_.pixel_kernel == PixelKernel::Warp ? warped(plane, channel, y, x)
                                                       : nearest(plane, channel, y, x);
    }

    FEEDSCOPE_HOST_DEVICE Element nearest(const Element* plane, std::int32_t channel, std::int32_t y,
                                          std::int32_t x) const {
        const std::int32_t row = pixel_kernel::nearest_source(pass_.rows, y, pass_.padding.mode);
        const std::int32_t column = pixel_kernel::nearest_source(pass_.columns, x, pass_.padding.mode);
        if (row == pixel_kernel::kOutside || column == pixel_kernel::kOutside)
            return static_cast<Element>(pass_.padding.fill.of(channel));
        return plane[std::int64_t{row} * pass_.columns.input + column];
    }

    FEEDSCOPE_HOST_DEVICE Element warped(const Element* plane, std::int32_t channel, std::int32_t y,
                                         std::int32_t x) const {
        const std::int32_t index =
            pixel_kernel::WarpMap(pass_.warp, planes_.height, planes_.width).nearest(y, x);
        return index == pixel_kernel::kOutside ? static_cast<Element>(pass_.warp.fill.of(channel))
                                               : plane[index];
    }

    FEEDSCOPE_HOST_DEVICE Element warped_smoothly(const Element* plane, std::int32_t channel, std::int32_t y,
                                                  std::int32_t x) const {
        const pixel_kernel::WarpMap map(pass_.warp, planes_.height, planes_.width);
        if (pass_.warp.blend != Warp::Blend::Bilinear)
            return map.by_pillow(plane, y, x, pass_.warp.fill.of(channel));
        const pixel_kernel::Corners corners = map.around(y, x);
        pixel_kernel::CornerSum sum;
        for (int i = 0; i < 4; ++i) sum.add(corners.weight[i], plane[corners.index[i]]);
        return pixel_kernel::rounded<Element>(sum.over(pass_.warp.fill.of(channel)));
    }

    FEEDSCOPE_HOST_DEVICE Element blurred(const Element* plane, std::int32_t y, std::int32_t x) const {
        const Blur& blur = pass_.blur;
        const std::int32_t position = blur.is_vertical ? y : x;
        const std::int32_t size = blur.is_vertical ? planes_.height : planes_.width;
        const std::int64_t stride = blur.is_vertical ? planes_.width : 1;
        const Element* line = plane + (blur.is_vertical ? x : std::int64_t{y} * planes_.width);
        float sum = table_[0] * line[position * stride];
        for (std::int32_t distance = 1; distance <= blur.radius; ++distance) {
            sum += table_[distance] * (line[pixel_kernel::mirrored(position - distance, size) * stride] +
                                       line[pixel_kernel::mirrored(position + distance, size) * stride]);
        }
        return pixel_kernel::rounded<Element>(sum);
    }

    FEEDSCOPE_HOST_DEVICE Element erased(std::int32_t channel, std::int32_t y, std::int32_t x,
                                         std::int64_t index) const {
        const Erasure& box = pass_.erasure;
        if (y < box.top || y >= box.top + box.height || x < box.left || x >= box.left + box.width)
            return planes_.input[index];
        return static_cast<Element>(box.is_random
                                        ? pixel_kernel::normal_at(box.key, static_cast<std::uint32_t>(index))
                                        : box.fill.of(channel));
    }

    FEEDSCOPE_HOST_DEVICE void recolour_share(std::uint32_t thread, std::uint32_t threads) const {
        const float mean = pass_.colour.reads_sums ? table_[0] : 0;
        for (std::uint32_t pixel = thread; pixel < planes_.area; pixel += threads) recolour(pixel, mean);
    }

    FEEDSCOPE_HOST_DEVICE void recolour(std::uint32_t pixel, float mean) const {
        const Element* from = planes_.input + pixel;
        const std::int64_t stride = pass_.channels == 1 ? 0 : planes_.area;
        colour::Rgb value{static_cast<float>(from[0]), static_cast<float>(from[stride]),
                          static_cast<float>(from[2 * stride])};
        for (int i = 0; i < pass_.colour.count; ++i)
            value = colour::changed<Element>(value, pass_.colour.changes[i], mean);
        Element* to = planes_.output + pixel;
        to[0] = colour::stored<Element>(value.red);
        if (pass_.colour.output_channels == 3) {
            to[planes_.area] = colour::stored<Element>(value.green);
            to[2 * planes_.area] = colour::stored<Element>(value.blue);
        }
    }

    const Pass& pass_;
    PixelKernelPlanes<Element> planes_;
    const float* table_;
};

}  // namespace pixel_ops

// The scratch memory of a pass that uses histograms has each channel's table, and then its counts in parts.
// Each part is one thread's, so that none needs an atomic addition.
inline constexpr int kHistogramParts = 32;

FEEDSCOPE_HOST_DEVICE inline std::uint32_t* histogram_part(const KernelRow& row, std::uint32_t part) {
    return reinterpret_cast<std::uint32_t*>(row.scratch + std::int64_t{row.pass.channels} * tone::kLevels) +
           std::int64_t{part} * tone::kLevels;
}

FEEDSCOPE_HOST_DEVICE inline void count_levels(const KernelRow& row, std::uint32_t thread,
                                               std::uint32_t threads) {
    const PixelKernelPlanes<std::uint8_t> planes(row);
    for (std::uint32_t part = thread; part < static_cast<std::uint32_t>(row.pass.channels) * kHistogramParts;
         part += threads) {
        std::uint32_t* const counts = histogram_part(row, part);
        const std::uint8_t* const plane = planes.input + part / kHistogramParts * planes.area;
        for (int level = 0; level < tone::kLevels; ++level) counts[level] = 0;
        for (std::int64_t pixel = part % kHistogramParts; pixel < planes.area; pixel += kHistogramParts)
            ++counts[plane[pixel]];
    }
}

// What all of a picture's pixels share: a blur's weight at each distance, each channel's table of levels, or
// the mean grey for contrast.
FEEDSCOPE_HOST_DEVICE inline void make_pixel_kernel_table(const KernelRow& row, std::uint32_t thread,
                                                          std::uint32_t threads) {
    auto* const table = reinterpret_cast<float*>(row.scratch);
    if (row.pass.pixel_kernel == PixelKernel::Blur) {
        for (std::int64_t distance = thread; distance <= row.pass.blur.radius; distance += threads)
            table[distance] = pixel_kernel::blur_weight(row.pass.blur, static_cast<std::int32_t>(distance));
    } else if (row.pass.pixel_kernel == PixelKernel::Histogram) {
        for (std::uint32_t channel = thread; channel < static_cast<std::uint32_t>(row.pass.channels);
             channel += threads) {
            std::uint32_t* const counts = histogram_part(row, channel * kHistogramParts);
            for (int at = tone::kLevels; at < kHistogramParts * tone::kLevels; ++at)
                counts[at % tone::kLevels] += counts[at];
            tone::make_table(counts, row.pass.histogram_use,
                             reinterpret_cast<std::uint8_t*>(table) + std::int64_t{channel} * tone::kLevels);
        }
    } else if (thread == 0) {
        const PixelKernelPlanes<float> planes(row);
        table[0] = colour::mean_grey(planes.sums_read, planes.area);
    }
}

// Of the picture that a colour pass has written. Each sum is one thread's, which fixes the order of adding.
template <class Element>
FEEDSCOPE_HOST_DEVICE void sum_greys(const PassRow& row, std::uint32_t thread, std::uint32_t threads) {
    const PixelKernelPlanes<Element> planes(row);
    const bool is_grey = row.pass.channels == 1;
    const std::int64_t stride = is_grey ? 0 : planes.area;
    for (std::uint32_t first = thread; first < Colour::kGreySums; first += threads) {
        double sum = 0;
        for (std::uint32_t pixel = first; pixel < planes.area; pixel += Colour::kGreySums) {
            const Element* const at = planes.output + pixel;
            const colour::Rgb value{static_cast<float>(at[0]), static_cast<float>(at[stride]),
                                    static_cast<float>(at[2 * stride])};
            sum += is_grey ? value.red : colour::grey_of<Element>(value);
        }
        planes.sums_written[first] = sum;
    }
}

FEEDSCOPE_HOST_DEVICE inline void run_pixel_kernel_share(const KernelRow& row, std::uint32_t thread,
                                                         std::uint32_t threads) {
    if (row.pass.pixel_kernel == PixelKernel::Packing) return run_packing_share(row, thread, threads);
    pixel_kernel::with_moved_type(row.pass.encoding, [&](auto element) {
        pixel_ops::Share<decltype(element)>(row).run(thread, threads);
    });
}

}  // namespace feedscope
