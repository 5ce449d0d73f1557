#include "feedscope/resample/tap_table.h"

#include <algorithm>

#include "feedscope/base/units.h"
#include "feedscope/resample/filter.h"

namespace feedscope {

void TapTable::fill(const Axis& axis) {
    stride_ = round_up(axis.most_taps(), kWeightBlock);
    runs_.assign(axis.output(), Run{});
    weights_.assign(axis.output() * stride_, 0);
    for (std::int32_t position = axis.after.begin; position < axis.after.end; ++position) {
        fill_position(axis, position);
    }

    const auto first_read = std::find_if(runs_.begin(), runs_.end(), [](Run run) { return run.count > 0; });
    std::int32_t neighbour = first_read == runs_.end() ? 0 : first_read->first;
    std::int32_t begin = neighbour;
    std::int32_t end = neighbour;
    longest_run_ = 0;
    for (Run& run : runs_) {
        if (run.count == 0) run.first = neighbour;
        neighbour = run.first;
        begin = std::min(begin, run.first);
        end = std::max(end, run.first + run.count);
        longest_run_ = std::max(longest_run_, run.count);
    }
    span_ = {begin, end - begin};
}

void TapTable::fill_position(const Axis& axis, std::int32_t position) {
    const IndexMap& map = axis.before;
    Taps taps(axis, axis.after.source_of(position));
    const std::int32_t begin = std::max(taps.first(), map.begin);
    const std::int32_t count = std::min(taps.end(), map.end) - begin;
    if (count <= 0) return;

    // Padding is zero, so its weights are spent but not kept.
    for (std::int32_t tap = taps.first(); tap < begin; ++tap) taps.next_weight();
    const std::int32_t lowest = map.step > 0 ? 0 : count - 1;
    std::int16_t* weights = &weights_[position * stride_ + lowest];
    for (std::int32_t tap = 0; tap < count; ++tap) {
        weights[tap * map.step] = static_cast<std::int16_t>(taps.next_weight());
    }
    runs_[position] = {map.source_of(begin + lowest), count};
}

}  // namespace feedscope
