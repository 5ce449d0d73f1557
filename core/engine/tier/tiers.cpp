#include "feedscope/tier/tiers.h"

#include <algorithm>
#include <utility>

#include "feedscope/base/files.h"
#include "feedscope/tier/budgets.h"

namespace feedscope {
namespace {

// Left free for what the model allocates beyond its first step. A device under 2 GiB leaves a quarter.
constexpr std::int64_t kVramHeadroom = 512 * kMiB;

std::filesystem::path cache_folder(const TierSettings& settings) {
    return settings.disk_dir.empty() ? user_cache_folder() : settings.disk_dir;
}

std::unique_ptr<DiskStage> open_cache(const TierSettings& settings) {
    if (settings.disk.is_off()) return nullptr;
    return std::make_unique<DiskStage>(cache_folder(settings));
}

}  // namespace

Tiers::Tiers(const TierSettings& settings, const Schedule& schedule, Device& device, const Needs& needs)
    : device_(device),
      needs_(needs),
      vram_([&device](std::int64_t bytes) { return device.allocate(bytes, Stream::Kernels); }),
      disk_(open_cache(settings)),
      budgets_(resolve_budgets(settings)),
      planner_(schedule, {budgets_, settings.policy, needs.uniform_bytes}) {}

PerTier<std::int64_t> Tiers::resolve_budgets(const TierSettings& settings) {
    PerTier<std::int64_t> budgets;
    const auto resolve = [&](Tier tier, const Budget& budget, std::int64_t available) {
        available_[tier] = std::max<std::int64_t>(available, 0);
        budgets[tier] = resolve_budget(tier, budget, available, warnings_);
        if (tier != Tier::Vram && budget.is_automatic())
            budgets[tier] = shares_.emplace_back(tier, budgets[tier], needs_.wanted_bytes).bytes();
    };
    if (device_.has_own_memory())
        resolve(Tier::Vram, settings.vram, vram_available(device_.memory()) - needs_.prefetch_bytes);
    if (needs_.largest_pool) budgets[Tier::Vram] = std::min(budgets[Tier::Vram], *needs_.largest_pool);
    resolve(Tier::Ram, settings.ram, needs_.host_memory);
    resolve(Tier::Disk, settings.disk, free_bytes_at(cache_folder(settings)) / needs_.host_sharers);
    budgets[Tier::Disk] = std::max<std::int64_t>(budgets[Tier::Disk] - needs_.disk_taken, 0);
    if (settings.ram.is_automatic() && needs_.host_memory_now) ram_at_last_check_ = 0;
    return budgets;
}

std::optional<std::int64_t> Tiers::stop_growing_if_short() {
    constexpr std::int64_t kLeftFreePercent = 20;
    const std::int64_t bytes = planner_.slab_bytes(Tier::Ram);
    if (!ram_at_last_check_ || std::exchange(*ram_at_last_check_, bytes) == bytes ||
        bytes >= budgets_[Tier::Ram] ||
        needs_.host_memory_now() >= needs_.host_memory / 100 * kLeftFreePercent)
        return std::nullopt;
    ram_at_last_check_.reset();
    planner_.lower_budget(Tier::Ram, bytes);
    return bytes;
}

std::int64_t Tiers::vram_available(const DeviceMemory& memory) const {
    return memory.free_bytes / needs_.device_sharers + memory.own_bytes -
           std::min(kVramHeadroom, memory.total_bytes / 4);
}

void Tiers::lower_pool_budget(std::int64_t bytes) {
    budgets_[Tier::Vram] = std::min(budgets_[Tier::Vram], bytes);
    planner_.lower_budget(Tier::Vram, bytes);
    free_dropped_slabs();
}

void Tiers::empty_pool() {
    planner_.empty(Tier::Vram);
    planner_.take_evictions();
    free_dropped_slabs();
}

void Tiers::empty_all() {
    planner_.empty(Tier::Ram);
    planner_.empty(Tier::Disk);
    ram_.keep_only({});
    empty_pool();
}

void Tiers::free_dropped_slabs() {
    if (vram_.keep_only(planner_.slabs(Tier::Vram))) device_.trim();
}

void Tiers::foresee(std::span<const PickKey> keys) {
    for (const std::uint32_t slot : planner_.foresee(keys)) {
        if (slot < turns_.size()) __builtin_prefetch(turns_[slot], 1);
    }
}

Claim Tiers::claim(std::int64_t sample, std::int64_t bytes, std::uint64_t epoch, std::int64_t position) {
    Claim claim{planner_.place(sample, bytes, epoch, position)};
    const auto [tier, miss, slot, offset] = claim.placement;
    if (tier == Tier::Vram || tier == Tier::Ram) {
        try {
            claim.address = (tier == Tier::Vram ? vram_ : ram_).address(planner_.slabs(tier), offset);
        } catch (...) {
            abandon(claim);
            throw;
        }
    }
    if (tier == Tier::Ram || tier == Tier::Disk) {
        turns_.grow_to(slot + std::size_t{1});
        claim.turn = turns_[slot];
        claim.ticket = claim.turn->issue();
    }
    if (tier == Tier::Disk) claim.content = &disk_contents_[slot];
    return claim;
}

void Tiers::abandon(const Claim& claim) {
    if (claim.placement.fills()) planner_.mark_unfilled(claim.placement.slot);
    if (claim.turn != nullptr) claim.turn->reset();
}

}  // namespace feedscope
