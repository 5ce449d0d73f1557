#include "feedscope/audit/audit_tally.h"

#include <algorithm>
#include <utility>

#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/units.h"
#include "feedscope/history/warm_epochs.h"

namespace feedscope {
namespace {

constexpr std::int64_t kOpeningPicks = 32;

std::uint64_t extended(std::uint64_t hash, std::int64_t pick) {
    hash = (hash + static_cast<std::uint64_t>(pick) + 1) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

// Ranks take the sampler's picks in turn.
std::int64_t share_of(const RunInfo& info) {
    if (ignores_other_ranks(info)) return info.samples - info.left_over;
    return divide_up(std::max<std::int64_t>(info.sampler_picks - info.left_over - info.rank, 0),
                     std::max<std::int64_t>(info.world_size, 1));
}

bool is_finished(const EpochPart& part, const RunInfo& info) {
    return part.steps() >= info.steps_per_epoch && (info.steps_per_epoch > 0 || !info.has_own_loop());
}

}  // namespace

bool PickTally::PickSet::insert(std::int64_t pick) {
    if (contains(pick)) return false;
    std::uint64_t& word = words_[pick / 64];
    if (word == 0) used_words_.push_back(static_cast<std::uint32_t>(pick / 64));
    word |= std::uint64_t{1} << pick % 64;
    ++size_;
    return true;
}

void PickTally::PickSet::clear() {
    for (const std::uint32_t word : used_words_) words_[word] = 0;
    used_words_.clear();
    size_ = 0;
}

PickTally::PickTally(std::vector<RunInfo> sessions)
    : sessions_(std::move(sessions)),
      samples_(lacks_indices(sessions_.front()) ? 0 : sessions_.front().samples),
      views_(sessions_.front().augment),
      ever_seen_(samples_ * views_),
      seen_(samples_ * views_),
      last_session_(sessions_.size() > 1 ? samples_ * views_ : 0) {}

void PickTally::begin_epoch(std::int64_t epoch) {
    if (recorded_ > 0) epoch_by_order_.try_emplace(order_hash_, counts_.epoch);
    if (opening_ && !was_peek_) epoch_by_order_.try_emplace(~opening_->hash, counts_.epoch);
    counts_ = {.epoch = epoch};
    recorded_ = 0;
    seen_.clear();
    seen_beyond_ = 0;
    order_hash_ = 0;
    own_orders_.assign(sessions_.size(), {});
    opening_.reset();
}

bool PickTally::has_room_for(const PickTrace& pick) {
    if (pick.sample < 0 || pick.repeat < 0 || pick.repeat >= views_) return false;
    const std::int64_t room = std::ssize(ever_seen_) / views_;
    if (pick.sample < room) return true;
    if (!sessions_.front().is_watched() || pick.sample >= kMostPicks / views_) return false;
    const std::int64_t picks = std::clamp(2 * room, pick.sample + 1, kMostPicks / views_) * views_;
    ever_seen_.resize(picks);
    seen_.make_room(picks);
    if (sessions_.size() > 1) last_session_.resize(picks);
    return true;
}

bool PickTally::add(std::size_t session, std::int64_t step, std::span<const PickTrace> picks) {
    if (lacks_indices(sessions_.front())) {
        recorded_ += std::ssize(picks);
        return true;
    }
    // A script's sampler numbers a sample's uses as repeats, although they are all of one pick.
    const bool numbers_uses = sessions_.front().own_sampler && views_ == 1;
    for (PickTrace trace : picks) {
        if (numbers_uses) trace.repeat = 0;
        if (!has_room_for(trace)) return false;
        const std::int64_t pick = trace.sample * views_ + trace.repeat;
        if (!seen_.insert(pick)) {
            add_repeat({key_of(pick, session), session, step},
                       last_session_.empty() ? 0 : last_session_[pick]);
        } else if (trace.sample >= samples_) {
            ++seen_beyond_;
        }
        if (!last_session_.empty()) last_session_[pick] = static_cast<std::uint16_t>(session);
        counts_.new_picks += ever_seen_[pick] ? 0 : 1;
        ever_seen_[pick] = true;
        order_hash_ = extended(order_hash_, pick);
        own_orders_[session] = {extended(own_orders_[session].hash, pick), own_orders_[session].picks + 1};
        if (++recorded_ == kOpeningPicks) opening_ = {order_hash_, seen_.size()};
    }
    return true;
}

void PickTally::add_repeat(const AuditedPick& again, std::size_t session_before) {
    const bool is_overlap = session_before != again.session;
    ++(is_overlap ? counts_.overlap : counts_.repeated_in_rank);
    if (is_overlap) ++counts_.overlap_by_sessions[{session_before, again.session}];
    std::vector<AuditedPick>& examples = is_overlap ? counts_.overlap_examples : counts_.repeat_examples;
    if (examples.size() < EpochAudit::kMostExamples) examples.push_back(again);
}

PickKey PickTally::key_of(std::int64_t pick, std::size_t session) const {
    return PickKey::from_pick(pick, views_, static_cast<std::uint64_t>(counts_.epoch),
                              sessions_[session].seed);
}

// The most that each reason can excuse.
ExcusedPicks PickTally::allowance(std::span<const EpochPart> parts,
                                  const std::set<std::int64_t>& skipped) const {
    ExcusedPicks most{.unrecorded = -recorded_};
    std::int64_t short_rows = 0;
    std::int64_t shares = 0;
    for (std::size_t session = 0; session < parts.size(); ++session) {
        const RunInfo& info = sessions_[session];
        const EpochPart& part = parts[session];
        const std::int64_t share = share_of(info);
        const std::int64_t reached = is_finished(part, info) ? share : part.steps() * info.batch_size;
        shares += share;
        short_rows += reached - part.picks;
        most.unrecorded += part.picks;
        // A script may have joined the epoch late, and so have had its short last batch.
        most.not_reached += info.has_own_loop() && !is_finished(part, info)
                                ? std::max<std::int64_t>(share - part.picks, 0)
                                : share - reached;
        most.left_over = std::max(most.left_over, info.left_over);
    }
    // As many sessions as there are ranks are the whole job, whatever numbers they were given.
    const RunInfo& smallest = *std::ranges::min_element(sessions_, {}, &RunInfo::world_size);
    if (std::ssize(sessions_) < smallest.world_size)
        most.other_ranks = smallest.sampler_picks - smallest.left_over - shares;
    if (smallest.draws_freely) {
        most.not_sampled = samples_ * views_;
    } else if (smallest.is_watched()) {
        most.not_sampled = samples_ - smallest.sampler_picks;
    }
    for (const std::int64_t sample : skipped) {
        for (std::int64_t repeat = 0; repeat < views_ && sample >= 0 && sample < samples_; ++repeat)
            most.skipped += seen_.contains(sample * views_ + repeat) ? 0 : 1;
    }
    most.skipped = std::min(most.skipped, short_rows);
    return most;
}

void PickTally::excuse_repeats(EpochAudit& epoch) const {
    const RunInfo& info = sessions_.front();
    if (info.draws_freely) {
        epoch.drawn_again = std::exchange(epoch.repeated_in_rank, 0) + std::exchange(epoch.overlap, 0);
        epoch.repeat_examples.clear();
        std::unordered_map<std::uint64_t, std::size_t> session_by_order;
        for (std::size_t session = 0; session < own_orders_.size() && !epoch.twins; ++session) {
            if (own_orders_[session].picks < kOpeningPicks) continue;
            const auto [first, is_new] = session_by_order.try_emplace(own_orders_[session].hash, session);
            if (!is_new) epoch.twins = {first->second, session};
        }
    }
    epoch.padding = std::clamp<std::int64_t>(info.padding, 0, epoch.overlap);
    epoch.overlap -= epoch.padding;
    // Accelerate pads with whole batches, which may go to the rank that had them already.
    if (info.watched.sampler == "BatchSamplerShard") {
        const std::int64_t own =
            std::clamp<std::int64_t>(info.padding - epoch.padding, 0, epoch.repeated_in_rank);
        epoch.repeated_in_rank -= own;
        epoch.padding += own;
    }
    if (epoch.overlap > 0) return;
    if (epoch.padding > 0) epoch.padding_examples = epoch.overlap_examples;
    epoch.overlap_examples.clear();
    epoch.overlap_by_sessions.clear();
}

// A script may look at a few batches before or after it trains on the same ones.
bool PickTally::is_peek(std::span<const EpochPart> parts) const {
    return sessions_.front().has_own_loop() && std::ranges::all_of(parts, [&](const EpochPart& part) {
               return part.steps() < kFewestTellingSteps && !is_finished(part, sessions_.front());
           });
}

EpochAudit PickTally::account(std::span<const EpochPart> parts, const std::set<std::int64_t>& skipped) {
    EpochAudit epoch = counts_;
    epoch.is_whole = true;
    for (std::size_t session = parts.size(); session-- > 0;) {
        const EpochPart& part = parts[session];
        if (part.steps() > 0) epoch.first_step = part.first_step;
        epoch.delivered += part.picks;
        epoch.is_whole &= is_finished(part, sessions_[session]);
    }
    epoch.is_whole &= epoch.delivered == recorded_;
    if (lacks_indices(sessions_.front())) {
        for (const EpochPart& part : parts) epoch.repeated_in_rank += part.duplicates;
        epoch.excused.unrecorded = epoch.delivered - recorded_;
        return epoch;
    }
    excuse_repeats(epoch);
    // A loop that always breaks after the same few batches is compared by all of them.
    was_peek_ = is_peek(parts);
    if (!was_peek_ || parts.front().steps() > 1)
        epoch.same_order = earlier_order(epoch.is_whole || was_peek_);

    epoch.missing = samples_ * views_ - (seen_.size() - seen_beyond_);
    ExcusedPicks& excused = epoch.excused = allowance(parts, skipped);
    for (std::int64_t* count : {&excused.skipped, &excused.left_over, &excused.other_ranks,
                                &excused.not_reached, &excused.not_sampled}) {
        *count = std::clamp<std::int64_t>(*count, 0, epoch.missing);
        epoch.missing -= *count;
    }
    epoch.missing -= std::clamp<std::int64_t>(excused.unrecorded, 0, epoch.missing);
    if (epoch.missing > 0) epoch.absent_examples = absent_examples(skipped);
    return epoch;
}

std::optional<RepeatedOrder> PickTally::earlier_order(bool by_all_picks) const {
    if (!by_all_picks && !opening_) return std::nullopt;
    const auto earlier = epoch_by_order_.find(by_all_picks ? order_hash_ : ~opening_->hash);
    if (earlier == epoch_by_order_.end()) return std::nullopt;
    return RepeatedOrder{earlier->second, by_all_picks ? seen_.size() : opening_->picks};
}

std::vector<PickKey> PickTally::absent_examples(const std::set<std::int64_t>& skipped) const {
    std::vector<PickKey> examples;
    for (const bool seen_earlier : {false, true}) {
        for (std::int64_t pick = 0; pick < samples_ * views_ && examples.size() < EpochAudit::kMostExamples;
             ++pick) {
            if (!seen_.contains(pick) && ever_seen_[pick] == seen_earlier && !skipped.contains(pick / views_))
                examples.push_back(key_of(pick, 0));
        }
    }
    return examples;
}

UnusedSamples PickTally::unused(const std::set<std::int64_t>& skipped) const {
    UnusedSamples unused;
    for (std::int64_t sample = samples_; sample-- > 0;) {
        bool is_used = false;
        for (std::int64_t repeat = 0; repeat < views_ && !is_used; ++repeat)
            is_used = ever_seen_[sample * views_ + repeat];
        if (!is_used && !skipped.contains(sample)) unused = {unused.count + 1, sample};
    }
    return unused;
}

}  // namespace feedscope
