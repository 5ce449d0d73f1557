#include "feedscope/history/epoch_index.h"

#include <algorithm>

namespace feedscope {

EpochIndex::EpochIndex(std::span<const EpochRecord> epochs) {
    for (const EpochRecord& epoch : epochs) {
        if (epoch.steps < 1) continue;
        lowest_ = stretches_.empty() ? epoch.epoch : std::min(lowest_, epoch.epoch);
        highest_ = std::max(highest_, epoch.epoch);
        Stretch* last = stretches_.empty() ? nullptr : &stretches_.back();
        if (last != nullptr && epoch.steps == last->steps_each &&
            epoch.epoch == last->first_epoch + last->epochs &&
            epoch.first_step == last->first_step + last->epochs * last->steps_each) {
            ++last->epochs;
        } else {
            stretches_.push_back({epoch.epoch, epoch.first_step, 1, epoch.steps});
        }
    }
    std::ranges::sort(stretches_, {}, &Stretch::first_step);
}

std::int64_t EpochIndex::epoch_of(std::int64_t step) const {
    if (stretches_.empty()) return 0;
    const Stretch& found =
        *std::prev(std::partition_point(stretches_.begin() + 1, stretches_.end(),
                                        [&](const Stretch& each) { return each.first_step <= step; }));
    return found.first_epoch +
           std::clamp<std::int64_t>((step - found.first_step) / found.steps_each, 0, found.epochs - 1);
}

std::optional<StepRange> EpochIndex::steps_of(std::int64_t epoch) const {
    for (const Stretch& each : stretches_) {
        if (epoch < each.first_epoch || epoch >= each.first_epoch + each.epochs) continue;
        const std::int64_t first = each.first_step + (epoch - each.first_epoch) * each.steps_each;
        return StepRange{first, first + each.steps_each - 1};
    }
    return std::nullopt;
}

std::int64_t EpochIndex::latest() const {
    return stretches_.empty() ? 0 : stretches_.back().first_epoch + stretches_.back().epochs - 1;
}

}  // namespace feedscope
