#include "feedscope/tier/tiers.h"

#include <fmt/format.h>

#include "feedscope/base/files.h"
#include "feedscope/base/machine.h"

namespace feedscope {
namespace {

// Left free on a real card, for what the model allocates beyond its first step.
constexpr std::int64_t kVramHeadroom = 512 * kMiB;

std::unique_ptr<DiskStage> open_stage(const TierSettings& settings) {
    if (settings.disk.is_off()) return nullptr;
    return std::make_unique<DiskStage>(settings.disk_dir.empty() ? user_cache_folder() : settings.disk_dir);
}

}  // namespace

Tiers::Tiers(const TierSettings& settings, const Schedule& schedule, Device& device, const Needs& needs)
    : disk_(open_stage(settings)),
      budgets_(resolve_budgets(settings, device, needs)),
      planner_(schedule, {budgets_, settings.policy, needs.uniform_bytes}),
      vram_([&device](std::int64_t bytes) { return device.allocate(bytes); }) {}

PerTier<std::int64_t> Tiers::resolve_budgets(const TierSettings& settings, const Device& device,
                                             const Needs& needs) {
    PerTier<std::int64_t> budgets;
    const auto resolve = [&](Tier tier, const Budget& budget, std::int64_t available) {
        budgets[tier] = budget.resolve(available);
        if (!budget.is_off() && budget.exceeds(available)) {
            warnings_.push_back(fmt::format("tiers.{} is {}, but only {} is available, so that is its budget",
                                            name_of(tier), budget.to_string(), format_bytes(budgets[tier])));
        }
    };
    if (device.has_own_memory()) {
        const std::int64_t headroom = device.info().kind == DeviceKind::Cuda ? kVramHeadroom : 0;
        resolve(Tier::Vram, settings.vram, device.memory().free_bytes - headroom - needs.prefetch_bytes);
    }
    resolve(Tier::Ram, settings.ram, available_memory());
    if (disk_) resolve(Tier::Disk, settings.disk, disk_->free_bytes());
    return budgets;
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
        while (turns_.size() <= slot) turns_.emplace_back();
        claim.turn = &turns_[slot];
        claim.ticket = claim.turn->issue();
    }
    return claim;
}

void Tiers::abandon(const Claim& claim) {
    if (claim.placement.fills()) planner_.mark_unfilled(claim.placement.slot);
    if (claim.turn != nullptr) claim.turn->reset();
}

}  // namespace feedscope
