#include "feedscope/augment/reference_canvas.h"

#include <array>
#include <cstring>
#include <type_traits>

#include "feedscope/augment/kernels/pixel_arithmetic.h"
#include "feedscope/augment/kernels/tone_arithmetic.h"
#include "feedscope/elementwise/row_share.h"
#include "feedscope/resample/filter.h"

namespace feedscope {
namespace {

std::int64_t area_of(Extent size) {
    return std::int64_t{size.height} * size.width;
}

// One channel of the elements as they were.
template <class Element>
struct OldPlane {
    const Element* elements;
    std::int32_t width;
    std::int32_t channel;

    Element operator()(std::int32_t y, std::int32_t x) const { return elements[std::int64_t{y} * width + x]; }
    Element at(std::int32_t index, float outside) const {
        return index == pixel_kernel::kOutside ? static_cast<Element>(outside) : elements[index];
    }
};

// Replaces the elements, which fill planes of size `from`, with what `element(old, y, x)` gives for each
// position of `to`.
template <class Element, class Draw>
void redraw(std::vector<Element>& elements, Extent from, Extent to, Draw element) {
    const std::int64_t channels = std::ssize(elements) / area_of(from);
    std::vector<Element> drawn;
    drawn.reserve(channels * area_of(to));
    for (std::int32_t channel = 0; channel < channels; ++channel) {
        const OldPlane<Element> old{&elements[channel * area_of(from)], from.width, channel};
        for (std::int32_t y = 0; y < to.height; ++y) {
            for (std::int32_t x = 0; x < to.width; ++x) drawn.push_back(element(old, y, x));
        }
    }
    elements = std::move(drawn);
}

template <class... Vectors, class Draw>
void redraw(std::variant<Vectors...>& elements, Extent from, Extent to, Draw element) {
    std::visit([&](auto& typed) { redraw(typed, from, to, element); }, elements);
}

template <class Element>
void change_colours(std::vector<Element>& elements, std::int64_t area, ColourChange change) {
    const std::int64_t stride = std::ssize(elements) == area ? 0 : area;
    const auto pixel_at = [&](std::int64_t i) {
        return colour::Rgb{static_cast<float>(elements[i]), static_cast<float>(elements[i + stride]),
                           static_cast<float>(elements[i + 2 * stride])};
    };
    std::array<double, Colour::kGreySums> sums{};
    for (std::int64_t i = 0; i < area; ++i)
        sums[i % Colour::kGreySums] += stride == 0 ? elements[i] : colour::grey_of<Element>(pixel_at(i));
    const float mean = colour::mean_grey(sums.data(), area);
    for (std::int64_t i = 0; i < area; ++i) {
        const colour::Rgb pixel = colour::changed<Element>(pixel_at(i), change, mean);
        elements[i] = colour::stored<Element>(pixel.red);
        elements[i + stride] = colour::stored<Element>(pixel.green);
        elements[i + 2 * stride] = colour::stored<Element>(pixel.blue);
    }
}

template <class ValueAt>
auto blend(std::int32_t position, std::int32_t from, std::int32_t to, Filter filter, ValueAt value_at) {
    Taps taps(position, from, to, from, from == to ? Filter::Bilinear : filter);
    WeightedSum<decltype(value_at(0))> sum;
    for (std::int32_t i = taps.first(); i < taps.end(); ++i) sum.add(taps.next_weight(), value_at(i));
    return arithmetic::with_one_nan(sum.result());
}

}  // namespace

ReferenceCanvas::ReferenceCanvas(Planes planes, const std::byte* input) : Canvas(planes) {
    load(planes.dtype, input, planes.channels * area_of(planes.size));
}

void ReferenceCanvas::load(Dtype dtype, const std::byte* input, std::int64_t count) {
    pixel_kernel::with_moved_type(encoding_of(dtype), [&]<class Element>(Element) {
        std::memcpy(elements_.emplace<std::vector<Element>>(count).data(), input, count * sizeof(Element));
    });
}

std::vector<std::byte> ReferenceCanvas::bytes() const {
    const std::span<const std::byte> view =
        std::visit([](const auto& elements) { return std::as_bytes(std::span(elements)); }, elements_);
    return {view.begin(), view.end()};
}

template <class Use>
void ReferenceCanvas::with_pixels(Use use) {
    if (planes().dtype == Dtype::Float32) return use(std::get<std::vector<float>>(elements_));
    use(std::get<std::vector<std::uint8_t>>(elements_));
}

void ReferenceCanvas::on_window(Window window, bool /*may_pad*/) {
    on_pad(window, planes().is_mask ? kPaddingOfMasks : Padding{.fill = {.shared = true}});
}

void ReferenceCanvas::on_pad(Window window, const Padding& padding) {
    const Extent size = planes().size;
    redraw(elements_, size, window.size,
           [&]<class Element>(OldPlane<Element> old, std::int32_t y, std::int32_t x) {
               y += window.top;
               x += window.left;
               if (padding.mode != Padding::Mode::Constant)
                   return old(pixel_kernel::folded(y, size.height, padding.mode),
                              pixel_kernel::folded(x, size.width, padding.mode));
               return y >= 0 && y < size.height && x >= 0 && x < size.width
                          ? old(y, x)
                          : static_cast<Element>(padding.fill.of(old.channel));
           });
}

void ReferenceCanvas::on_sharpen(Sharpness sharpness) {
    const Extent size = planes().size;
    with_pixels([&](auto& pixels) {
        redraw(pixels, size, size, [&](auto old, std::int32_t y, std::int32_t x) {
            return tone::sharpened(old.elements, size.height, size.width, y, x, sharpness);
        });
    });
}

void ReferenceCanvas::on_use_histogram(HistogramUse use) {
    const std::int64_t area = area_of(planes().size);
    for (std::int32_t channel = 0; channel < planes().channels; ++channel) {
        const std::span plane =
            std::span(std::get<std::vector<std::uint8_t>>(elements_)).subspan(channel * area, area);
        std::array<std::uint32_t, tone::kLevels> counts{};
        std::array<std::uint8_t, tone::kLevels> table{};
        for (const std::uint8_t level : plane) ++counts[level];
        tone::make_table(counts.data(), use, table.data());
        for (std::uint8_t& level : plane) level = table[level];
    }
}

void ReferenceCanvas::on_resize(Extent size, Filter filter) {
    const Extent from = planes().size;
    if (planes().is_mask) {
        return redraw(elements_, from, size, [&](auto old, std::int32_t y, std::int32_t x) {
            return old(nearest_position(y, from.height, size.height),
                       nearest_position(x, from.width, size.width));
        });
    }
    const Extent halfway{size.height, from.width};
    with_pixels([&](auto& pixels) {
        redraw(pixels, from, halfway, [&](auto old, std::int32_t y, std::int32_t x) {
            return blend(y, from.height, size.height, filter, [&](std::int32_t row) { return old(row, x); });
        });
        redraw(pixels, halfway, size, [&](auto old, std::int32_t y, std::int32_t x) {
            return blend(x, from.width, size.width, filter,
                         [&](std::int32_t column) { return old(y, column); });
        });
    });
}

void ReferenceCanvas::on_flip_columns(bool flipped) {
    if (!flipped) return;
    const Extent size = planes().size;
    redraw(elements_, size, size,
           [&](auto old, std::int32_t y, std::int32_t x) { return old(y, size.width - 1 - x); });
}

void ReferenceCanvas::on_flip_rows(bool flipped) {
    if (!flipped) return;
    const Extent size = planes().size;
    redraw(elements_, size, size,
           [&](auto old, std::int32_t y, std::int32_t x) { return old(size.height - 1 - y, x); });
}

void ReferenceCanvas::on_warp(const Warp& warp) {
    const Extent size = planes().size;
    const pixel_kernel::WarpMap map(warp, size.height, size.width);
    if (warp.blend == Warp::Blend::None) {
        return redraw(elements_, size, size, [&](auto old, std::int32_t y, std::int32_t x) {
            return old.at(map.nearest(y, x), warp.fill.of(old.channel));
        });
    }
    with_pixels([&]<class Element>(std::vector<Element>& pixels) {
        redraw(pixels, size, size, [&](auto old, std::int32_t y, std::int32_t x) {
            if (warp.blend != Warp::Blend::Bilinear)
                return map.by_pillow(old.elements, y, x, warp.fill.of(old.channel));
            const pixel_kernel::Corners corners = map.around(y, x);
            pixel_kernel::CornerSum sum;
            for (int i = 0; i < 4; ++i) sum.add(corners.weight[i], old.elements[corners.index[i]]);
            return pixel_kernel::rounded<Element>(sum.over(warp.fill.of(old.channel)));
        });
    });
}

void ReferenceCanvas::on_blur(const Blur& blur) {
    const Extent size = planes().size;
    std::vector<float> weights(blur.radius + 1);
    for (std::int32_t distance = 0; distance <= blur.radius; ++distance)
        weights[distance] = pixel_kernel::blur_weight(blur, distance);
    with_pixels([&]<class Element>(std::vector<Element>& pixels) {
        redraw(pixels, size, size, [&](auto old, std::int32_t y, std::int32_t x) {
            const auto neighbour = [&](std::int32_t distance) -> float {
                return blur.is_vertical ? old(pixel_kernel::mirrored(y + distance, size.height), x)
                                        : old(y, pixel_kernel::mirrored(x + distance, size.width));
            };
            float sum = weights[0] * neighbour(0);
            for (std::int32_t distance = 1; distance <= blur.radius; ++distance)
                sum += weights[distance] * (neighbour(-distance) + neighbour(distance));
            return pixel_kernel::rounded<Element>(sum);
        });
    });
}

void ReferenceCanvas::on_add_noise(const Noise& noise) {
    with_pixels([&](auto& pixels) {
        for (std::size_t i = 0; i < pixels.size(); ++i)
            pixels[i] = pixel_kernel::with_noise(pixels[i], noise, static_cast<std::uint32_t>(i));
    });
}

void ReferenceCanvas::on_erase(const Erasure& erasure) {
    const Extent size = planes().size;
    with_pixels([&]<class Element>(std::vector<Element>& pixels) {
        for (std::int32_t channel = 0; channel < planes().channels; ++channel) {
            for (std::int64_t y = erasure.top; y < erasure.top + erasure.height; ++y) {
                for (std::int64_t x = erasure.left; x < erasure.left + erasure.width; ++x) {
                    const std::int64_t i = channel * area_of(size) + y * size.width + x;
                    pixels[i] = static_cast<Element>(
                        erasure.is_random
                            ? pixel_kernel::normal_at(erasure.key, static_cast<std::uint32_t>(i))
                            : erasure.fill.of(channel));
                }
            }
        }
    });
}

void ReferenceCanvas::on_recolour(std::span<const ColourChange> changes, std::int32_t channels) {
    const std::int64_t area = area_of(planes().size);
    with_pixels([&]<class Element>(std::vector<Element>& pixels) {
        for (const ColourChange change : changes) change_colours(pixels, area, change);
        std::vector<Element> kept(channels * area);
        for (std::size_t i = 0; i < kept.size(); ++i)
            kept[i] = colour::stored<Element>(pixels[i % pixels.size()]);
        pixels = std::move(kept);
    });
}

void ReferenceCanvas::on_normalize(std::span<const Levels> levels) {
    std::vector<float> values;
    with_pixels([&](const auto& pixels) { values.assign(pixels.begin(), pixels.end()); });
    const std::int64_t area = area_of(planes().size);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        values[i] = levels[levels.size() == 1 ? 0 : i / area](values[i]);
    }
    elements_ = std::move(values);
}

void ReferenceCanvas::on_evaluate(const Program& program) {
    const std::int64_t count = planes().channels * area_of(planes().size);
    const Dtype dtype = evaluated_type(planes().dtype);
    std::vector<std::byte> values(count * size_of(dtype));
    run_row_share(program.code.data(), encoding_of(planes().dtype), bytes().data(), values.data(), count, 0,
                  1);
    load(dtype, values.data(), count);
}

}  // namespace feedscope
