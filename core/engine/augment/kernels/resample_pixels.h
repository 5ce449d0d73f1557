#pragma once
#include <cstdint>
#include <type_traits>

#include "feedscope/augment/kernels/move_pixels.h"
#include "feedscope/resample/filter.h"

// A resample as GPU threads do it: each axis's weights go into a table once, the columns are resampled into
// lines, and the lines into the output. nvcc compiles this header as C++17.
namespace feedscope::resample_pixels {

// How the lines hold a pixel. Three bytes lie together, so that one load fetches a tap for all of them.
struct Rgb {
    using Element = std::uint8_t;
    static constexpr int kChannels = 3;
    struct alignas(4) Pixel {
        Element channels[4];
    };
};

// Any other picture goes a plane at a time.
template <class Type>
struct Plain {
    using Element = Type;
    static constexpr int kChannels = 1;
    struct Pixel {
        Element channels[1];
    };
};

FEEDSCOPE_PER_ELEMENT bool is_rgb(const Pass& pass) {
    return !pass.float_input && pass.channels == Rgb::kChannels;
}

// In place of the weight of a tap that a position lacks. 0 will not do for floats, as 0 × Inf is NaN.
inline constexpr std::int32_t kNoFloatTap = -2 * kWeightSum;

// Lines of one entry for each output position, padded to whole vectors: the position's first tap, then for
// the rows their number of taps, then each tap's weight.
struct Table {
    std::int32_t* entries;
    std::int32_t pitch;
};

struct Scratch {
    FEEDSCOPE_PER_ELEMENT explicit Scratch(const KernelRow& row)
        : taps(row.resampling.column_taps),
          column_pitch(vectors_for(row.pass.columns.output()) * kPixelsInAVector),
          row_pitch(vectors_for(row.pass.rows.output()) * kPixelsInAVector),
          line_pitch(vectors_for(row.resampling.columns) * kPixelsInAVector),
          rows_at((1 + taps) * column_pitch),
          lines_at(rows_at + (2 + row.resampling.row_taps) * row_pitch),
          entries(reinterpret_cast<std::int32_t*>(row.scratch)) {}

    // The last line's taps of no weight may lie beyond it.
    std::int64_t bytes(const Pass& pass) const {
        const std::int64_t planes = is_rgb(pass) ? 1 : pass.channels;
        const std::int64_t pixel = is_rgb(pass) || pass.float_input ? 4 : 1;
        return lines_at * std::int64_t{sizeof *entries} +
               (planes * pass.rows.output() * line_pitch + taps) * pixel;
    }

    FEEDSCOPE_PER_ELEMENT Table columns() const { return {entries, column_pitch}; }
    FEEDSCOPE_PER_ELEMENT Table rows() const { return {entries + rows_at, row_pitch}; }
    template <class Form>
    FEEDSCOPE_PER_ELEMENT typename Form::Pixel* lines() const {
        return reinterpret_cast<typename Form::Pixel*>(entries + lines_at);
    }

    std::int32_t taps;
    std::int32_t column_pitch;
    std::int32_t row_pitch;
    std::int32_t line_pitch;
    std::int32_t rows_at;
    std::int32_t lines_at;
    std::int32_t* entries;
};

// Its first tap counts from the start of a line.
FEEDSCOPE_HOST_DEVICE inline void tabulate_column(const KernelRow& row, Table table, std::int32_t x) {
    const Axis& axis = row.pass.columns;
    std::int32_t* const entry = table.entries + x;
    std::int32_t tap = 0;
    *entry = 0;
    if (axis.after.covers(x)) {
        Taps taps(axis, axis.after.source_of(x));
        *entry = taps.first() - row.resampling.first_column;
        FEEDSCOPE_KEEP_ROLLED
        for (; tap < taps.end() - taps.first(); ++tap) entry[(1 + tap) * table.pitch] = taps.next_weight();
    }
    FEEDSCOPE_KEEP_ROLLED
    for (; tap < row.resampling.column_taps; ++tap)
        entry[(1 + tap) * table.pitch] = row.pass.float_input ? kNoFloatTap : 0;
}

// Its first tap is a line of the input. Padding is zero, so its weights are spent but not kept.
FEEDSCOPE_HOST_DEVICE inline void tabulate_row(const Axis& axis, Table table, std::int32_t y) {
    std::int32_t* const entry = table.entries + y;
    std::int32_t kept = 0;
    *entry = 0;
    if (axis.after.covers(y)) {
        Taps taps(axis, axis.after.source_of(y));
        FEEDSCOPE_KEEP_ROLLED
        for (std::int32_t position = taps.first(); position < taps.end(); ++position) {
            const std::int32_t weight = taps.next_weight();
            if (!axis.before.covers(position)) continue;
            if (kept == 0) *entry = axis.before.source_of(position);
            entry[(2 + kept++) * table.pitch] = weight;
        }
    }
    entry[table.pitch] = kept;
}

FEEDSCOPE_HOST_DEVICE inline void make_tables(const KernelRow& row, std::uint32_t thread,
                                              std::uint32_t threads) {
    const Scratch scratch(row);
    const std::uint32_t columns = scratch.column_pitch;
    FEEDSCOPE_KEEP_ROLLED
    for (std::uint32_t at = thread; at < columns + row.pass.rows.output(); at += threads) {
        at < columns ? tabulate_column(row, scratch.columns(), static_cast<std::int32_t>(at))
                     : tabulate_row(row.pass.rows, scratch.rows(), static_cast<std::int32_t>(at - columns));
    }
}

// Resamples neighbouring columns of the input.
template <class Form, int kColumns>
class ColumnSummer {
public:
    using Element = typename Form::Element;

    FEEDSCOPE_PER_ELEMENT ColumnSummer(const Pass& pass, Table rows)
        : rows_(rows),
          width_(pass.columns.input),
          stride_(pass.rows.before.step * width_),
          area_(std::int64_t{pass.rows.input} * width_) {}

    FEEDSCOPE_PER_ELEMENT std::int64_t area() const { return area_; }

    // `top` is the first column's in the first plane.
    FEEDSCOPE_PER_ELEMENT void sum(const Element* top, std::uint32_t y, typename Form::Pixel* pixels) const {
        const std::int32_t* entry = rows_.entries + y;
        const Element* from = top + std::int64_t{*entry} * width_;
        entry += rows_.pitch;
        WeightedSum<Element> sums[kColumns][Form::kChannels];
        FEEDSCOPE_KEEP_ROLLED
        for (std::int32_t left = *entry; left > 0; --left, from += stride_) {
            const std::int32_t weight = *(entry += rows_.pitch);
            for (int channel = 0; channel < Form::kChannels; ++channel) {
                for (int i = 0; i < kColumns; ++i) sums[i][channel].add(weight, from[channel * area_ + i]);
            }
        }
        for (int i = 0; i < kColumns; ++i) {
            pixels[i] = {};
            for (int channel = 0; channel < Form::kChannels; ++channel)
                pixels[i].channels[channel] = sums[i][channel].result();
        }
    }

private:
    Table rows_;
    std::int32_t width_;
    std::int32_t stride_;
    std::int64_t area_;
};

template <class Form>
FEEDSCOPE_HOST_DEVICE void go_down(const KernelRow& row, std::uint32_t thread, std::uint32_t threads) {
    const Pass& pass = row.pass;
    const Scratch scratch(row);
    const ColumnSummer<Form, 1> summer(pass, scratch.rows());
    const IndexMap map = pass.columns.before;
    const std::int64_t height = pass.rows.output();
    const std::int64_t columns = row.resampling.columns;
    const auto* const input = reinterpret_cast<const typename Form::Element*>(row.input);
    for (std::int64_t item = thread; item < height * columns; item += threads) {
        const std::int64_t y = item / columns;
        const auto x = static_cast<std::int32_t>(item - y * columns);
        const std::int32_t position = row.resampling.first_column + x;
        for (std::int32_t plane = 0; plane < pass.channels / Form::kChannels; ++plane) {
            typename Form::Pixel pixel{};
            if (map.covers(position))
                summer.sum(input + plane * summer.area() + map.source_of(position), y, &pixel);
            scratch.lines<Form>()[(plane * height + y) * scratch.line_pitch + x] = pixel;
        }
    }
}

// For columns that are neither flipped nor padded, and fill at least one vector.
FEEDSCOPE_HOST_DEVICE inline void go_straight_down(const KernelRow& row, std::uint32_t thread,
                                                   std::uint32_t threads) {
    const Scratch scratch(row);
    const ColumnSummer<Rgb, kPixelsInAVector> summer(row.pass, scratch.rows());
    const auto* const top = reinterpret_cast<const std::uint8_t*>(row.input) +
                            row.pass.columns.before.source_of(row.resampling.first_column);
    const std::uint32_t last = row.resampling.columns - kPixelsInAVector;
    const auto sum_vector = [&](std::uint32_t y, std::uint32_t x) {
        // The last one is moved back, so that it reads nothing beyond the line.
        const std::uint32_t moved_back = x > last ? x - last : 0;
        Vector<Rgb::Pixel> vector;
        summer.sum(top + (x - moved_back), y, vector.at);
        Rgb::Pixel* const to = scratch.lines<Rgb>() + (y * scratch.line_pitch + x);
        if (moved_back == 0) {
            *reinterpret_cast<Vector<Rgb::Pixel>*>(to) = vector;
        } else {
            for (std::uint32_t i = 1; i < kPixelsInAVector; ++i) {
                if (i >= moved_back) to[i - moved_back] = vector.at[i];
            }
        }
    };
    for_own_vectors(row.pass.rows.output(), row.resampling.columns, thread, threads, sum_vector);
}

// Writes the channels that lie together in one plane of the lines.
template <class Form>
FEEDSCOPE_HOST_DEVICE void go_across(const KernelRow& row, std::int32_t plane, std::uint32_t thread,
                                     std::uint32_t threads) {
    using Element = typename Form::Element;
    using Entries = Vector<std::int32_t>;
    const Scratch scratch(row);
    const Table table = scratch.columns();
    const std::int32_t height = row.pass.rows.output();
    const auto* const lines = scratch.lines<Form>() + std::int64_t{plane} * height * scratch.line_pitch;
    const PlaneWriter<Element, Form::kChannels> writer(row, plane);
    for_own_vectors(height, row.pass.columns.output(), thread, threads,
                    [&](std::uint32_t y, std::uint32_t x) {
                        const std::int32_t* entry = table.entries + x;
                        const Entries firsts = *reinterpret_cast<const Entries*>(entry);
                        const auto* line = lines + std::int64_t{y} * scratch.line_pitch;
                        WeightedSum<Element> sums[Form::kChannels][kPixelsInAVector];
                        FEEDSCOPE_KEEP_ROLLED
                        for (std::int32_t left = scratch.taps; left > 0; --left, ++line) {
                            const Entries weights = *reinterpret_cast<const Entries*>(entry += table.pitch);
                            for (int i = 0; i < kPixelsInAVector; ++i) {
                                if (std::is_same_v<Element, float> && weights.at[i] == kNoFloatTap) continue;
                                const typename Form::Pixel pixel = line[firsts.at[i]];
                                for (int channel = 0; channel < Form::kChannels; ++channel)
                                    sums[channel][i].add(weights.at[i], pixel.channels[channel]);
                            }
                        }
                        Element values[Form::kChannels][kPixelsInAVector];
                        for (int channel = 0; channel < Form::kChannels; ++channel) {
                            for (int i = 0; i < kPixelsInAVector; ++i)
                                values[channel][i] = arithmetic::with_one_nan(sums[channel][i].result());
                        }
                        writer.write(y, x, values);
                    });
}

}  // namespace feedscope::resample_pixels
