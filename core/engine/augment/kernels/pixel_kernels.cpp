#include "feedscope/augment/kernels/pixel_kernels.h"

#include <algorithm>
#include <span>

#include "feedscope/augment/kernels/pixel_ops.h"

// Highway compiles this file once for each instruction set. The compiler vectorises the reference's own
// scalar functions, so the two cannot differ.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/pixel_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

// How many pixels of a row have their sources worked out at once, for all channels.
constexpr int kBlock = 256;

template <class Element>
void gather(const Element* plane, const std::int32_t* indices, int count, Element fill,
            Element* HWY_RESTRICT to) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) to[i] = indices[i] == pixel_kernel::kOutside ? fill : plane[indices[i]];
}

template <class Element>
void move_nearest(const Pass& pass, const PixelKernelPlanes<Element>& planes) {
    std::int32_t columns[kBlock];
    for (std::int32_t first = 0; first < planes.width; first += kBlock) {
        const int count = std::min(kBlock, planes.width - first);
        for (int i = 0; i < count; ++i)
            columns[i] = pixel_kernel::nearest_source(pass.columns, first + i, pass.padding.mode);
        Element* to = planes.output + first;
        for (std::int64_t channel = 0; channel < pass.channels; ++channel) {
            const auto fill = static_cast<Element>(pass.padding.fill.of(static_cast<std::int32_t>(channel)));
            for (std::int32_t y = 0; y < planes.height; ++y, to += planes.width) {
                const std::int32_t row = pixel_kernel::nearest_source(pass.rows, y, pass.padding.mode);
                if (row == pixel_kernel::kOutside) {
                    std::fill_n(to, count, fill);
                } else {
                    gather(planes.input + (channel * pass.rows.input + row) * pass.columns.input, columns,
                           count, fill, to);
                }
            }
        }
    }
}

HWY_NOINLINE void find_nearest(pixel_kernel::WarpMap map, std::int32_t y, std::int32_t first, int count,
                               std::int32_t* HWY_RESTRICT indices) {
    for (int i = 0; i < count; ++i) indices[i] = map.nearest(y, first + i);
}

struct CornerBlock {
    std::int32_t index[4][kBlock];
    float weight[4][kBlock];
};

HWY_NOINLINE void find_corners(pixel_kernel::WarpMap map, std::int32_t y, std::int32_t first, int count,
                               CornerBlock& HWY_RESTRICT block) {
    for (int i = 0; i < count; ++i) {
        const pixel_kernel::Corners corners = map.around(y, first + i);
        for (int corner = 0; corner < 4; ++corner) {
            block.index[corner][i] = corners.index[corner];
            block.weight[corner][i] = corners.weight[corner];
        }
    }
}

template <class Element>
void blend_corners(const Element* plane, const CornerBlock& block, int count, float fill,
                   Element* HWY_RESTRICT to) {
    Element values[4][kBlock];
    for (int corner = 0; corner < 4; ++corner) {
#pragma GCC unroll 4
        for (int i = 0; i < count; ++i) values[corner][i] = plane[block.index[corner][i]];
    }
    for (int i = 0; i < count; ++i) {
        pixel_kernel::CornerSum sum;
        for (int corner = 0; corner < 4; ++corner) sum.add(block.weight[corner][i], values[corner][i]);
        to[i] = pixel_kernel::rounded<Element>(sum.over(fill));
    }
}

template <class Element>
void warp_block(const Pass& pass, const PixelKernelPlanes<Element>& planes, std::int32_t y,
                std::int32_t first) {
    const pixel_kernel::WarpMap map(pass.warp, planes.height, planes.width);
    const int count = std::min(kBlock, planes.width - first);
    Element* const to = planes.output + std::int64_t{y} * planes.width + first;
    if constexpr (pixel_kernel::kCanBlend<Element>) {
        if (pass.warp.blend == Warp::Blend::Bilinear) {
            CornerBlock block;
            find_corners(map, y, first, count, block);
            for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
                blend_corners(planes.input + channel * planes.area, block, count, pass.warp.fill.of(channel),
                              to + channel * planes.area);
            }
            return;
        }
    }
    std::int32_t indices[kBlock];
    find_nearest(map, y, first, count, indices);
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        gather(planes.input + channel * planes.area, indices, count,
               static_cast<Element>(pass.warp.fill.of(channel)), to + channel * planes.area);
    }
}

template <class Element>
void move_pixels(const Pass& pass, const PixelKernelPlanes<Element>& planes) {
    if (pass.pixel_kernel == PixelKernel::Nearest) return move_nearest(pass, planes);
    for (std::int32_t y = 0; y < planes.height; ++y) {
        for (std::int32_t first = 0; first < planes.width; first += kBlock)
            warp_block(pass, planes, y, first);
    }
}

// A pixel for each sum of grey.
using ColourBlock = float[3][Colour::kGreySums];

template <class Element, ColourChange::Kind kKind>
HWY_NOINLINE void change_block(ColourBlock& block, int count, ColourChange change, float mean) {
    for (int i = 0; i < count; ++i) {
        const colour::Rgb pixel =
            colour::changed<Element, kKind>({block[0][i], block[1][i], block[2][i]}, change, mean);
        block[0][i] = pixel.red;
        block[1][i] = pixel.green;
        block[2][i] = pixel.blue;
    }
}

template <class Element>
void change_block(ColourBlock& block, int count, ColourChange change, float mean) {
    using enum ColourChange::Kind;
    switch (change.kind) {
        case Brightness: return change_block<Element, Brightness>(block, count, change, mean);
        case Contrast: return change_block<Element, Contrast>(block, count, change, mean);
        case Saturation: return change_block<Element, Saturation>(block, count, change, mean);
        case Hue: return change_block<Element, Hue>(block, count, change, mean);
        case Grey: return change_block<Element, Grey>(block, count, change, mean);
        case Solarize: return change_block<Element, Solarize>(block, count, change, mean);
        case Lift: return change_block<Element, Lift>(block, count, change, mean);
        case Posterize: return change_block<Element, Posterize>(block, count, change, mean);
    }
}

template <class Element>
HWY_NOINLINE void widen(const Element* from, int count, float* HWY_RESTRICT to) {
    for (int i = 0; i < count; ++i) to[i] = from[i];
}

template <class Element>
HWY_NOINLINE void narrow(const float* from, int count, Element* HWY_RESTRICT to) {
    for (int i = 0; i < count; ++i) to[i] = colour::stored<Element>(from[i]);
}

template <class Element>
void recolour(const Pass& pass, const PixelKernelPlanes<Element> planes) {
    const Colour& colour = pass.colour;
    const float mean = colour.reads_sums ? colour::mean_grey(planes.sums_read, planes.area) : 0;
    if (colour.writes_sums) std::fill_n(planes.sums_written, Colour::kGreySums, 0);
    HWY_ALIGN ColourBlock block;
    for (std::int64_t first = 0; first < planes.area; first += Colour::kGreySums) {
        const auto count = static_cast<int>(std::min<std::int64_t>(Colour::kGreySums, planes.area - first));
        for (int channel = 0; channel < 3; ++channel)
            widen(planes.input + (pass.channels == 1 ? 0 : channel * planes.area) + first, count,
                  block[channel]);
        for (int i = 0; i < colour.count; ++i) change_block<Element>(block, count, colour.changes[i], mean);
        for (int channel = 0; channel < colour.output_channels; ++channel)
            narrow(block[channel], count, planes.output + channel * planes.area + first);
        if (!colour.writes_sums) continue;
        if (pass.channels == 3) change_block<Element, ColourChange::Kind::Grey>(block, count, {}, 0);
        for (int i = 0; i < count; ++i) planes.sums_written[i] += block[0][i];
    }
}

// The sum of a line's neighbours, which `line_at` gives by their signed distance.
template <class Element, class LineAt>
void blur_line(LineAt line_at, std::span<const float> weights, std::int32_t width, float* HWY_RESTRICT sums,
               Element* HWY_RESTRICT to) {
    const auto* const middle = line_at(0);
    const float peak = weights[0];
    for (std::int32_t x = 0; x < width; ++x) sums[x] = peak * middle[x];
    for (std::int32_t distance = 1; distance < std::ssize(weights); ++distance) {
        const auto* const before = line_at(-distance);
        const auto* const after = line_at(distance);
        const float weight = weights[distance];
        for (std::int32_t x = 0; x < width; ++x) sums[x] += weight * (before[x] + after[x]);
    }
    for (std::int32_t x = 0; x < width; ++x) to[x] = pixel_kernel::rounded<Element>(sums[x]);
}

template <class Element>
void blur(const Pass& pass, const PixelKernelPlanes<Element> planes, std::vector<float>& scratch) {
    const std::int32_t radius = pass.blur.radius;
    const std::int32_t width = planes.width;
    scratch.resize(std::max(scratch.size(), 2 * static_cast<std::size_t>(width) + 3 * radius + 1));
    const std::span weights(scratch.data(), radius + 1);
    float* const sums = weights.data() + weights.size();
    float* const padded = sums + width + radius;  // with room on both sides
    for (std::int32_t distance = 0; distance <= radius; ++distance)
        weights[distance] = pixel_kernel::blur_weight(pass.blur, distance);

    Element* to = planes.output;
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        const Element* const plane = planes.input + channel * planes.area;
        for (std::int32_t y = 0; y < planes.height; ++y, to += width) {
            const auto row_at = [&](std::int32_t distance) {
                return plane + std::int64_t{pixel_kernel::mirrored(y + distance, planes.height)} * width;
            };
            if (pass.blur.is_vertical) {
                blur_line(row_at, weights, width, sums, to);
                continue;
            }
            widen(row_at(0), width, padded);
            for (std::int32_t distance = 1; distance <= radius; ++distance) {
                padded[-distance] = padded[distance];
                padded[width - 1 + distance] = padded[width - 1 - distance];
            }
            blur_line([&](std::int32_t distance) { return padded + distance; }, weights, width, sums, to);
        }
    }
}

template <class Element>
HWY_NOINLINE void add_noise(Noise noise, const Element* from, std::int64_t count, Element* HWY_RESTRICT to) {
    constexpr std::int64_t kRun = 1 << 14;  // keeps the inner loop's counter as narrow as its lanes
    for (std::int64_t first = 0; first < count; first += kRun) {
        const auto run = static_cast<int>(std::min(kRun, count - first));
        for (int i = 0; i < run; ++i)
            to[first + i] =
                pixel_kernel::with_noise(from[first + i], noise, static_cast<std::uint32_t>(first) + i);
    }
}

HWY_NOINLINE void draw_normals(NoiseKey key, std::uint32_t first, int count, float* to) {
    for (int i = 0; i < count; ++i) to[i] = pixel_kernel::normal_at(key, first + i);
}

template <class Element>
void erase(const Pass& pass, const PixelKernelPlanes<Element>& planes) {
    const Erasure& box = pass.erasure;
    std::copy_n(planes.input, pass.output_elements(), planes.output);
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        for (std::int64_t y = box.top; y < box.top + box.height; ++y) {
            const std::int64_t first = channel * planes.area + y * planes.width + box.left;
            if (!box.is_random) {
                std::fill_n(planes.output + first, box.width, static_cast<Element>(box.fill.of(channel)));
            } else if constexpr (std::is_same_v<Element, float>) {
                draw_normals(box.key, static_cast<std::uint32_t>(first), box.width, planes.output + first);
            }
        }
    }
}

template <class Element>
HWY_NOINLINE void sharpen_inside(const Element* line, std::int32_t width, Sharpness sharpness,
                                 Element* HWY_RESTRICT to) {
    for (std::int32_t x = 1; x < width - 1; ++x) to[x] = tone::sharpened(line + x, width, sharpness);
}

template <class Element>
void sharpen(const Pass& pass, const PixelKernelPlanes<Element> planes) {
    const std::int32_t width = planes.width;
    Element* to = planes.output;
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        const Element* const plane = planes.input + channel * planes.area;
        for (std::int32_t y = 0; y < planes.height; ++y, to += width) {
            const bool is_inside = y > 0 && y < planes.height - 1 && width > 2;
            if (is_inside) sharpen_inside(plane + std::int64_t{y} * width, width, pass.sharpness, to);
            for (std::int32_t x = 0; x < width; x += is_inside ? width - 1 : 1)
                to[x] = tone::sharpened(plane, planes.height, width, y, x, pass.sharpness);
        }
    }
}

void use_histograms(const PassRow& row) {
    // Neighbours are often equal, and would wait for each other's count.
    constexpr int kParts = 4;
    const PixelKernelPlanes<std::uint8_t> planes(row);
    const std::int64_t area = planes.area;
    for (std::int32_t channel = 0; channel < row.pass.channels; ++channel) {
        const std::uint8_t* const plane = planes.input + channel * area;
        std::uint8_t* HWY_RESTRICT const to = planes.output + channel * area;
        std::uint32_t counts[kParts][tone::kLevels] = {};
        std::int64_t at = 0;
        for (; at + kParts <= area; at += kParts) {
            for (int part = 0; part < kParts; ++part) ++counts[part][plane[at + part]];
        }
        for (; at < area; ++at) ++counts[0][plane[at]];
        for (int part = 1; part < kParts; ++part) {
            for (int level = 0; level < tone::kLevels; ++level) counts[0][level] += counts[part][level];
        }
        std::uint8_t table[tone::kLevels];
        tone::make_table(counts[0], row.pass.histogram_use, table);
#pragma GCC unroll 8
        for (std::int64_t pixel = 0; pixel < area; ++pixel) to[pixel] = table[plane[pixel]];
    }
}

template <class Element>
void run_pixel_kernel_on(const PassRow& row, std::vector<float>& scratch) {
    const Pass& pass = row.pass;
    const PixelKernelPlanes<Element> planes(row);
    if constexpr (pixel_kernel::kCanBlend<Element>) {
        switch (pass.pixel_kernel) {
            case PixelKernel::Colour: return recolour(pass, planes);
            case PixelKernel::Blur: return blur(pass, planes, scratch);
            case PixelKernel::Noise:
                return add_noise(pass.noise, planes.input, pass.output_elements(), planes.output);
            case PixelKernel::Erasure: return erase(pass, planes);
            case PixelKernel::Sharpness: return sharpen(pass, planes);
            case PixelKernel::Histogram: return use_histograms(row);
            case PixelKernel::Warp:
                if (pass.warp.blend > Warp::Blend::Bilinear) return run_pixel_kernel_share({row}, 0, 1);
                break;
            default: break;
        }
    }
    move_pixels(pass, planes);
}

void run_any_pixel_kernel(const PassRow& row, std::vector<float>& scratch) {
    pixel_kernel::with_moved_type(
        row.pass.encoding, [&](auto element) { run_pixel_kernel_on<decltype(element)>(row, scratch); });
}

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(run_any_pixel_kernel);

void run_pixel_kernel(const PassRow& row, std::vector<float>& scratch) {
    if (recolour_bytes(row) || warp_bytes(row, scratch)) return;
    HWY_DYNAMIC_DISPATCH(run_any_pixel_kernel)(row, scratch);
}

}  // namespace feedscope
#endif
