#pragma once
#include <cstdint>

#include "feedscope/augment/kernels/kernel_rows.h"
#include "feedscope/elementwise/arithmetic.h"
#include "feedscope/resample/filter.h"

// Crops, padding and flips as a GPU thread does them, and the stores that a resample shares with them.
// nvcc compiles this header as C++17.
namespace feedscope {

template <class Value>
struct alignas(sizeof(Value) * kPixelsInAVector) Vector {
    Value at[kPixelsInAVector];
};

// Writes kPlanes planes of a pass's output, from `first` on, a vector of each at a time.
template <class Element, int kPlanes>
class PlaneWriter {
public:
    FEEDSCOPE_PER_ELEMENT PlaneWriter(const PassRow& row, std::int32_t first)
        : width_(row.pass.columns.output()),
          area_(static_cast<std::uint32_t>(row.pass.rows.output()) * width_),
          normalizes_(row.pass.normalizes) {
        const std::int64_t bytes = normalizes_ ? sizeof(float) : sizeof(Element);
        output_ = row.output + bytes * first * area_;
        is_aligned_ = width_ % kPixelsInAVector == 0 &&
                      (reinterpret_cast<std::uintptr_t>(output_) & (bytes * kPixelsInAVector - 1)) == 0;
        for (int plane = 0; plane < kPlanes; ++plane) levels_[plane] = row.pass.levels_of(first + plane);
    }

    // `x` is a multiple of the vector's length. Whatever lies beyond the line is left out.
    FEEDSCOPE_PER_ELEMENT void write(std::uint32_t y, std::uint32_t x,
                                     const Element (&values)[kPlanes][kPixelsInAVector]) const {
        if (normalizes_) {
            store<float>(y, x, [&](int plane, int i) { return levels_[plane](values[plane][i]); });
        } else {
            store<Element>(y, x, [&](int plane, int i) { return values[plane][i]; });
        }
    }

private:
    template <class Stored, class ValueAt>
    FEEDSCOPE_PER_ELEMENT void store(std::uint32_t y, std::uint32_t x, const ValueAt& value_at) const {
        Stored* to = reinterpret_cast<Stored*>(output_) + (y * width_ + x);
        for (int plane = 0; plane < kPlanes; ++plane, to += area_) {
            Vector<Stored> vector;
            for (int i = 0; i < kPixelsInAVector; ++i) vector.at[i] = value_at(plane, i);
            if (is_aligned_) {
                *reinterpret_cast<Vector<Stored>*>(to) = vector;
            } else {
                for (int i = 0; i < kPixelsInAVector; ++i) {
                    if (x + i < width_) to[i] = vector.at[i];
                }
            }
        }
    }

    std::uint32_t width_;
    std::uint32_t area_;
    bool normalizes_;
    bool is_aligned_;
    std::byte* output_;
    Levels levels_[kPlanes];
};

// Calls `use(y, x)` for this thread's vectors among `height` lines of `width` pixels, fewer than 2^31 in all.
template <class Use>
FEEDSCOPE_PER_ELEMENT void for_own_vectors(std::uint32_t height, std::int32_t width, std::uint32_t thread,
                                           std::uint32_t threads, const Use& use) {
    const auto in_a_line = static_cast<std::uint32_t>(vectors_for(width));
    const std::uint32_t lines_on = threads / in_a_line;
    const std::uint32_t vectors_on = threads % in_a_line;
    std::uint32_t vector = thread % in_a_line;
    FEEDSCOPE_KEEP_ROLLED
    for (std::uint32_t y = thread / in_a_line; y < height; y += lines_on) {
        use(y, vector * kPixelsInAVector);
        vector += vectors_on;
        if (vector >= in_a_line) {
            vector -= in_a_line;
            ++y;
        }
    }
}

template <class Element>
FEEDSCOPE_HOST_DEVICE void move_pixels(const PassRow& row, std::uint32_t thread, std::uint32_t threads) {
    const Pass& pass = row.pass;
    const IndexMap rows = pass.rows.after;
    const IndexMap columns = pass.columns.after;
    const std::int64_t width = pass.columns.input;
    for (std::int32_t channel = 0; channel < pass.channels; ++channel) {
        const Element* plane =
            reinterpret_cast<const Element*>(row.input) + channel * width * pass.rows.input;
        const PlaneWriter<Element, 1> writer(row, channel);
        for_own_vectors(rows.size, columns.size, thread, threads, [&](std::int32_t y, std::int32_t x) {
            Element values[1][kPixelsInAVector] = {};
            for (int i = 0; i < kPixelsInAVector; ++i) {
                if (rows.covers(y) && columns.covers(x + i))
                    values[0][i] = plane[rows.source_of(y) * width + columns.source_of(x + i)];
            }
            writer.write(y, x, values);
        });
    }
}

}  // namespace feedscope
