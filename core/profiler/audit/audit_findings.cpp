#include "feedscope/audit/audit_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "feedscope/audit/audit_ranks.h"
#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Level = AuditFinding::Level;

// A repeated order is put down to chance while that is likelier than this.
constexpr double kLeastChance = 1e-6;
constexpr std::size_t kMostNamed = 3;

// One count over all epochs.
struct Total {
    std::int64_t picks = 0;
    std::int64_t epochs = 0;  // that have any
    const EpochAudit* first = nullptr;

    // "12 picks in epoch 3", "36 picks in 3 epochs"
    std::string to_string() const {
        return fmt::format(
            "{} in {}", format_counted(picks, "pick"),
            epochs == 1 ? fmt::format("epoch {}", first->epoch) : format_counted(epochs, "epoch"));
    }
};

template <class Count>
Total total_of(const Audit& audit, Count count_of) {
    Total total;
    for (const EpochAudit& epoch : audit.epochs) {
        const std::int64_t count = std::invoke(count_of, epoch);
        if (count <= 0) continue;
        total.picks += count;
        if (total.epochs++ == 0) total.first = &epoch;
    }
    return total;
}

Total excused(const Audit& audit, std::int64_t ExcusedPicks::*reason) {
    return total_of(audit, [&](const EpochAudit& epoch) { return epoch.excused.*reason; });
}

bool is_live(const Audit& audit) {
    return std::ranges::any_of(audit.sessions,
                               [](const AuditedSession& each) { return each.state.is_live(); });
}

std::string_view cause_of_left_over(const RunInfo& info) {
    if (info.is_watched()) return "drop_last";
    return info.drop_last && info.left_over < info.batch_size * info.world_size ? "drop_last" : "run.steps";
}

std::string first_few(std::vector<std::string> items, std::string_view separator) {
    if (items.size() > kMostNamed) {
        items.resize(kMostNamed + 1);
        items.back() = "…";
    }
    return fmt::to_string(fmt::join(items, separator));
}

// Empty, or a sentence after a space.
std::string excuses(const Audit& audit) {
    std::vector<std::string> parts;
    const auto add = [&](std::int64_t ExcusedPicks::*reason, std::string_view words) {
        if (const std::int64_t picks = excused(audit, reason).picks; picks > 0)
            parts.push_back(fmt::format("{} {}", format_count(picks), words));
    };
    const RunInfo& info = audit.sessions[0].info;
    add(&ExcusedPicks::left_over, fmt::format("left out by {}", cause_of_left_over(info)));
    add(&ExcusedPicks::not_sampled, "not drawn by the " + info.watched.sampler);
    add(&ExcusedPicks::skipped, "skipped as unreadable");
    add(&ExcusedPicks::other_ranks, "for other ranks");
    add(&ExcusedPicks::not_reached, info.has_own_loop() ? "not reached by the loop"
                                    : is_live(audit)    ? "still to come"
                                                        : "not reached before the run ended");
    return parts.empty() ? "" : fmt::format(" Excused: {}.", fmt::join(parts, ", "));
}

std::string sampler_advice(const RunInfo& info) {
    const std::int64_t picks = info.samples * info.augment;
    if (info.is_watched()) return watched_advice_on_picks(info);
    if (!info.own_sampler)
        return "No setting explains this, so the loader is at fault, or the session is damaged.";
    if (info.sampler_picks != picks) {
        return fmt::format(
            "The program's sampler has a size() of {}, but the data has {}, which is samples × augment. "
            "Unless that is meant, make them agree.",
            format_count(info.sampler_picks), format_counted(picks, "pick"));
    }
    return "The program's sampler gives some picks at more than one position, and so others at none. Unless "
           "it is meant to draw with replacement, make pick_at() a permutation that is the same on every "
           "rank.";
}

std::string advice_on_picks(const Audit& audit) {
    if (std::string mistake = rank_mistake(audit.sessions); !mistake.empty()) return mistake;
    const RunInfo& info = audit.sessions[0].info;
    return info.is_watched() && info.world_size > 1 ? watched_advice_on_ranks(info) : sampler_advice(info);
}

AuditFinding missing(const Audit& audit) {
    const Total total = total_of(audit, &EpochAudit::missing);
    if (total.picks == 0) {
        const RunInfo& info = audit.sessions[0].info;
        const bool is_sure =
            excused(audit, &ExcusedPicks::unrecorded).picks == 0 && !info.draws_freely && info.samples > 0;
        return {.level = is_sure || !info.is_watched() ? Level::Passed : Level::Remark,
                .check = "missing",
                .title = is_sure ? "No pick is missing" : "No pick is known to be missing",
                .detail = fmt::format("Counted {}.{}", total_of(audit, &EpochAudit::delivered).to_string(),
                                      excuses(audit)),
                .is_open = !is_sure};
    }
    const std::vector<PickKey>& absent = total.first->absent_examples;
    std::vector<std::string> keys;
    keys.reserve(absent.size());
    for (const PickKey& key : absent) keys.push_back(key.to_string());
    return {Level::Fault,
            "missing",
            "Missing: " + total.to_string(),
            (keys.empty() ? "Their samples were skipped in other epochs."
                          : fmt::format("Not delivered: {}{}", first_few(keys, ", "),
                                        keys.size() > kMostNamed ? "" : ".")) +
                excuses(audit),
            advice_on_picks(audit),
            keys.empty() ? Selection::of_step(total.first->first_step) : Selection::of_pick(absent[0])};
}

AuditFinding repeated(const Audit& audit) {
    const Total total = total_of(audit, &EpochAudit::repeated_in_rank);
    const bool has_ranks = audit.sessions.size() > 1;
    if (const Total again = total_of(audit, &EpochAudit::drawn_again); again.picks > 0) {
        return {Level::Remark,
                "repeated",
                "Drawn again: " + again.to_string(),
                fmt::format("The {} is taken to draw freely, so that is no fault.",
                            audit.sessions[0].info.watched.sampler),
                "",
                {},
                true};
    }
    if (total.picks == 0) {
        return {Level::Passed, "repeated",
                has_ranks ? "No rank got a pick twice in an epoch" : "No pick came twice in an epoch",
                "Looked at every recorded key."};
    }
    const AuditedPick& first = total.first->repeat_examples[0];
    return {Level::Fault,
            "repeated",
            fmt::format("Repeated{}: {}", has_ranks ? " within a rank" : "", total.to_string()),
            fmt::format("The first is {}, which came again at step {}{}.", first.key.to_string(),
                        format_count(first.step),
                        has_ranks ? " of " + rank_name(audit.sessions, first.session) : ""),
            sampler_advice(audit.sessions[first.session].info),
            Selection::of_pick(first.key, first.step)};
}

AuditFinding overlap(const Audit& audit, const Total& total) {
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> shared;
    for (const EpochAudit& epoch : audit.epochs) {
        for (const auto& [sessions, picks] : epoch.overlap_by_sessions) shared[sessions] += picks;
    }
    std::vector<std::string> pairs;
    for (const auto& [sessions, picks] : shared) {
        pairs.push_back(fmt::format("{} and {} share {}", rank_name(audit.sessions, sessions.first),
                                    rank_name(audit.sessions, sessions.second), format_count(picks)));
        if (pairs.size() > kMostNamed) break;
    }
    const AuditedPick& first = total.first->overlap_examples[0];
    const RunInfo& info = audit.sessions[0].info;
    const bool reads_all = ignores_other_ranks(info);
    // A Subset is the usual way to shard by hand, and without identities its indices are its own.
    const bool may_be_shards = info.watched.dataset == "Subset" && info.watched.named_by.empty();
    Level level = reads_all && may_be_shards ? Level::Warning : Level::Fault;
    if (reads_all && info.role == "validation") level = Level::Remark;
    return {level,
            "ranks",
            reads_all ? fmt::format(
                            "Every rank reads the whole dataset, without a DistributedSampler: {} came again",
                            total.to_string())
                      : "Ranks overlap: " + total.to_string(),
            fmt::format("The first is {}; {}.", first.key.to_string(), first_few(pairs, "; ")),
            advice_on_picks(audit),
            Selection::of_pick(first.key, first.step)};
}

AuditFinding freely_drawing_ranks(const Audit& audit) {
    const Total total = total_of(audit, [](const EpochAudit& epoch) { return epoch.twins ? 1 : 0; });
    const RunInfo& info = audit.sessions[0].info;
    if (total.first == nullptr || !total.first->twins) {
        return open_check("ranks", "The ranks draw freely",
                          "They may share picks, and no two drew the very same ones.");
    }
    const auto [first, second] = *total.first->twins;
    return {Level::Fault,
            "ranks",
            "Two ranks draw the very same picks",
            fmt::format("In epoch {}, {} had those of {}, in the same order.", total.first->epoch,
                        rank_name(audit.sessions, second), rank_name(audit.sessions, first)),
            watched_advice_on_ranks(info),
            Selection::of_step(total.first->first_step)};
}

AuditFinding separate_ranks(const Audit& audit, std::int64_t ranks) {
    const Total padding = total_of(audit, &EpochAudit::padding);
    if (padding.picks == 0)
        return {Level::Passed, "ranks", "No two ranks share a pick",
                fmt::format("Compared all {} ranks.", ranks)};
    std::vector<std::string> keys;
    keys.reserve(padding.first->padding_examples.size());
    for (const AuditedPick& pick : padding.first->padding_examples) keys.push_back(pick.key.to_string());
    return {Level::Passed, "ranks", "No two ranks share a pick, but for padding",
            fmt::format("Compared all {} ranks. To even them out, {} repeats {} ({}). Each counts "
                        "once here, but twice in a metric that is summed over the ranks.",
                        ranks, audit.sessions[0].info.watched.sampler, padding.to_string(),
                        first_few(keys, ", "))};
}

std::optional<AuditFinding> ranks(const Audit& audit) {
    const RunInfo& info = audit.sessions[0].info;
    if (const Total total = total_of(audit, &EpochAudit::overlap); total.picks > 0)
        return overlap(audit, total);
    if (std::string mistake = rank_mistake(audit.sessions); !mistake.empty()) {
        return {{Level::Warning, "ranks", "The ranks' settings disagree", "They have shared no pick so far.",
                 std::move(mistake)}};
    }
    const std::int64_t given = std::ssize(audit.sessions);
    const std::int64_t all = ranks_in_job(audit.sessions);
    if (given == 1 && ignores_other_ranks(info) && info.role != "validation") {
        return {{Level::Warning, "ranks", "This rank reads its whole dataset, without a DistributedSampler",
                 fmt::format(
                     "It is one of {}. Unless each has data of its own, they all get the same samples.", all),
                 watched_advice_on_ranks(info)}};
    }
    if (given > 1 && info.draws_freely) return freely_drawing_ranks(audit);
    if (given < all) {
        return {{Level::Remark,
                 "ranks",
                 fmt::format("Only {} of {} ranks audited", given, all),
                 "What the others delivered is not known.",
                 "To check the whole job, give every rank's session to feedscope audit.",
                 {},
                 true}};
    }
    if (all == 1) return std::nullopt;
    return separate_ranks(audit, all);
}

// Bounds the chance that fair shuffles of `picks` repeat an order this often: any `repeats` of the epochs may
// be those that fall on one of the other epochs' orders.
bool may_be_chance(const Audit& audit, std::int64_t repeats, std::int64_t picks) {
    constexpr std::int64_t kEnoughToCompare = 32;
    std::int64_t compared = kEnoughToCompare;
    for (const EpochAudit& epoch : audit.epochs) {
        if (epoch.same_order) compared = std::min(compared, epoch.same_order->picks);
    }
    double log_orders = 0;
    for (std::int64_t place = 0; place < compared && place < picks; ++place)
        log_orders += std::log(static_cast<double>(picks - place));
    const auto orders = static_cast<double>(std::ssize(audit.epochs) - repeats);
    double log_chance = 0;
    for (std::int64_t repeat = 1; repeat <= repeats; ++repeat) {
        const auto count = static_cast<double>(repeat);
        log_chance += std::log((orders + count) / count * orders) - log_orders;
    }
    return log_chance > std::log(kLeastChance);
}

AuditFinding order(const Audit& audit, std::int64_t skipped) {
    const std::int64_t epochs = std::ssize(audit.epochs);
    const Total total = total_of(audit, [](const EpochAudit& epoch) { return epoch.same_order ? 1 : 0; });
    if (epochs == 1) return open_check("order", "No orders to compare", "That takes a second epoch.");
    if (total.epochs == 0) {
        return {Level::Passed, "order", "No epoch repeats an earlier order",
                fmt::format("Compared {}.", format_counted(epochs, "epoch"))};
    }
    AuditFinding finding{
        .check = "order",
        .detail = fmt::format("Epoch {} has the order of epoch {}{}.", total.first->epoch,
                              total.first->same_order->epoch,
                              total.epochs > 1 ? fmt::format("; {} of {} epochs repeat an earlier one",
                                                             format_count(total.epochs), format_count(epochs))
                                               : ""),
        .where = Selection::of_step(total.first->first_step)};
    const RunInfo& info = audit.sessions[0].info;
    const std::int64_t known =
        std::min(info.samples * info.augment, info.sampler_picks) - skipped * info.augment;
    const std::int64_t picks = std::max(known, total.first->same_order->picks);
    if (!std::ranges::all_of(audit.sessions, [](const AuditedSession& each) { return each.info.shuffles; })) {
        finding.level = info.draws_freely ? Level::Remark : Level::Passed;
        finding.title = info.draws_freely
                            ? fmt::format("The order repeats; whether the {} should shuffle is not known",
                                          info.watched.sampler)
                            : "The order repeats, as it should without shuffling";
    } else if (info.role == "validation") {
        finding.title = "The order repeats, which does no harm in validation";
    } else if ((epochs - total.epochs) * (audit.new_models + 1) >= epochs) {
        finding.title = "The order repeats, but only for each new model";
    } else if (may_be_chance(audit, total.epochs, picks)) {
        finding.title = "An order repeats, as so few picks may by chance";
    } else {
        finding.level = Level::Fault;
        finding.title = "The order repeats, though it should be shuffled";
        finding.advice = info.is_watched() ? watched_advice_on_order(info)
                                           : "Make the sampler's order depend on the epoch. If a fixed order "
                                             "is meant, say so by turning shuffle off.";
    }
    return finding;
}

AuditFinding never_delivered(const Audit& audit, const UnusedSamples& unused) {
    const std::string_view cause = cause_of_left_over(audit.sessions[0].info);
    return {Level::Remark,
            "unused",
            fmt::format("{} left out of every epoch", format_counted(unused.count, "sample")),
            fmt::format("The order is fixed, so {} cuts off the same ones each time. The first is sample {}.",
                        cause, unused.first),
            fmt::format("To use them, shuffle, or set {}.",
                        audit.sessions[0].info.is_watched() ? "drop_last=False"
                        : cause == "drop_last"              ? "loader.drop_last to false"
                                                            : "run.steps to 0"),
            Selection::of_sample(unused.first)};
}

AuditFinding lost_keys(const Total& lost) {
    return {Level::Warning,
            "recording",
            "Not on record: the keys of " + lost.to_string(),
            "The session's writer fell behind, and a fault among these picks would not show.",
            "Record to a faster local disk, or audit a shorter or slower run.",
            Selection::of_step(lost.first->first_step)};
}

// Empty, or the rest of a sentence.
std::string open_checks(const Audit& audit) {
    static const std::map<std::string_view, std::string_view> kSubjects{
        {"missing", "missing samples"},       {"repeated", "repeats"},
        {"ranks", "overlaps between ranks"},  {"order", "repeated orders"},
        {"views", "views that never change"}, {"validation", "leaks into validation"},
        {"resume", "a resume that repeats"}};
    std::vector<std::string_view> subjects;
    for (const AuditFinding& finding : audit.findings) {
        if (finding.is_open) subjects.push_back(kSubjects.at(finding.check));
    }
    if (subjects.empty() || !audit.sessions[0].info.is_watched()) return "";
    const std::string_view last = subjects.back();
    subjects.pop_back();
    return fmt::format(", but could not check for {}{}{}", fmt::join(subjects, ", "),
                       subjects.empty() ? "" : " or ", last);
}

std::pair<Audit::Result, std::string> result_of(const Audit& audit) {
    const auto count = [&](Level level) {
        return std::ranges::count(audit.findings, level, &AuditFinding::level);
    };
    const std::string_view found = is_live(audit) ? "has so far found" : "found";
    if (count(Level::Fault) > 0) {
        return {Audit::Result::Faulty,
                fmt::format("The audit {} {}", found, format_counted(count(Level::Fault), "fault"))};
    }
    if (std::ranges::count(audit.findings, "recording", &AuditFinding::check) > 0)
        return {Audit::Result::Incomplete, "The audit is incomplete"};
    if (count(Level::Warning) > 0)
        return {Audit::Result::Suspect, "The audit has " + format_counted(count(Level::Warning), "warning")};
    return {Audit::Result::Clean, fmt::format("The audit {} no fault{}", found, open_checks(audit))};
}

}  // namespace

bool leaves_the_same_picks_over(const Audit& audit) {
    const EpochAudit& first = audit.epochs[0];
    if (audit.epochs.size() < 2 || !audit.epochs[1].same_order || !first.is_whole) return false;
    return first.excused.left_over > 0 && first.excused.other_ranks == 0 && first.excused.not_sampled == 0 &&
           first.missing == 0 &&
           std::all_of(audit.epochs.begin() + 1, audit.epochs.end(), [&](const EpochAudit& epoch) {
               return epoch.same_order ? epoch.same_order->epoch == first.epoch : !epoch.is_whole;
           });
}

void conclude(Audit& audit, const AuditExtras& extras) {
    const RunInfo& info = audit.sessions[0].info;
    std::vector<AuditFinding>& findings = audit.findings;
    if (lacks_indices(info)) {
        findings = findings_without_indices(audit, extras.ranks, extras.openings);
    } else {
        findings = {missing(audit), repeated(audit)};
        if (info.is_watched() && info.own_sampler) judge_unknown_sampler(audit, findings[0], findings[1]);
        if (std::optional<AuditFinding> finding = extras.ranks ? extras.ranks : ranks(audit))
            findings.push_back(std::move(*finding));
        findings.push_back(order(audit, extras.skipped));
        findings.push_back(extras.views);
    }
    add_noticed(audit, findings);
    if (extras.unused.count > 0) findings.push_back(never_delivered(audit, extras.unused));
    if (const Total lost = excused(audit, &ExcusedPicks::unrecorded); lost.picks > 0)
        findings.push_back(lost_keys(lost));
    sum_up(audit);
}

void sum_up(Audit& audit) {
    // Remarks stay in their place among the checks that passed.
    std::ranges::stable_sort(audit.findings, std::greater(),
                             [](const AuditFinding& each) { return std::max(each.level, Level::Remark); });
    std::tie(audit.result, audit.text) = result_of(audit);
}

}  // namespace feedscope
