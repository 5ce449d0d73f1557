#include "feedscope/residency/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <new>
#include <utility>

#include "feedscope/base/error.h"
#include "feedscope/base/huge_pages.h"

namespace feedscope {
namespace {

static_assert(Schedule::kBeyondHorizon == EvictionQueue::kHighestRank);

// A sample's whereabouts are kFirstSlot plus its slot, or else its next miss's reason counted from FirstUse.
constexpr std::uint32_t kFirstSlot = 8;
constexpr std::int64_t kMostSamples = std::numeric_limits<std::uint32_t>::max() - kFirstSlot;

constexpr std::uint32_t absent_for(MissReason reason) {
    return static_cast<std::uint32_t>(reason) - static_cast<std::uint32_t>(MissReason::FirstUse);
}
constexpr MissReason reason_of(std::uint32_t whereabouts) {
    return static_cast<MissReason>(whereabouts + static_cast<std::uint32_t>(MissReason::FirstUse));
}

// The first sizes to be seen get classes that fit exactly, so data of a few sizes wastes nothing.
// Later ones are rounded up to a part of an octave, which bounds the number of classes.
constexpr std::size_t kExactClasses = 8;
// Padding is at most one part in this many within a slot, and as much again at the end of a slab.
constexpr std::int64_t kParts = 16;

std::int64_t aligned(std::int64_t bytes) {
    return round_up(std::max<std::int64_t>(bytes, 1), 8);
}

}  // namespace

std::int64_t Planner::capacity(std::int64_t budget, std::int64_t bytes, std::int64_t slab_bytes) {
    bytes = aligned(bytes);
    if (bytes * kParts > slab_bytes) return budget / bytes;
    return budget / slab_bytes * (slab_bytes / bytes) + budget % slab_bytes / bytes;
}

Planner::Planner(Schedule schedule, const Options& options)
    : schedule_(std::move(schedule)), options_(options) {
    review_budgets();
    if (largest_budget_ == 0) return;
    track(schedule_.samples_so_far());
    reserve_in_huge_pages(slots_, likely_slots());
    if (evicts_) reserve_in_huge_pages(dates_, likely_slots());
}

void Planner::track(std::int64_t samples) {
    if (samples <= tracked_) return;
    if (samples > kMostSamples) {
        throw ConfigError(
            fmt::format("the tiers can track {} samples, and the dataset has {}; switch them off",
                        kMostSamples, samples));
    }
    samples = std::clamp(2 * tracked_, samples, kMostSamples);
    std::unique_ptr<std::uint32_t, Free> longer(
        static_cast<std::uint32_t*>(std::calloc(samples, sizeof(std::uint32_t))));
    if (!longer) throw std::bad_alloc();
    // The first batches touch every huge page, which for a vast dataset would delay them.
    constexpr std::int64_t kMostInHugePages = 1 << 25;
    if (samples <= kMostInHugePages) prefer_huge_pages(longer.get(), samples * sizeof(std::uint32_t));
    std::copy_n(whereabouts_.get(), std::exchange(tracked_, samples), longer.get());
    whereabouts_ = std::move(longer);
}

void Planner::follow_count(std::uint64_t epoch, std::int64_t position) {
    if (!awaits_count_ || largest_budget_ == 0) return;
    track(schedule_.samples_so_far());
    if (epoch == 0) return;
    awaits_count_ = false;
    epoch_ = epoch;
    position_ = position;
    review_budgets();
}

// Reserving for them costs nothing until it is used, whereas a vector that grows needs twice its size.
std::size_t Planner::likely_slots() const noexcept {
    constexpr std::int64_t kMostReserved = 1 << 26;
    if (options_.uniform_bytes == 0) return 0;
    return std::min({options_.budgets.sum() / aligned(options_.uniform_bytes), schedule_.likely_samples(),
                     kMostReserved});
}

// Each pass asks for one link of every chain, without a branch, so that the waits for memory overlap.
std::span<const std::uint32_t> Planner::foresee(std::span<const PickKey> keys) {
    if (!whereabouts_) return {};
    foreseen_.resize(keys.size());
    for (const PickKey& key : keys) __builtin_prefetch(whereabouts_.get() + key.sample);
    foreseen_uses_.clear();
    if (evicts_ && options_.policy == Policy::NextUse) {
        const std::vector<Schedule::Time> uses = schedule_.uses_after(keys);
        for (std::size_t i = uses.size(); i-- > 0;)
            foreseen_uses_.push_back({keys[i].sample, keys[i].epoch, uses[i]});
        // Bookkeeping matters only for tiny samples, which are mostly of one size.
        if (classes_.size() == 1) {
            for (const Schedule::Time use : uses) classes_.front().queue.foresee_rank(use);
        }
    }
    std::size_t residents = 0;
    for (const PickKey& key : keys) {
        const std::uint32_t whereabouts = whereabouts_.get()[key.sample];
        foreseen_[residents] = whereabouts - kFirstSlot;
        residents += whereabouts >= kFirstSlot ? 1 : 0;
    }
    foreseen_.resize(residents);
    // These will evict about as many as the last ones did.
    if (const std::size_t victims = std::min(std::exchange(recent_evictions_, 0), keys.size()); victims > 0)
        classes_[evicting_class_].queue.foresee_tops(victims + victims / 8, foreseen_);
    for (const std::uint32_t slot : foreseen_) __builtin_prefetch(&slots_[slot]);
    if (evicts_) {
        for (const std::uint32_t slot : foreseen_) __builtin_prefetch(&dates_[slot], 1);
        for (const std::uint32_t slot : std::span(foreseen_).subspan(residents))
            __builtin_prefetch(whereabouts_.get() + slots_[slot].sample, 1);
    }
    return foreseen_;
}

bool Planner::holds(std::int64_t sample) const noexcept {
    return sample < tracked_ && whereabouts_.get()[sample] >= kFirstSlot &&
           !slots_[whereabouts_.get()[sample] - kFirstSlot].unfilled;
}

void Planner::review_budgets() {
    std::int64_t room = 0;
    largest_budget_ = 0;
    for (const Tier tier : kKeepingTiers) {
        largest_budget_ = std::max(largest_budget_, options_.budgets[tier]);
        if (options_.uniform_bytes > 0)
            room += capacity(options_.budgets[tier], options_.uniform_bytes, options_.slab_bytes);
    }
    // Ranking is most of the planner's work, and is pointless when everything fits.
    if (evicts_ || awaits_count_ || options_.policy == Policy::Fill || room >= schedule_.samples()) return;
    evicts_ = true;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        if (slots_[slot].tier() != Tier::Source)
            classes_[slots_[slot].size_class].queue.push({EvictionQueue::kHighestRank, slot}, dates_);
    }
    seek(epoch_, position_);
}

void Planner::lower_budget(Tier tier, std::int64_t bytes) {
    options_.budgets[tier] = std::min(options_.budgets[tier], bytes);
    drop_slabs(tier, bytes);
    review_budgets();
}

void Planner::drop_slabs(Tier tier, std::int64_t kept_bytes) {
    if (slab_bytes(tier) <= kept_bytes) return;
    while (slab_bytes(tier) > kept_bytes) slabs_[tier].pop_back();
    used_[tier] = std::min(used_[tier], slab_bytes(tier));
    for (std::uint32_t number = 0; number < slots_.size(); ++number) {
        Slot& slot = slots_[number];
        if (slot.tier() != tier || slot.offset < used_[tier]) continue;
        whereabouts_.get()[slot.sample] = absent_for(MissReason::Evicted);
        ++evictions_[tier];
        moves_.push_back({slot.sample, Tier::Source});
        if (evicts_) classes_[slot.size_class].queue.erase(number, dates_);
        slot.tier_number = static_cast<std::uint8_t>(Tier::Source);
        dropped_slots_.push_back(number);
    }
    for (SizeClass& size_class : classes_) size_class.queue.sweep(dates_);
}

std::int64_t Planner::slab_bytes(Tier tier) const noexcept {
    return slabs_[tier].empty() ? 0 : slabs_[tier].back().offset + slabs_[tier].back().bytes;
}

Placement Planner::place(std::int64_t sample, std::int64_t bytes, std::uint64_t epoch,
                         std::int64_t position) {
    if (largest_budget_ == 0) return {.miss = MissReason::TierOff};
    const std::uint64_t rank = evicts_ ? rank_after(sample, epoch, position) : 0;
    epoch_ = epoch;
    position_ = position + 1;
    std::uint32_t& whereabouts = whereabouts_.get()[sample];
    if (whereabouts >= kFirstSlot) {
        const std::uint32_t slot = whereabouts - kFirstSlot;
        if (evicts_) set_rank(slot, rank);
        if (!slots_[slot].unfilled) return placement(slot, MissReason::None);
        slots_[slot].unfilled = false;
        return placement(slot, MissReason::FirstUse);
    }

    const MissReason miss = reason_of(whereabouts);
    bytes = aligned(bytes);
    std::optional<std::uint32_t> slot = new_slot(bytes, rank);
    if (!slot && evicts_) slot = evict_for(bytes, rank);
    if (!slot) {
        whereabouts = absent_for(bytes > largest_budget_ ? MissReason::TooLarge : MissReason::NoRoom);
        return {.miss = miss};
    }
    slots_[*slot].sample = static_cast<std::uint32_t>(sample);
    slots_[*slot].unfilled = false;
    whereabouts = kFirstSlot + *slot;
    moves_.push_back({sample, slots_[*slot].tier()});
    return placement(*slot, miss);
}

void Planner::seek(std::uint64_t epoch, std::int64_t position) {
    epoch_ = epoch;
    position_ = position;
    if (!evicts_ || options_.policy != Policy::NextUse) return;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        if (slots_[slot].tier() != Tier::Source)
            set_rank(slot, schedule_.next_use(slots_[slot].sample, epoch, position));
    }
}

PerTier<std::int64_t> Planner::take_evictions() noexcept {
    return std::exchange(evictions_, {});
}

std::vector<Move> Planner::take_moves() noexcept {
    return std::exchange(moves_, {});
}

std::uint16_t Planner::class_for(std::int64_t bytes) {
    const auto fitting = class_by_capacity_.lower_bound(bytes);
    if (fitting != class_by_capacity_.end() && fitting->first <= bytes + bytes / kParts)
        return fitting->second;
    const auto octave = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
    const std::int64_t capacity =
        classes_.size() < kExactClasses ? bytes : round_up(bytes, aligned(octave / kParts));
    classes_.push_back({capacity, EvictionQueue(schedule_.likely_picks())});
    return class_by_capacity_[capacity] = static_cast<std::uint16_t>(classes_.size() - 1);
}

std::int64_t Planner::next_slab_bytes() const {
    const std::int64_t largest = class_by_capacity_.rbegin()->first;
    if (largest * kParts <= options_.slab_bytes) return options_.slab_bytes;
    return largest *
           (options_.uniform_bytes > 0 ? std::max<std::int64_t>(options_.slab_bytes / largest, 1) : kParts);
}

// These three are inlined because an optional that is returned through memory is read only once every store
// before it has landed, however far away.
[[gnu::always_inline]] inline std::optional<std::int64_t> Planner::carve(Tier tier, std::int64_t bytes) {
    const std::int64_t end = slab_bytes(tier);
    if (used_[tier] + bytes > end) {
        const std::int64_t left = options_.budgets[tier] - end;
        if (bytes > left) return std::nullopt;
        slabs_[tier].push_back({end, std::min(next_slab_bytes(), left)});
        used_[tier] = end;
    }
    return std::exchange(used_[tier], used_[tier] + bytes);
}

[[gnu::always_inline]] inline std::optional<std::uint32_t> Planner::new_slot(std::int64_t bytes,
                                                                             std::uint64_t rank) {
    const std::uint16_t size_class = class_for(bytes);
    for (const Tier tier : kKeepingTiers) {
        const std::optional<std::int64_t> offset = carve(tier, classes_[size_class].capacity);
        if (!offset) continue;
        auto slot = static_cast<std::uint32_t>(slots_.size());
        if (dropped_slots_.empty()) {
            slots_.emplace_back();
        } else {
            slot = dropped_slots_.back();
            dropped_slots_.pop_back();
        }
        slots_[slot] = {*offset, size_class, false, static_cast<std::uint8_t>(tier), 0};
        if (evicts_) classes_[size_class].queue.push({rank, slot}, dates_);
        return slot;
    }
    return std::nullopt;
}

[[gnu::always_inline]] inline std::optional<std::uint32_t> Planner::evict_for(std::int64_t bytes,
                                                                              std::uint64_t rank) {
    // A sample may take a slot that is a little larger than its own class.
    EvictionQueue::Entry victim{rank, 0};
    for (auto at = class_by_capacity_.lower_bound(bytes);
         at != class_by_capacity_.end() && at->first <= bytes + 2 * bytes / kParts; ++at) {
        EvictionQueue& queue = classes_[at->second].queue;
        if (queue.empty()) continue;
        if (const EvictionQueue::Entry top = queue.top(dates_); top.rank > victim.rank) victim = top;
    }
    if (victim.rank == rank) return std::nullopt;

    const Slot& slot = slots_[victim.slot];
    set_rank(victim.slot, rank);
    evicting_class_ = slot.size_class;
    ++recent_evictions_;
    whereabouts_.get()[slot.sample] = absent_for(MissReason::Evicted);
    ++evictions_[slot.tier()];
    moves_.push_back({slot.sample, Tier::Source});
    return victim.slot;
}

std::uint64_t Planner::rank_after(std::int64_t sample, std::uint64_t epoch, std::int64_t position) {
    if (options_.policy == Policy::Lru) return EvictionQueue::kHighestRank / 2 - ++picks_placed_;
    while (!foreseen_uses_.empty()) {
        const ForeseenUse use = foreseen_uses_.back();
        foreseen_uses_.pop_back();
        if (use.sample != sample) continue;
        // A sample that is loaded ahead of the schedule has its place in this epoch still to come.
        if (use.epoch == epoch && position == position_) return use.next;
        break;
    }
    return schedule_.next_use(sample, epoch, position + 1);
}

void Planner::set_rank(std::uint32_t slot, std::uint64_t rank) {
    classes_[slots_[slot].size_class].queue.update({rank, slot}, dates_);
}

Placement Planner::placement(std::uint32_t slot, MissReason miss) const {
    return {slots_[slot].tier(), miss, slot, slots_[slot].offset};
}

}  // namespace feedscope
