#include "feedscope/history/deliveries.h"

#include <algorithm>

namespace feedscope {
namespace {

Delivery delivery_of(const RunInfo& info, std::int64_t epoch, std::int64_t step, std::int64_t row,
                     const PickTrace& pick) {
    return {{pick.sample, pick.repeat, static_cast<std::uint64_t>(epoch), info.seed}, step, row, pick};
}

}  // namespace

std::vector<Delivery> deliveries_at(const SessionReader& session, std::int64_t step) {
    const RunInfo info = session.info();
    const std::optional<StepRecord> record = session.step(step);
    if (!record) return {};
    std::vector<Delivery> deliveries;
    for (const PickTrace& pick : session.picks(step))
        deliveries.push_back(delivery_of(info, record->epoch, step, std::ssize(deliveries), pick));
    return deliveries;
}

std::vector<Delivery> deliveries_of(const SessionReader& session, std::int64_t sample,
                                    std::int64_t first_epoch, std::int64_t end_epoch) {
    const RunInfo info = session.info();
    std::vector<Delivery> deliveries;
    for (const EpochRecord& epoch : session.epochs()) {
        if (epoch.epoch < first_epoch || epoch.epoch >= end_epoch) continue;
        const auto find = [&](std::int64_t step, const std::vector<PickTrace>& picks) {
            for (std::int64_t row = 0; row < std::ssize(picks); ++row) {
                if (picks[row].sample == sample)
                    deliveries.push_back(delivery_of(info, epoch.epoch, step, row, picks[row]));
            }
        };
        session.for_each_picks(epoch.first_step, epoch.first_step + epoch.steps, find);
    }
    std::ranges::stable_sort(deliveries, {}, &Delivery::step);
    return deliveries;
}

}  // namespace feedscope
