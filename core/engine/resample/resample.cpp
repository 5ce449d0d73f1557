#include "feedscope/resample/resample.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <type_traits>

#include "feedscope/base/units.h"
#include "feedscope/resample/filter.h"
#include "feedscope/resample/job.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/resample/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "feedscope/resample/halves-inl.h"
#include "feedscope/resample/move_window-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

using Run = TapTable::Run;

std::uint8_t blend(const std::uint8_t* first, std::int64_t stride, const std::int16_t* weights, int count) {
    WeightedSum<std::uint8_t> sum;
    for (int tap = 0; tap < count; ++tap) sum.add(weights[tap], first[tap * stride]);
    return sum.result();
}

template <class Output>
Output levelled(std::uint8_t value, Levels levels) {
    if constexpr (std::is_same_v<Output, float>) {
        return levels(value);
    } else {
        return value;
    }
}

// For rows narrower than a vector, and CPUs without any.
template <class Output>
void resample_plainly(const ResampleJob<Output>& job) {
    const TapTable& rows = job.scratch.rows;
    const TapTable& columns = job.scratch.columns;
    const Run span = columns.span();
    const std::int64_t width = job.columns.input;
    std::uint8_t* line = room_for(job.scratch.lines, width);
    for (int plane = 0; plane < job.planes; ++plane) {
        for (std::int32_t y = 0; y < rows.size(); ++y) {
            const std::uint8_t* top = job.input_plane(plane) + rows.run(y).first * width;
            for (std::int32_t x = span.first; x < span.first + span.count; ++x) {
                line[x] = blend(top + x, width, rows.weights(y), rows.run(y).count);
            }
            Output* output = job.output_row(plane, y);
            for (std::int32_t x = 0; x < columns.size(); ++x) {
                const Run run = columns.run(x);
                output[x] = levelled<Output>(blend(line + run.first, 1, columns.weights(x), run.count),
                                             job.levels_of(plane));
            }
        }
    }
}

#if HWY_TARGET != HWY_SCALAR

template <class D>
HWY_INLINE hn::Vec<D> within_levels(D ints, hn::Vec<D> sums) {
    return hn::Min(hn::Max(sums, hn::Zero(ints)), hn::Set(ints, 255 << kWeightBits));
}

// Blends the rows of `run` into `line`, over at least `span`. A row is at least one vector of D wide.
template <class D, bool kOvershoots>
HWY_INLINE void blend_rows(const std::uint8_t* plane, std::int64_t width, Run run,
                           const std::int16_t* weights, Run span, std::uint8_t* line) {
    const D bytes;
    const hn::Repartition<std::int32_t, D> ints;
    const hn::Repartition<std::uint16_t, D> shorts;
    const auto low_bytes = hn::Set(shorts, 0x00FF);
    const auto halves = [&](auto high, auto low) HWY_ATTR {
        return hn::OddEven(hn::BitCast(shorts, high), hn::BitCast(shorts, low));
    };
    const auto step = static_cast<std::int64_t>(hn::Lanes(bytes));
    const std::uint8_t* top = plane + run.first * width;
    for (std::int64_t next = span.first; next < span.first + span.count; next += step) {
        const std::int64_t x = std::min(next, width - step);
        // Each lane holds four columns, and each of these sums takes one of them.
        auto a = hn::Set(ints, kWeightSum / 2);
        auto b = a;
        auto c = a;
        auto d = a;
        const std::uint8_t* row = top + x;
        for (std::int32_t tap = 0; tap < run.count; tap += 2, row += 2 * width) {
            const auto pair = hn::Set(ints, word_at<std::int32_t>(weights + tap));
            const auto upper = hn::BitCast(ints, hn::LoadU(bytes, row));
            const auto lower = hn::BitCast(ints, hn::LoadU(bytes, tap + 1 < run.count ? row + width : row));
            const auto ab = halves(hn::ShiftLeft<16>(lower), upper);
            const auto cd = halves(lower, hn::ShiftRight<16>(upper));
            a = add_products(ints, a, hn::And(ab, low_bytes), pair);
            b = add_products(ints, b, hn::ShiftRight<8>(ab), pair);
            c = add_products(ints, c, hn::And(cd, low_bytes), pair);
            d = add_products(ints, d, hn::ShiftRight<8>(cd), pair);
        }
        if constexpr (kOvershoots) {
            for (auto* sum : {&a, &b, &c, &d}) *sum = within_levels(ints, *sum);
        }
        const auto ac = halves(hn::ShiftLeft<16 - kWeightBits>(c), hn::ShiftRight<kWeightBits>(a));
        const auto bd = halves(hn::ShiftLeft<24 - kWeightBits>(d), hn::ShiftRight<kWeightBits - 8>(b));
        hn::StoreU(hn::BitCast(bytes, hn::Or(hn::And(ac, low_bytes), hn::AndNot(low_bytes, bd))), bytes,
                   line + x);
    }
}

// The same bytes for two rows whose weights are all there is, in half the work: the first row, and a share of
// the difference. Twice a weight fits in 16 bits only if it is negated.
HWY_INLINE void blend_two_rows(const std::uint8_t* upper, std::int64_t width, std::int16_t lower_weight,
                               Run span, std::uint8_t* line) {
    const hn::Repartition<std::int16_t, Bytes> shorts;
    const hn::RebindToUnsigned<decltype(shorts)> pairs;
    const auto share = hn::Set(shorts, static_cast<std::int16_t>(-2 * lower_weight));
    const auto low_bytes = hn::Set(pairs, 0x00FF);
    const auto step = [&](auto from, auto to) HWY_ATTR {
        return hn::BitCast(pairs, hn::MulFixedPoint15(hn::BitCast(shorts, hn::Sub(from, to)), share));
    };
    for (std::int64_t next = span.first; next < span.first + span.count; next += kVectorBytes) {
        const std::int64_t x = std::min(next, width - kVectorBytes);
        const auto from = hn::BitCast(pairs, hn::LoadU(Bytes(), upper + x));
        const auto to = hn::BitCast(pairs, hn::LoadU(Bytes(), upper + width + x));
        const auto even = step(hn::And(from, low_bytes), hn::And(to, low_bytes));
        const auto odd = step(hn::ShiftRight<8>(from), hn::ShiftRight<8>(to));
        hn::StoreU(hn::BitCast(Bytes(), hn::Add(hn::Add(from, even), hn::ShiftLeft<8>(odd))), Bytes(),
                   line + x);
    }
}

// Makes a line for each output row from `top` to `bottom`. Inlined, it would run short of registers.
template <bool kOvershoots>
HWY_NOINLINE void blend_lines(const ResampleScratch& scratch, const std::uint8_t* plane, std::int64_t width,
                              std::int32_t top, std::int32_t bottom, std::uint8_t* line,
                              std::int64_t stride) {
    const TapTable& rows = scratch.rows;
    const Run span = scratch.columns.span();
    for (std::int32_t y = top; y < bottom; ++y, line += stride) {
        const Run run = rows.run(y);
        const std::int16_t* weights = rows.weights(y);
        if (width < kVectorBytes) {
            blend_rows<Block, kOvershoots>(plane, width, run, weights, span, line);
        } else if (!kOvershoots && run.count == 2 && weights[0] + weights[1] == kWeightSum) {
            blend_two_rows(plane + run.first * width, width, weights[1], span, line);
        } else {
            blend_rows<Bytes, kOvershoots>(plane, width, run, weights, span, line);
        }
    }
}

// Lays the columns' taps out for blend_by_shuffles(): for each block an offset, for each lane a shuffle, and
// for each pair of taps a vector of weights. False if a block's outputs lie too far apart.
bool prepare_shuffles(ResampleScratch& scratch, std::int32_t pairs) {
    const TapTable& columns = scratch.columns;
    const std::int64_t groups = group_count(columns.size());
    std::int32_t* offsets = room_for(scratch.offsets, groups * kBlocks);
    std::int32_t* shuffles = room_for(scratch.shuffles, groups * kLanes);
    std::int32_t* weights = room_for(scratch.weight_pairs, groups * pairs * kLanes);
    for (std::int32_t group = 0; group < groups; ++group, weights += pairs * kLanes) {
        const std::int32_t start = group_start(group, columns.size());
        for (int block = 0; block < kLanes; block += kBlockLanes) {
            std::int32_t offset = columns.run(start + block).first;
            for (int lane = block + 1; lane < block + kBlockLanes; ++lane) {
                offset = std::min(offset, columns.run(start + lane).first);
            }
            *offsets++ = offset;
            for (int lane = block; lane < block + kBlockLanes; ++lane) {
                const std::int32_t index = columns.run(start + lane).first - offset;
                if (index + 1 >= kBlockBytes) return false;
                *shuffles++ = kPickTwoBytes + index * 0x10001;
                for (std::int32_t pair = 0; pair < pairs; ++pair) {
                    weights[pair * kLanes + lane] =
                        word_at<std::int32_t>(columns.weights(start + lane) + 2 * pair);
                }
            }
        }
    }
    return true;
}

template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D bytes, const std::uint8_t* line, const std::int32_t* offsets) {
    if constexpr (kBlocks == 2) {
        return hn::Combine(bytes, hn::LoadU(Block(), line + offsets[1]),
                           hn::LoadU(Block(), line + offsets[0]));
    } else {
        return hn::LoadU(bytes, line + offsets[0]);
    }
}

// Inlined with a constant for `pairs`, the inner loop unrolls.
template <bool kOvershoots, class Output>
HWY_INLINE void blend_by_shuffles(const ResampleScratch& scratch, std::int32_t pairs,
                                  const std::uint8_t* line, Levels levels, Output* output, bool streams) {
    const Ints ints;
    const std::int32_t* offsets = scratch.offsets.data();
    const std::int32_t* shuffles = scratch.shuffles.data();
    const std::int32_t* weights = scratch.weight_pairs.data();
    const std::int64_t width = scratch.columns.size();
    for (std::int64_t x = 0; x < width; x += kLanes, offsets += kBlocks, shuffles += kLanes) {
        const auto shuffle = hn::LoadU(ints, shuffles);
        auto sum = hn::Set(ints, kWeightSum / 2);
#pragma GCC unroll 2
        for (std::int64_t pair = 0; pair < pairs; ++pair, weights += kLanes) {
            const auto bytes = hn::BitCast(ints, load_blocks(Bytes(), line + 2 * pair, offsets));
            sum = add_products(ints, sum, hn::TableLookupBytesOr0(bytes, shuffle), hn::LoadU(ints, weights));
        }
        if constexpr (kOvershoots) sum = within_levels(ints, sum);
        store(hn::ShiftRight<kWeightBits>(sum), levels, output + std::min(x, width - kLanes), streams);
    }
}

// For shrinking more than about fourfold, where each output has enough taps to fill vectors of its own.
template <class Output>
void blend_by_dot_products(const TapTable& columns, const std::uint8_t* line, Levels levels, Output* output) {
    const hn::FixedTag<std::int16_t, TapTable::kWeightBlock> shorts;
    const hn::Rebind<std::uint8_t, decltype(shorts)> bytes;
    const hn::Repartition<std::int32_t, decltype(shorts)> ints;
    for (std::int32_t x = 0; x < columns.size(); ++x) {
        const Run run = columns.run(x);
        auto sums = hn::Zero(ints);
        for (std::int32_t tap = 0; tap < run.count; tap += TapTable::kWeightBlock) {
            sums = add_products(ints, sums, hn::PromoteTo(shorts, hn::LoadU(bytes, line + run.first + tap)),
                                hn::LoadU(shorts, columns.weights(x) + tap));
        }
        const std::int32_t sum = hn::GetLane(hn::SumOfLanes(ints, sums)) + kWeightSum / 2;
        output[x] =
            levelled<Output>(static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)), levels);
    }
}

// Fetches the input that an output row needs beyond the rows before it; `y` may run on into the next plane.
// A crop's rows are too short for the processor to see them coming.
template <class Output>
HWY_INLINE void prefetch_for(const ResampleJob<Output>& job, int plane, std::int32_t y,
                             std::int32_t new_rows) {
    constexpr std::int32_t kCacheLine = 64;
    const TapTable& rows = job.scratch.rows;
    if (y >= rows.size()) {
        y -= rows.size();
        if (++plane == job.planes || y >= rows.size()) return;
    }
    const Run run = rows.run(y);
    const Run span = job.scratch.columns.span();
    for (std::int64_t row = run.first + std::max(run.count - new_rows, 0); row < run.first + run.count;
         ++row) {
        const std::uint8_t* start = job.input_plane(plane) + row * job.columns.input + span.first;
        for (std::int32_t x = 0; x < span.count; x += kCacheLine) hwy::Prefetch(start + x);
        hwy::Prefetch(start + span.count);
    }
}

template <class Output>
bool can_stream(const ResampleJob<Output>& job) {
    const std::int64_t bytes =
        std::int64_t{job.planes} * job.rows.output() * job.columns.output() * sizeof(Output);
    return job.is_final && bytes >= kSmallestStreamedBytes && job.columns.output() % kLanes == 0 &&
           reinterpret_cast<std::uintptr_t>(job.output) % kVectorBytes == 0;
}

template <bool kOvershoots, class Output>
void resample_with_vectors(const ResampleJob<Output>& job) {
    // A line that was only just stored cannot be loaded at other offsets without a stall.
    constexpr std::int32_t kLinesAtOnce = 16;
    const TapTable& rows = job.scratch.rows;
    const TapTable& columns = job.scratch.columns;
    const std::int64_t width = job.columns.input;
    const auto pairs = static_cast<std::int32_t>(divide_up(columns.longest_run(), 2));
    const bool by_shuffles = columns.size() >= kLanes && prepare_shuffles(job.scratch, pairs);
    // Loads may run past a line's end, into bytes whose weight is zero.
    const std::int64_t stride = round_up(width + 2 * pairs + kBlockBytes, kVectorBytes);
    std::uint8_t* lines = room_for(job.scratch.lines, kLinesAtOnce * stride);
    const bool streams = can_stream(job);
    const auto new_rows = static_cast<std::int32_t>(divide_up(job.rows.from, job.rows.to));

    for (std::int32_t y = 0; y < kLinesAtOnce; ++y) prefetch_for(job, 0, y, new_rows);
    for (int plane = 0; plane < job.planes; ++plane) {
        const std::uint8_t* input = job.input_plane(plane);
        const Levels levels = job.levels_of(plane);
        for (std::int32_t top = 0; top < rows.size(); top += kLinesAtOnce) {
            const std::int32_t bottom = std::min(top + kLinesAtOnce, rows.size());
            blend_lines<kOvershoots>(job.scratch, input, width, top, bottom, lines, stride);
            for (std::int32_t y = top; y < bottom; ++y) {
                prefetch_for(job, plane, y + kLinesAtOnce, new_rows);
                const std::uint8_t* line = lines + (y - top) * stride;
                Output* output = job.output_row(plane, y);
                if (!by_shuffles) {
                    blend_by_dot_products(columns, line, levels, output);
                } else if (pairs == 1) {
                    blend_by_shuffles<kOvershoots>(job.scratch, 1, line, levels, output, streams);
                } else if (pairs == 2) {
                    blend_by_shuffles<kOvershoots>(job.scratch, 2, line, levels, output, streams);
                } else {
                    blend_by_shuffles<kOvershoots>(job.scratch, pairs, line, levels, output, streams);
                }
            }
        }
    }
    if (streams) hwy::FlushStream();
}

#endif  // HWY_TARGET != HWY_SCALAR

#ifdef FEEDSCOPE_STORES_HALVES

// As blend_by_shuffles(), for a line of each of three planes, which share its tables.
template <int kPairs, class Writer>
HWY_NOINLINE void blend_three_by_shuffles(const ResampleScratch& scratch, std::int64_t pairs, bool overshoots,
                                          const std::uint8_t* lines, std::int64_t stride, std::int64_t first,
                                          const Writer write) {
    const Ints ints;
    const std::int32_t* offsets = scratch.offsets.data();
    const std::int32_t* shuffles = scratch.shuffles.data();
    const std::int32_t* weights = scratch.weight_pairs.data();
    const std::int64_t end = first + scratch.columns.size();
    for (std::int64_t at = first; at < end; at += kLanes, offsets += kBlocks, shuffles += kLanes) {
        const auto shuffle = hn::LoadU(ints, shuffles);
        auto red = hn::Set(ints, kWeightSum / 2);
        auto green = red;
        auto blue = red;
#pragma GCC unroll 2
        for (std::int64_t pair = 0; pair < (kPairs > 0 ? kPairs : pairs); ++pair, weights += kLanes) {
            const auto added = [&](hn::Vec<Ints> sum, int plane) HWY_ATTR {
                const auto bytes =
                    hn::BitCast(ints, load_blocks(Bytes(), lines + plane * stride + 2 * pair, offsets));
                return add_products(ints, sum, hn::TableLookupBytesOr0(bytes, shuffle),
                                    hn::LoadU(ints, weights));
            };
            red = added(red, 0);
            green = added(green, 1);
            blue = added(blue, 2);
        }
        const auto level = [&](hn::Vec<Ints> sum) HWY_ATTR {
            return hn::ShiftRight<kWeightBits>(kPairs == 0 && overshoots ? within_levels(ints, sum) : sum);
        };
        write(std::min(at, end - kLanes), level(red), level(green), level(blue));
    }
}

// Takes three planes together, if the job allows. `with_writer(use)` calls `use` with a writer, or gives
// false.
template <class Output, class WithWriter>
bool resample_three(const ResampleJob<Output>& job, const WithWriter& with_writer) {
    constexpr std::int32_t kLinesAtOnce = 8;
    const std::int64_t width = job.columns.input;
    if (job.planes != 3 || width < kVectorBytes || job.columns.output() < kLanes ||
        (!job.rows.changes_scale() && !job.columns.changes_scale()))
        return false;
    TapTable& rows = job.scratch.rows;
    TapTable& columns = job.scratch.columns;
    columns.fill(job.columns);
    const auto pairs = static_cast<std::int32_t>(divide_up(columns.longest_run(), 2));
    if (!prepare_shuffles(job.scratch, pairs)) return false;
    rows.fill(job.rows);
    const bool overshoots = job.rows.filter == Filter::Bicubic || job.columns.filter == Filter::Bicubic;
    const std::int64_t stride = round_up(width + 2 * pairs + kBlockBytes, kVectorBytes);
    std::uint8_t* lines = room_for(job.scratch.lines, 3 * kLinesAtOnce * stride);
    const auto new_rows = static_cast<std::int32_t>(divide_up(job.rows.from, job.rows.to));
    const auto prefetch = [&](std::int32_t y) HWY_ATTR {
        for (int plane = 0; plane < 3 && y < rows.size(); ++plane) prefetch_for(job, plane, y, new_rows);
    };

    for (std::int32_t y = 0; y < 2 * kLinesAtOnce; ++y) prefetch(y);
    return with_writer([&](const auto& write) HWY_ATTR {
        for (std::int32_t top = 0; top < rows.size(); top += kLinesAtOnce) {
            const std::int32_t bottom = std::min(top + kLinesAtOnce, rows.size());
            for (int plane = 0; plane < 3; ++plane) {
                (overshoots ? blend_lines<true> : blend_lines<false>)(job.scratch, job.input_plane(plane),
                                                                      width, top, bottom,
                                                                      lines + plane * stride, 3 * stride);
            }
            for (std::int32_t y = top; y < bottom; ++y) {
                prefetch(y + 2 * kLinesAtOnce);
                using Writer = std::remove_cvref_t<decltype(write)>;
                const auto blend_three = overshoots || pairs > 2 || pairs == 0
                                             ? blend_three_by_shuffles<0, Writer>
                                         : pairs == 2 ? blend_three_by_shuffles<2, Writer>
                                                      : blend_three_by_shuffles<1, Writer>;
                blend_three(job.scratch, pairs, overshoots, lines + (y - top) * 3 * stride, stride,
                            std::int64_t{y} * columns.size(), write);
            }
        }
    });
}

bool resample_to_halves(const ResampleJob<std::uint16_t>& job, HalvesForm form) {
    const std::int64_t width = job.columns.output();
    return resample_three(job, [&](const auto& use) HWY_ATTR {
        return with_halves_writer(form, job.levels, job.output, job.rows.output() * width, width, use);
    });
}

struct BytesWriter {
    std::uint8_t* output;
    std::int64_t area;

    HWY_INLINE void operator()(std::int64_t at, hn::Vec<Ints> red, hn::Vec<Ints> green,
                               hn::Vec<Ints> blue) const {
        // Each block gets a word of each channel, and then the two blocks' words are paired.
        alignas(kBlockBytes) static constexpr std::uint8_t kByChannel[]{0, 4, 8,  12, 1, 5, 9,  13,
                                                                        2, 6, 10, 14, 3, 7, 11, 15};
        const hn::Half<Ints> words;
        const hn::Half<Block> pixels;
        const auto sorted = hn::BitCast(
            Ints(), hn::TableLookupBytes(
                        hn::BitCast(Bytes(), red | hn::ShiftLeft<8>(green) | hn::ShiftLeft<16>(blue)),
                        hn::LoadDup128(Bytes(), kByChannel)));
        const auto left = hn::LowerHalf(sorted);
        const auto right = hn::UpperHalf(words, sorted);
        const auto red_and_green = hn::BitCast(Block(), hn::InterleaveLower(words, left, right));
        hn::StoreU(hn::LowerHalf(red_and_green), pixels, output + at);
        hn::StoreU(hn::UpperHalf(pixels, red_and_green), pixels, output + area + at);
        hn::StoreU(hn::LowerHalf(hn::BitCast(Block(), hn::InterleaveUpper(words, left, right))), pixels,
                   output + 2 * area + at);
    }
};

bool resample_three_to_bytes(const ResampleJob<std::uint8_t>& job) {
    return resample_three(job, [&](const auto& use) HWY_ATTR {
        use(BytesWriter{job.output, std::int64_t{job.rows.output()} * job.columns.output()});
        return true;
    });
}

#else

bool resample_three_to_bytes(const ResampleJob<std::uint8_t>& /*job*/) {
    return false;
}

bool resample_to_halves(const ResampleJob<std::uint16_t>& /*job*/, HalvesForm /*form*/) {
    return false;
}

#endif

template <class Output>
void run_job(const ResampleJob<Output>& job) {
#if HWY_TARGET != HWY_SCALAR
    const bool same_scale = !job.rows.changes_scale() && !job.columns.changes_scale();
    if (same_scale && job.columns.input >= 8 && job.columns.output() >= kLanes) return move_window(job);
#endif
    job.scratch.rows.fill(job.rows);
    job.scratch.columns.fill(job.columns);
#if HWY_TARGET != HWY_SCALAR
    const bool overshoots = job.rows.filter == Filter::Bicubic || job.columns.filter == Filter::Bicubic;
    if (job.columns.input >= kBlockBytes)
        return overshoots ? resample_with_vectors<true>(job) : resample_with_vectors<false>(job);
#endif
    resample_plainly(job);
}

void resample_to_bytes(const ResampleJob<std::uint8_t>& job) {
    if (!resample_three_to_bytes(job)) run_job(job);
}

void resample_to_floats(const ResampleJob<float>& job) {
    run_job(job);
}

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(resample_to_bytes);
HWY_EXPORT(resample_to_floats);
HWY_EXPORT(resample_to_halves);

void resample(const Axis& rows, const Axis& columns, int planes, const std::uint8_t* input,
              std::uint8_t* output, ResampleScratch& scratch) {
    const ResampleJob<std::uint8_t> job{rows, columns, planes, nullptr, input, output, scratch};
    HWY_DYNAMIC_DISPATCH(resample_to_bytes)(job);
}

void resample(const Axis& rows, const Axis& columns, std::span<const Levels> levels,
              const std::uint8_t* input, float* output, ResampleScratch& scratch) {
    resample({rows, columns, static_cast<int>(levels.size()), levels.data(), input, output, scratch});
}

void resample(const ResampleJob<float>& job) {
    HWY_DYNAMIC_DISPATCH(resample_to_floats)(job);
}

bool try_to_resample(const ResampleJob<std::uint16_t>& job, HalvesForm form) {
    return HWY_DYNAMIC_DISPATCH(resample_to_halves)(job, form);
}

}  // namespace feedscope
#endif
