#include "feedscope/analysis/deliveries.h"

#include <algorithm>

namespace feedscope {
namespace {

Delivery delivery_of(const RunInfo& info, std::int64_t step, std::int64_t row, const PickTrace& pick) {
    const auto epoch = static_cast<std::uint64_t>(step / std::max<std::int64_t>(info.steps_per_epoch, 1));
    return {{pick.sample, pick.repeat, epoch, info.seed}, step, row, pick};
}

}  // namespace

std::vector<Delivery> deliveries_at(const SessionReader& session, std::int64_t step) {
    const RunInfo info = session.info();
    std::vector<Delivery> deliveries;
    for (const PickTrace& pick : session.picks(step))
        deliveries.push_back(delivery_of(info, step, std::ssize(deliveries), pick));
    return deliveries;
}

std::vector<Delivery> deliveries_of(const SessionReader& session, std::int64_t sample,
                                    std::int64_t first_epoch, std::int64_t end_epoch) {
    const RunInfo info = session.info();
    const auto first_step_of = [&](std::int64_t epoch) {
        return std::clamp<std::int64_t>(epoch, 0, info.epochs) * info.steps_per_epoch;
    };
    std::vector<Delivery> deliveries;
    session.for_each_picks(first_step_of(first_epoch), first_step_of(end_epoch),
                           [&](std::int64_t step, const std::vector<PickTrace>& picks) {
                               for (std::int64_t row = 0; row < std::ssize(picks); ++row) {
                                   if (picks[row].sample == sample)
                                       deliveries.push_back(delivery_of(info, step, row, picks[row]));
                               }
                           });
    return deliveries;
}

}  // namespace feedscope
