#include "feedscope/augment/reference_canvas.h"

#include <cstring>
#include <type_traits>

#include "feedscope/elementwise/row_share.h"
#include "feedscope/resample/filter.h"

namespace feedscope {
namespace {

std::int64_t area_of(Extent size) {
    return std::int64_t{size.height} * size.width;
}

template <class Element>
std::vector<Element> copy_of(const std::byte* input, std::int64_t count) {
    std::vector<Element> elements(count);
    std::memcpy(elements.data(), input, count * sizeof(Element));
    return elements;
}

std::variant<std::vector<std::uint8_t>, std::vector<float>> elements_of(Dtype dtype, const std::byte* input,
                                                                        std::int64_t count) {
    if (dtype == Dtype::Float32) return copy_of<float>(input, count);
    return copy_of<std::uint8_t>(input, count * size_of(dtype));
}

template <class ValueAt>
auto blend(std::int32_t position, std::int32_t from, std::int32_t to, ValueAt value_at) {
    Taps taps(position, from, to, from);
    WeightedSum<decltype(value_at(0))> sum;
    for (std::int32_t i = taps.first(); i < taps.end(); ++i) sum.add(taps.next_weight(), value_at(i));
    return arithmetic::with_one_nan(sum.result());
}

}  // namespace

ReferenceCanvas::ReferenceCanvas(Planes planes, const std::byte* input) : Canvas(planes) {
    elements_ = elements_of(planes.dtype, input, planes.channels * area_of(planes.size));
}

std::vector<std::byte> ReferenceCanvas::bytes() const {
    const std::span<const std::byte> view =
        std::visit([](const auto& elements) { return std::as_bytes(std::span(elements)); }, elements_);
    return {view.begin(), view.end()};
}

template <class Element>
void ReferenceCanvas::redraw(Extent from, Extent to, Element element) {
    std::visit(
        [&](auto& elements) {
            std::remove_reference_t<decltype(elements)> drawn;
            drawn.reserve(planes().channels * area_of(to));
            for (std::int64_t channel = 0; channel < planes().channels; ++channel) {
                const auto old = [&](std::int32_t y, std::int32_t x) {
                    return elements[(channel * from.height + y) * from.width + x];
                };
                for (std::int32_t y = 0; y < to.height; ++y) {
                    for (std::int32_t x = 0; x < to.width; ++x) drawn.push_back(element(old, y, x));
                }
            }
            elements = std::move(drawn);
        },
        elements_);
}

void ReferenceCanvas::on_window(Window window, bool /*may_pad*/) {
    const Extent size = planes().size;
    redraw(size, window.size, [&](auto old, std::int32_t y, std::int32_t x) {
        y += window.top;
        x += window.left;
        return y >= 0 && y < size.height && x >= 0 && x < size.width ? old(y, x) : decltype(old(y, x)){};
    });
}

void ReferenceCanvas::on_resize(Extent size) {
    const Extent from = planes().size;
    const Extent halfway{size.height, from.width};
    redraw(from, halfway, [&](auto old, std::int32_t y, std::int32_t x) {
        return blend(y, from.height, size.height, [&](std::int32_t row) { return old(row, x); });
    });
    redraw(halfway, size, [&](auto old, std::int32_t y, std::int32_t x) {
        return blend(x, from.width, size.width, [&](std::int32_t column) { return old(y, column); });
    });
}

void ReferenceCanvas::on_flip_columns(bool flipped) {
    if (!flipped) return;
    const Extent size = planes().size;
    redraw(size, size, [&](auto old, std::int32_t y, std::int32_t x) { return old(y, size.width - 1 - x); });
}

void ReferenceCanvas::on_normalize(std::span<const Levels> levels) {
    std::vector<float> values = std::visit(
        [](const auto& elements) { return std::vector<float>(elements.begin(), elements.end()); }, elements_);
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
    elements_ = elements_of(dtype, values.data(), count);
}

}  // namespace feedscope
