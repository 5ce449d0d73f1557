#pragma once
#include <deque>
#include <string>
#include <vector>

#include "feedscope/device/device.h"
#include "feedscope/residency/planner.h"
#include "feedscope/tier/disk_stage.h"
#include "feedscope/tier/slab_memory.h"
#include "feedscope/tier/slot_turn.h"

namespace feedscope {

// A placement, with what a worker needs to act on it.
struct Claim {
    Placement placement;
    std::byte* address = nullptr;  // of a slot in RAM or VRAM
    SlotTurn* turn = nullptr;      // of a slot in RAM or on disk; the side stream orders those in VRAM
    SlotTurn::Ticket ticket = 0;
};

// The three tiers of one loader: their budgets, their planner and their bytes. Apart from disk(), it is
// for one thread at a time.
class Tiers {
public:
    struct Needs {
        std::int64_t uniform_bytes = 0;   // every sample's size, if they are equal
        std::int64_t prefetch_bytes = 0;  // the batches in flight, which come before the VRAM pool
    };

    // `device` must outlive this. Throws ConfigError for a stage folder that it cannot write.
    Tiers(const TierSettings& settings, const Schedule& schedule, Device& device, const Needs& needs);

    const PerTier<std::int64_t>& budgets() const noexcept { return budgets_; }
    // One for each budget that had to be lowered.
    const std::vector<std::string>& warnings() const noexcept { return warnings_; }
    // Null when that tier is off.
    const DiskStage* disk() const noexcept { return disk_.get(); }
    Planner& planner() noexcept { return planner_; }

    Claim claim(std::int64_t sample, std::int64_t bytes, std::uint64_t epoch, std::int64_t position);

    // Undoes a claim that may not have been acted on. No worker may be running.
    void abandon(const Claim& claim);

private:
    PerTier<std::int64_t> resolve_budgets(const TierSettings& settings, const Device& device,
                                          const Needs& needs);

    std::vector<std::string> warnings_;
    std::unique_ptr<DiskStage> disk_;
    PerTier<std::int64_t> budgets_;
    Planner planner_;
    SlabMemory vram_;
    SlabMemory ram_{allocate_host};
    std::deque<SlotTurn> turns_;  // by slot; a deque, because workers hold pointers while it grows
};

}  // namespace feedscope
