#include "feedscope/history/rank_epochs.h"

#include <algorithm>

namespace feedscope {
namespace {

// A last epoch of one step may be one that has just begun, and it shifts nothing.
std::vector<std::int64_t> peeks_in(const std::vector<EpochRecord>& epochs) {
    std::vector<std::int64_t> peeks;
    bool has_longer_after = false;
    for (auto epoch = epochs.rbegin(); epoch != epochs.rend(); ++epoch) {
        if (epoch->steps == 1 && has_longer_after) peeks.push_back(epoch->epoch);
        has_longer_after |= epoch->steps > 1;
    }
    return peeks;
}

}  // namespace

void align_watched_epochs(std::vector<std::vector<EpochRecord>>& ranks) {
    if (std::ranges::all_of(ranks,
                            [&](const auto& epochs) { return peeks_in(epochs) == peeks_in(ranks[0]); }))
        return;
    std::vector<std::int64_t> numbers;
    for (std::vector<EpochRecord>& epochs : ranks) {
        std::erase_if(epochs, [peeks = peeks_in(epochs)](const EpochRecord& epoch) {
            return std::ranges::find(peeks, epoch.epoch) != peeks.end();
        });
        for (std::size_t place = 0; place < epochs.size(); ++place) {
            if (place == numbers.size())
                numbers.push_back(std::max(epochs[place].epoch, numbers.empty() ? 0 : numbers.back() + 1));
            epochs[place].epoch = numbers[place];
        }
    }
}

}  // namespace feedscope
