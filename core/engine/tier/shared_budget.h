#pragma once
#include <cstdint>
#include <optional>

#include "feedscope/residency/tier.h"

namespace feedscope {

// One loader's part of a tier's automatic budget, which all loaders of the process have between them.
class SharedBudget {
public:
    // `whole` counts only if no other loader has a part. With `wanted`, other loaders may follow: the part is
    // no more than that, and leaves some of the rest.
    SharedBudget(Tier tier, std::int64_t whole, std::optional<std::int64_t> wanted);
    SharedBudget(const SharedBudget&) = delete;
    SharedBudget& operator=(const SharedBudget&) = delete;
    ~SharedBudget();

    std::int64_t bytes() const noexcept { return bytes_; }

private:
    Tier tier_;
    std::int64_t bytes_ = 0;
};

}  // namespace feedscope
