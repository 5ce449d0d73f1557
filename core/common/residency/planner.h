#pragma once
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "feedscope/base/units.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/residency/eviction_queue.h"
#include "feedscope/residency/tier.h"

namespace feedscope {

// What to do for one pick: read its slot, or read the source and perhaps fill a slot.
struct Placement {
    Tier tier = Tier::Source;  // where the slot is; Source for no slot
    MissReason miss = MissReason::None;
    std::uint32_t slot = 0;   // counted over all tiers
    std::int64_t offset = 0;  // within the tier

    bool is_hit() const noexcept { return miss == MissReason::None; }
    bool fills() const noexcept { return !is_hit() && tier != Tier::Source; }
};

// A stretch of a tier that is allocated as one piece. No slot straddles two.
struct Slab {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
};

// Decides which tier keeps which sample, from indices and sizes alone, so the outcome never depends on
// timing. A sample lives in at most one tier: the first with room. Once all are full, a newcomer may take
// the slot of the resident that the policy values least, in whichever tier that is.
//
// Slots are carved as they are needed and keep their size. Picks are placed in schedule order, by one
// thread at a time.
class Planner {
public:
    static constexpr std::int64_t kSlabBytes = 64 * kMiB;
    // With more, the processor forgets the first ones' pages before they are placed.
    static constexpr std::int64_t kBestForeseen = 64;

    struct Options {
        PerTier<std::int64_t> budgets;
        Policy policy = Policy::NextUse;
        std::int64_t uniform_bytes = 0;  // every sample's size, if they are known to be equal
        std::int64_t slab_bytes = kSlabBytes;
    };

    Planner(Schedule schedule, const Options& options);

    Placement place(std::int64_t sample, std::int64_t bytes, std::uint64_t epoch, std::int64_t position);

    // Fetches the next picks' bookkeeping from memory all at once, before they are placed. Returns the slots
    // that their samples have now and those that they are likely to take, valid until the next call. No
    // placement depends on it.
    std::span<const std::uint32_t> foresee(std::span<const PickKey> keys);

    // Whether its next pick would be a hit, were that to come now.
    bool holds(std::int64_t sample) const noexcept;

    // The fill that was planned for this slot did not happen, so its sample's next pick fills it.
    void mark_unfilled(std::uint32_t slot) { slots_[slot].unfilled = true; }

    // For an open-ended schedule, before each batch is placed. Next uses are not known in its first epoch, so
    // nothing is evicted then.
    void follow_count(std::uint64_t epoch, std::int64_t position);

    // The next pick to be placed is not the one after the last.
    void seek(std::uint64_t epoch, std::int64_t position);

    // Both drop whole slabs, the latest first, and evict the samples in them. An emptied tier fills again.
    void lower_budget(Tier tier, std::int64_t bytes);
    void empty(Tier tier) { drop_slabs(tier, 0); }

    // Padding counts as used.
    const PerTier<std::int64_t>& used_bytes() const noexcept { return used_; }
    const std::vector<Slab>& slabs(Tier tier) const noexcept { return slabs_[tier]; }
    std::int64_t slab_bytes(Tier tier) const noexcept;  // of all its slabs
    // Since the last call.
    PerTier<std::int64_t> take_evictions() noexcept;
    std::vector<Move> take_moves() noexcept;

    // How many samples of one size a budget holds.
    static std::int64_t capacity(std::int64_t budget, std::int64_t bytes,
                                 std::int64_t slab_bytes = kSlabBytes);

private:
    // Twelve bytes, since there may be one for each sample.
    struct [[gnu::packed]] Slot {
        std::int64_t offset : 49;
        std::uint16_t size_class : 12;
        bool unfilled : 1;
        std::uint8_t tier_number : 2;
        std::uint32_t sample;

        // Source once its slab is dropped.
        Tier tier() const noexcept { return static_cast<Tier>(tier_number); }
    };
    struct SizeClass {
        std::int64_t capacity = 0;
        EvictionQueue queue;
    };
    struct Free {
        void operator()(void* memory) const noexcept { std::free(memory); }
    };

    std::size_t likely_slots() const noexcept;
    void track(std::int64_t samples);
    void review_budgets();
    void drop_slabs(Tier tier, std::int64_t kept_bytes);
    std::uint16_t class_for(std::int64_t bytes);
    std::int64_t next_slab_bytes() const;
    std::optional<std::int64_t> carve(Tier tier, std::int64_t bytes);
    std::optional<std::uint32_t> new_slot(std::int64_t bytes, std::uint64_t rank);
    std::optional<std::uint32_t> evict_for(std::int64_t bytes, std::uint64_t rank);
    std::uint64_t rank_after(std::int64_t sample, std::uint64_t epoch, std::int64_t position);
    void set_rank(std::uint32_t slot, std::uint64_t rank);
    Placement placement(std::uint32_t slot, MissReason miss) const;

    Schedule schedule_;
    Options options_;
    std::int64_t largest_budget_ = 0;
    bool awaits_count_ = schedule_.is_open_ended();
    bool evicts_ = false;
    std::uint64_t picks_placed_ = 0;  // the clock of `lru`
    std::uint64_t epoch_ = 0;         // of the next pick
    std::int64_t position_ = 0;

    // Per sample: its slot, or why it has none. From calloc, so untouched pages cost nothing.
    std::unique_ptr<std::uint32_t, Free> whereabouts_;
    std::int64_t tracked_ = 0;  // its length
    std::vector<Slot> slots_;
    std::vector<std::uint32_t> dropped_slots_;  // whose numbers are free
    EvictionQueue::Dates dates_;
    std::vector<SizeClass> classes_;
    std::map<std::int64_t, std::uint16_t> class_by_capacity_;
    PerTier<std::vector<Slab>> slabs_;
    PerTier<std::int64_t> used_;
    PerTier<std::int64_t> evictions_;
    std::vector<Move> moves_;
    std::vector<std::uint32_t> foreseen_;
    // Of the foreseen picks that are still to be placed, the last first.
    struct ForeseenUse {
        std::int64_t sample;
        std::uint64_t epoch;
        Schedule::Time next;
    };
    std::vector<ForeseenUse> foreseen_uses_;
    std::uint16_t evicting_class_ = 0;  // that of the last victim
    std::size_t recent_evictions_ = 0;  // since foresee()
};

}  // namespace feedscope
