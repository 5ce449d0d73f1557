#pragma once
#include <set>
#include <span>
#include <unordered_map>

#include "feedscope/audit/audit_record.h"

namespace feedscope {

// The steps that one session has taken in an epoch, and the picks that they delivered.
struct EpochPart {
    std::int64_t first_step = 0;
    std::int64_t end_step = 0;
    std::int64_t picks = 0;
    std::int64_t duplicates = 0;  // as in its EpochRecord

    std::int64_t steps() const { return end_step - first_step; }
};

struct UnusedSamples {
    std::int64_t count = 0;
    std::int64_t first = 0;
};

// Counts delivered keys, an epoch at a time. It takes two bits for each pick of the dataset, and two bytes
// more if there are several sessions.
class PickTally {
public:
    static constexpr std::int64_t kMostPicks = 1'000'000'000;

    // The sessions are of one dataset, of at most kMostPicks.
    explicit PickTally(std::vector<RunInfo> sessions);

    void begin_epoch(std::int64_t epoch);
    // All of a session's steps in the epoch come before the next session's. False, with the tally spoilt, if
    // the dataset has no such pick. A watched one may have any below kMostPicks, whatever its length.
    bool add(std::size_t session, std::int64_t step, std::span<const PickTrace> picks);
    // The epoch so far, once the steps of `parts`, one for each session, have all been added.
    EpochAudit account(std::span<const EpochPart> parts, const std::set<std::int64_t>& skipped);

    // Those that no epoch has delivered or skipped.
    UnusedSamples unused(const std::set<std::int64_t>& skipped) const;

private:
    // Clearing it costs no more than filling it did, so short epochs of a large dataset stay cheap.
    class PickSet {
    public:
        explicit PickSet(std::int64_t picks) : words_(picks / 64 + 1) {}

        bool contains(std::int64_t pick) const { return (words_[pick / 64] >> pick % 64 & 1) != 0; }
        bool insert(std::int64_t pick);  // false if it was there
        void clear();
        void make_room(std::int64_t picks) { words_.resize(picks / 64 + 1); }
        std::int64_t size() const { return size_; }

    private:
        std::vector<std::uint64_t> words_;
        std::vector<std::uint32_t> used_words_;
        std::int64_t size_ = 0;
    };

    struct Order {
        std::uint64_t hash = 0;
        std::int64_t picks = 0;  // different ones
    };

    bool has_room_for(const PickTrace& pick);
    void excuse_repeats(EpochAudit& epoch) const;
    bool is_peek(std::span<const EpochPart> parts) const;
    void add_repeat(const AuditedPick& again, std::size_t session_before);
    ExcusedPicks allowance(std::span<const EpochPart> parts, const std::set<std::int64_t>& skipped) const;
    std::vector<PickKey> absent_examples(const std::set<std::int64_t>& skipped) const;
    std::optional<RepeatedOrder> earlier_order(bool by_all_picks) const;
    PickKey key_of(std::int64_t pick, std::size_t session) const;

    std::vector<RunInfo> sessions_;
    std::int64_t samples_;
    std::int64_t views_;
    std::vector<bool> ever_seen_;
    std::unordered_map<std::uint64_t, std::int64_t> epoch_by_order_;

    // Of the epoch in hand.
    EpochAudit counts_;
    std::int64_t recorded_ = 0;
    PickSet seen_;
    std::vector<std::uint16_t> last_session_;  // of each seen pick; empty for a single session
    std::int64_t seen_beyond_ = 0;             // of those, the picks past a watched dataset's length
    std::uint64_t order_hash_ = 0;
    std::vector<Order> own_orders_;  // of each session; these count all its picks
    std::optional<Order> opening_;   // its first few picks, by which an epoch that is not whole is compared
    bool was_peek_ = false;          // when it was last accounted for
};

}  // namespace feedscope
