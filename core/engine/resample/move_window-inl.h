// The kernel for crops, padding and flips alone.
// Highway includes this once for each instruction set, which is why its guard toggles.
#if defined(FEEDSCOPE_RESAMPLE_MOVE_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDSCOPE_RESAMPLE_MOVE_WINDOW_INL_H
#undef FEEDSCOPE_RESAMPLE_MOVE_WINDOW_INL_H
#else
#define FEEDSCOPE_RESAMPLE_MOVE_WINDOW_INL_H
#endif

#include "feedscope/resample/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

// Without a change of scale, a group is one shuffle of eight input bytes: crop, padding and flip at once.
template <class Output>
void move_window(const ResampleJob<Output>& job) {
    const Ints ints;
    const IndexMap rows = job.rows.joined();
    const IndexMap columns = job.columns.joined();
    const std::int32_t width = job.columns.input;
    const std::int32_t groups = group_count(columns.size);
    std::int32_t* HWY_RESTRICT offsets = room_for(job.scratch.offsets, groups);
    std::int32_t* HWY_RESTRICT shuffles = room_for(job.scratch.shuffles, groups * kLanes);
    const auto lanes = hn::Iota(ints, 0);
    const auto steps = hn::Mul(lanes, hn::Set(ints, columns.step));
    for (std::int32_t group = 0; group < groups; ++group) {
        const std::int32_t start = group_start(group, columns.size);
        const std::int32_t source = columns.source_of(start);
        offsets[group] = std::clamp(std::min(source, columns.source_of(start + kLanes - 1)), 0, width - 8);
        const auto inside = hn::And(hn::Gt(lanes, hn::Set(ints, columns.begin - start - 1)),
                                    hn::Lt(lanes, hn::Set(ints, columns.end - start)));
        const auto picks =
            hn::Or(hn::Add(steps, hn::Set(ints, source - offsets[group])), hn::Set(ints, kPickOneByte));
        hn::StoreU(hn::IfThenElse(inside, picks, hn::Set(ints, kPickNothing)), ints,
                   shuffles + group * kLanes);
    }

    for (int plane = 0; plane < job.planes; ++plane) {
        const Levels levels = job.levels_of(plane);
        const std::uint8_t* input = job.input_plane(plane);
        Output* output = job.output_row(plane, 0);
        const auto pad_rows = [&](std::int64_t count) HWY_ATTR {
            const std::int64_t length = count * columns.size;
            for (std::int64_t at = 0; at < length; at += kLanes) {
                store(hn::Zero(ints), levels, output + std::min(at, length - kLanes));
            }
            output += length;
        };
        pad_rows(rows.begin);
        for (std::int32_t y = rows.begin; y < rows.end; ++y, output += columns.size) {
            const std::uint8_t* line = input + std::int64_t{rows.source_of(y)} * width;
            const auto pixels_of = [&](std::int64_t group) HWY_ATTR {
                const auto bytes = hn::Set(hn::Repartition<std::uint64_t, Ints>(),
                                           word_at<std::uint64_t>(line + offsets[group]));
                return hn::TableLookupBytesOr0(hn::BitCast(ints, bytes),
                                               hn::LoadU(ints, shuffles + group * kLanes));
            };
            for (std::int64_t group = 0; group < groups - 1; ++group) {
                store(pixels_of(group), levels, output + group * kLanes);
            }
            store(pixels_of(groups - 1), levels, output + columns.size - kLanes);
        }
        pad_rows(rows.size - rows.end);
    }
}

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
