#pragma once
#include <cstdint>

// nvcc compiles this header and filter.h as C++17.
#ifdef __CUDACC__
#define FEEDSCOPE_HOST_DEVICE __host__ __device__
#else
#define FEEDSCOPE_HOST_DEVICE
#endif

namespace feedscope {

// Any run of crops, zero paddings and flips along one axis.
struct IndexMap {
    std::int32_t size = 0;
    // Positions outside [begin, end) are padding. 0 <= begin <= end <= size.
    std::int32_t begin = 0;
    std::int32_t end = 0;
    std::int32_t origin = 0;
    std::int32_t step = 1;  // or -1

    static constexpr IndexMap identity(std::int32_t size) { return {size, 0, size, 0, 1}; }

    constexpr bool keeps_all(std::int32_t of) const {
        return size == of && begin == 0 && end == of && origin == 0 && step == 1;
    }
    FEEDSCOPE_HOST_DEVICE bool covers(std::int32_t position) const {
        return position >= begin && position < end;
    }
    FEEDSCOPE_HOST_DEVICE std::int32_t source_of(std::int32_t position) const {
        return origin + step * position;
    }

    // Keeps `length` positions from `start`; those beyond either end are padding.
    constexpr IndexMap window(std::int32_t start, std::int32_t length) const {
        const auto moved = [&](std::int32_t edge) {
            return edge < start ? 0 : edge - start > length ? length : edge - start;
        };
        return {length, moved(begin), moved(end), origin + step * start, step};
    }
    constexpr IndexMap flipped() const {
        return {size, size - end, size - begin, origin + step * (size - 1), -step};
    }
};

// Bilinear and Bicubic are antialiased. Nearest is torch's, which rounds down; NearestExact is Pillow's.
enum class Filter : std::uint8_t { Bilinear, Bicubic, Nearest, NearestExact };

// What becomes of a plane's rows or columns: `before`, then a change of scale, then `after`.
struct Axis {
    std::int32_t input = 0;
    IndexMap before;
    // `from` positions of `before` span as much as `to` resampled ones.
    std::int32_t from = 1;
    std::int32_t to = 1;
    IndexMap after;
    Filter filter = Filter::Bilinear;

    static constexpr Axis identity(std::int32_t size) {
        return {size, IndexMap::identity(size), 1, 1, IndexMap::identity(size)};
    }
    static constexpr Axis resized(std::int32_t from, std::int32_t to) {
        return {from, IndexMap::identity(from), from, to, IndexMap::identity(to)};
    }

    FEEDSCOPE_HOST_DEVICE std::int32_t output() const { return after.size; }
    FEEDSCOPE_HOST_DEVICE bool changes_scale() const { return from != to; }

    // The most positions that one resampled position blends.
    constexpr std::int64_t most_taps() const {
        const std::int64_t span = (filter == Filter::Bicubic ? 4 : 2) * std::int64_t{from > to ? from : to};
        return filter >= Filter::Nearest ? 1 : (span + to - 1) / to;
    }

    // Both maps as one, for an axis that does not change scale.
    constexpr IndexMap joined() const {
        const IndexMap inner = after.step > 0
                                   ? before.window(after.origin, after.size)
                                   : before.window(after.source_of(after.size - 1), after.size).flipped();
        const std::int32_t begin = inner.begin > after.begin ? inner.begin : after.begin;
        const std::int32_t end = inner.end < after.end ? inner.end : after.end;
        return {after.size, begin, end > begin ? end : begin, inner.origin, inner.step};
    }
};

// Normalises one channel. Subtracting first leaves no multiply-add for a compiler to fuse.
struct Levels {
    float offset = 0;
    float scale = 1;

    FEEDSCOPE_HOST_DEVICE float operator()(float value) const { return (value - offset) * scale; }
};

}  // namespace feedscope
