#pragma once
#include <memory>
#include <vector>

#include "feedscope/base/huge_pages.h"
#include "feedscope/device/host_memory.h"
#include "feedscope/tier/slot_turn.h"

namespace feedscope {

// A SlotTurn for each slot. They never move, because workers hold pointers to them while it grows.
class TurnTable {
public:
    std::size_t size() const noexcept { return size_; }

    SlotTurn* operator[](std::size_t slot) const noexcept {
        return reinterpret_cast<SlotTurn*>(pages_[slot / kPerPage].get()) + slot % kPerPage;
    }

    void grow_to(std::size_t slots) {
        for (; size_ < slots; ++size_) {
            if (size_ == pages_.size() * kPerPage) pages_.push_back(allocate_host(kHugePage));
            std::construct_at((*this)[size_]);
        }
    }

private:
    static constexpr std::size_t kPerPage = kHugePage / sizeof(SlotTurn);

    std::vector<Memory> pages_;
    std::size_t size_ = 0;
};

}  // namespace feedscope
