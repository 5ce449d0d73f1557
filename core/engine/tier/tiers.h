#pragma once
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "feedscope/block/cid.h"
#include "feedscope/device/device.h"
#include "feedscope/residency/planner.h"
#include "feedscope/tier/disk_slots.h"
#include "feedscope/tier/shared_budget.h"
#include "feedscope/tier/slab_memory.h"
#include "feedscope/tier/turn_table.h"

namespace feedscope {

// What a slot of the temporary disk cache holds. It belongs to whoever has the slot's turn.
struct SlotContent {
    Cid cid;
    bool verified = false;
};

// A placement, with what a worker needs to act on it.
struct Claim {
    Placement placement;
    std::byte* address = nullptr;  // of a slot in RAM or VRAM
    SlotTurn* turn = nullptr;      // of a slot in RAM or on disk; the kernels' stream orders those in VRAM
    SlotTurn::Ticket ticket = 0;
    SlotContent* content = nullptr;  // of a slot on disk
};

// The tiers that the planner places samples in: their budgets and their bytes. A disk cache is not one
// of them, since it takes every sample; see CachedSource. Apart from disk(), it is for one thread at a time.
class Tiers {
public:
    struct Needs {
        std::int64_t uniform_bytes = 0;   // every sample's size, if they are equal
        std::int64_t prefetch_bytes = 0;  // the batches in flight, which come before the VRAM pool
        std::int64_t host_memory = 0;     // this rank's share
        std::int64_t host_sharers = 1;    // ranks among which the disk is divided
        std::int64_t device_sharers = 1;
        std::optional<std::int64_t> largest_pool;  // whatever the settings allow
        // Of an automatic budget in RAM or on disk, in a loop that may have other loaders.
        std::optional<std::int64_t> wanted_bytes;
        std::int64_t disk_taken = 0;                    // of its budget, by copies of remote data
        std::function<std::int64_t()> host_memory_now;  // as `host_memory`; may be empty
    };

    // `device` must outlive this. Throws ConfigError for a cache folder that it cannot write.
    Tiers(const TierSettings& settings, const Schedule& schedule, Device& device, const Needs& needs);

    const PerTier<std::int64_t>& budgets() const noexcept { return budgets_; }
    // What their percentages were of, also for a tier that is off.
    const PerTier<std::int64_t>& available() const noexcept { return available_; }
    // One for each budget that had to be lowered.
    const std::vector<std::string>& warnings() const noexcept { return warnings_; }
    // Null when that tier is off.
    const DiskStage* disk() const noexcept { return disk_.get(); }
    // The device's own memory, where resident data lives.
    Tier own_tier() const noexcept { return device_.has_own_memory() ? Tier::Vram : Tier::Ram; }
    Planner& planner() noexcept { return planner_; }

    // As Planner::foresee(), for picks that are about to be claimed.
    void foresee(std::span<const PickKey> keys);

    // Throws OutOfDeviceMemory if the pool cannot grow.
    Claim claim(std::int64_t sample, std::int64_t bytes, std::uint64_t epoch, std::int64_t position);

    // Undoes a claim that may not have been acted on. No worker may be running.
    void abandon(const Claim& claim);

    // What the pool holds of the device's memory.
    std::int64_t pool_bytes() const noexcept { return vram_.bytes(); }
    // This rank's share of what is free or the loader's own, less the headroom for the model.
    std::int64_t vram_available(const DeviceMemory& memory) const;

    bool pool_exceeds(std::int64_t budget) const noexcept { return planner_.slab_bytes(Tier::Vram) > budget; }
    // No batch may be in flight if the pool exceeds it.
    void lower_pool_budget(std::int64_t bytes);
    // Nor may one be for this. The pool fills again, and its samples do not count as evicted.
    void empty_pool();
    // The same for every tier.
    void empty_all();

    // An automatic RAM cache stops growing once memory is short. Gives its size if it has just done so.
    std::optional<std::int64_t> stop_growing_if_short();

private:
    PerTier<std::int64_t> resolve_budgets(const TierSettings& settings);
    void free_dropped_slabs();

    Device& device_;
    Needs needs_;
    std::vector<std::string> warnings_;
    SlabMemory vram_;
    SlabMemory ram_{allocate_host};
    std::unique_ptr<DiskStage> disk_;
    std::list<SharedBudget> shares_;
    std::optional<std::int64_t> ram_at_last_check_;  // empty unless it may be stopped from growing
    PerTier<std::int64_t> available_;
    PerTier<std::int64_t> budgets_;
    Planner planner_;
    TurnTable turns_;
    std::unordered_map<std::uint32_t, SlotContent> disk_contents_;
};

}  // namespace feedscope
