#include "feedscope/tier/shared_budget.h"

#include <algorithm>
#include <mutex>

namespace feedscope {
namespace {

std::mutex mutex;
PerTier<std::int64_t> wholes;
PerTier<std::int64_t> taken;

}  // namespace

SharedBudget::SharedBudget(Tier tier, std::int64_t whole, std::optional<std::int64_t> wanted) : tier_(tier) {
    const std::lock_guard lock(mutex);
    if (taken[tier] == 0) wholes[tier] = whole;
    const std::int64_t left = std::min(wholes[tier] - taken[tier], whole);
    bytes_ = wanted ? std::min(*wanted, left / 5 * 4) : left;
    taken[tier] += bytes_;
}

SharedBudget::~SharedBudget() {
    const std::lock_guard lock(mutex);
    taken[tier_] -= bytes_;
}

}  // namespace feedscope
