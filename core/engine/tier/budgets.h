#pragma once
#include <fmt/format.h>

#include <string>
#include <vector>

#include "feedscope/base/units.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

// A tier's budget in bytes. A size above what is available is lowered, with a warning.
inline std::int64_t resolve_budget(Tier tier, const Budget& budget, std::int64_t available,
                                   std::vector<std::string>& warnings) {
    const std::int64_t bytes = budget.resolve(available);
    if (!budget.is_off() && budget.exceeds(available)) {
        warnings.push_back(fmt::format("tiers.{} is {}, but only {} is available, so that is its budget",
                                       name_of(tier), budget.to_string(), format_bytes(bytes)));
    }
    return bytes;
}

}  // namespace feedscope
