#include "feedscope/verdict/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "feedscope/base/error.h"
#include "feedscope/base/statistics.h"
#include "feedscope/base/text.h"
#include "feedscope/history/rank_epochs.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

// Ranks that differ by less than this share of a step keep pace.
constexpr double kNotableGap = 0.1;

// When one rank ends, the others' collectives fail, or the launcher ends them too. The lower of these is the
// likelier to have been first.
enum class Ending { OwnFault, Killed, StoppedByUser, Blameless };

Ending ending_of(const SessionReader& session) {
    const SessionReader::Withholding whole(false);
    const RunState state = session.state();
    if (state.status == RunStatus::Interrupted) return Ending::Killed;
    if (state.status == RunStatus::Stopped)
        return state.message == kStoppedByUser ? Ending::StoppedByUser : Ending::OwnFault;
    if (state.status != RunStatus::Failed) return Ending::Blameless;
    const std::string message = lower_case(state.message);
    for (const char* sign :
         {"gloo", "nccl", "by peer", "distbackenderror", "distnetworkerror", "the script went on"}) {
        if (message.find(sign) != std::string::npos) return Ending::Blameless;
    }
    return Ending::OwnFault;
}

struct Rank {
    RankRow row;
    RunInfo info;
    RunState state;
    std::vector<EpochRecord> epochs;
    Ending ending = Ending::Blameless;
    std::optional<EpochRecord> judged;
    std::int64_t steps = 0;  // without peeks that other ranks did not make
    double step_ms = 0;
    double queued_ms = 0;  // of a step, in which its loop was ready but had no core

    double wait_ms() const { return row.wait_share * step_ms; }
    double compute_ms() const { return row.compute_share * step_ms; }
    double own_ms() const { return wait_ms() + compute_ms(); }
};

struct Blame {
    const Rank* rank = nullptr;  // null if `text` says why none is named
    std::string text;            // without its full stop
};

std::vector<Rank> read_ranks(std::span<const std::filesystem::path> files) {
    std::vector<Rank> ranks;
    for (const std::filesystem::path& file : files) {
        const SessionReader session(file);
        Rank& rank = ranks.emplace_back(
            Rank{{}, session.info(), session.state(), session.epochs(), ending_of(session)});
        rank.row = {rank.info.rank, file, rank.info.host, rank.state.status};
        rank.row.cause = judge_cause(session, rank.info, rank.state, rank.epochs);
        for (const EpochRecord& epoch : rank.epochs) rank.row.steps += epoch.steps;
    }
    std::ranges::stable_sort(ranks, {}, [](const Rank& each) { return each.row.rank; });
    for (std::size_t place = 1; place < ranks.size(); ++place) {
        const Rank& a = ranks[place - 1];
        const Rank& b = ranks[place];
        if (a.info.world_size == b.info.world_size && a.info.rank != b.info.rank) continue;
        throw SessionError(
            fmt::format("{} is rank {} of {}, and {} is rank {} of {}; give each rank of one job once",
                        a.row.file.string(), a.info.rank, a.info.world_size, b.row.file.string(), b.info.rank,
                        b.info.world_size));
    }
    return ranks;
}

void align(std::vector<Rank>& ranks) {
    std::vector<std::vector<EpochRecord>> epochs;
    epochs.reserve(ranks.size());
    for (Rank& rank : ranks) epochs.push_back(std::move(rank.epochs));
    if (ranks.front().info.is_watched()) align_watched_epochs(epochs);
    for (std::size_t place = 0; Rank & rank : ranks) {
        rank.epochs = std::move(epochs[place++]);
        for (const EpochRecord& epoch : rank.epochs) rank.steps += epoch.steps;
    }
}

// By its first step, since aligning may have given the epoch another number.
double queued_ms_in(const std::filesystem::path& file, const EpochRecord& aligned) {
    const SessionReader session(file);
    const std::vector<EpochRecord> epochs = session.epochs();
    const auto own = std::ranges::find(epochs, aligned.first_step, &EpochRecord::first_step);
    if (own == epochs.end() || own->steps == 0) return 0;
    return to_ms(session.costs(own->epoch, own->epoch + 1)[Task::Loop].queued) /
           static_cast<double>(own->steps);
}

// In the latest epoch that all ranks with any have measured, which it returns.
std::optional<std::int64_t> measure(std::vector<Rank>& ranks) {
    std::optional<std::int64_t> number;
    for (const Rank& rank : ranks) {
        if (const EpochRecord* own = judged_epoch(rank.epochs))
            number = std::min(own->epoch, number.value_or(own->epoch));
    }
    for (Rank& rank : ranks) {
        const auto epoch = std::ranges::find(rank.epochs, number.value_or(-1), &EpochRecord::epoch);
        if (epoch == rank.epochs.end() || epoch->picks_per_s <= 0) continue;
        rank.judged = *epoch;
        rank.step_ms = 1000 * epoch->seconds / static_cast<double>(epoch->steps);
        // On a GPU the step goes on while its loop has no core.
        if (!rank.info.device.starts_with("cuda")) rank.queued_ms = queued_ms_in(rank.row.file, *epoch);
        rank.row.picks_per_s = epoch->picks_per_s;
        rank.row.wait_share = epoch->wait_share;
        rank.row.sync_share = sync_share(*epoch);
        rank.row.compute_share = std::max(1 - rank.row.wait_share - rank.row.sync_share, 0.0);
    }
    return number;
}

std::optional<Blame> ended_first(const std::vector<Rank>& ranks) {
    const Rank& shortest = *std::ranges::min_element(ranks, {}, &Rank::steps);
    const Rank& longest = *std::ranges::max_element(ranks, {}, &Rank::steps);
    // Data that does not divide evenly may leave a rank one step short in each epoch.
    const std::int64_t slack = longest.state.status == RunStatus::Finished ? std::ssize(longest.epochs) : 0;
    if (shortest.state.status == RunStatus::Finished && shortest.steps + slack < longest.steps) {
        return Blame{&shortest, fmt::format("it stopped early, after {} where rank {} took {}",
                                            format_counted(shortest.steps, "step"), longest.row.rank,
                                            format_count(longest.steps))};
    }
    const Rank& first = *std::ranges::min_element(
        ranks, {}, [](const Rank& each) { return std::pair(each.ending, each.steps); });
    const Ending ending = first.ending;
    if (ending == Ending::Blameless ||
        std::ranges::all_of(ranks, [&](const Rank& each) { return each.ending == ending; }))
        return std::nullopt;
    const std::string steps = format_counted(first.row.steps, "step");
    if (ending == Ending::Killed) return Blame{&first, "its process died after " + steps};
    return Blame{&first, fmt::format("it {} after {} ({})",
                                     first.state.status == RunStatus::Failed ? "failed" : "stopped early",
                                     steps, first.state.message)};
}

// The median over the other ranks that have measured the epoch, of which there is at least one.
template <class Figure>
double of_others(const std::vector<Rank>& ranks, const Rank& rank, Figure figure) {
    std::vector<double> values;
    for (const Rank& each : ranks) {
        if (&each != &rank && each.judged) values.push_back(std::invoke(figure, each));
    }
    return percentile(values, 50);
}

std::string waits_for_data(const Rank& rank, const EpochRecord& epoch, double others_share) {
    const Stage stage =
        *std::ranges::max_element(kStages, {}, [&](Stage each) { return epoch.wait_ms[each]; });
    std::string waits = fmt::format("it waits for data {} of the time where they wait {}",
                                    rough_percent(rank.row.wait_share), rough_percent(others_share));
    if (rank.row.cause == "unknown") return waits;
    return fmt::format("{}, held up by {}", waits,
                       epoch.startup_wait_ms > epoch.wait_ms.sum() ? "the epoch's first batch"
                                                                   : activity_of(stage, rank.info));
}

// The rank that is furthest above the others in this figure, if that is by a notable share of a step.
template <class Figure>
const Rank* standing_out(const std::vector<Rank>& ranks, Figure ms_of) {
    const Rank& top = *std::ranges::max_element(ranks, {}, [&](const Rank& each) {
        return std::pair(each.judged.has_value(), std::invoke(ms_of, each));
    });
    const double step_ms = std::max(top.step_ms, of_others(ranks, top, &Rank::step_ms));
    return std::invoke(ms_of, top) - of_others(ranks, top, ms_of) >= kNotableGap * step_ms ? &top : nullptr;
}

bool has_timed_collectives(const std::vector<Rank>& ranks) {
    return std::ranges::any_of(ranks, [](const Rank& each) { return each.row.sync_share > 0; });
}

// Which of the ranks that all lack cores falls behind is chance.
Blame blame_the_cores(const std::vector<Rank>& ranks, const Rank& rank) {
    const std::string lack = fmt::format("stood ready without a core {} of the time",
                                         rough_percent(std::min(rank.queued_ms / rank.step_ms, 1.0)));
    if (4 * of_others(ranks, rank, &Rank::queued_ms) < rank.queued_ms) return {&rank, "it " + lack};
    return {nullptr,
            fmt::format("The cores are too busy to tell whether a rank holds the others up: rank {} {}",
                        rank.row.rank, lack)};
}

std::optional<Blame> slowest_in_steps(const std::vector<Rank>& ranks) {
    const Rank* rank = standing_out(ranks, &Rank::own_ms);
    // Collectives that were not timed make the others' steps look longer, by as much as this one waits.
    if (rank == nullptr && !has_timed_collectives(ranks)) rank = standing_out(ranks, &Rank::wait_ms);
    if (rank == nullptr) {
        rank = standing_out(ranks, [](const Rank& each) { return each.own_ms() - each.step_ms; });
        if (rank == nullptr) return std::nullopt;
        return Blame{rank, "of its time outside the steps, such as for checkpoints or validation"};
    }
    const double behind_ms = std::max(rank->own_ms() - of_others(ranks, *rank, &Rank::own_ms),
                                      rank->wait_ms() - of_others(ranks, *rank, &Rank::wait_ms));
    if (rank->queued_ms >= behind_ms) return blame_the_cores(ranks, *rank);
    const double others_compute_ms = of_others(ranks, *rank, &Rank::compute_ms);
    if (rank->judged &&
        rank->wait_ms() - of_others(ranks, *rank, &Rank::wait_ms) > rank->compute_ms() - others_compute_ms) {
        const double others_share =
            of_others(ranks, *rank, [](const Rank& each) { return each.row.wait_share; });
        return Blame{rank, waits_for_data(*rank, *rank->judged, others_share)};
    }
    return Blame{rank, fmt::format("its own step is slower: {} ms against their {} ms",
                                   format_figure(rank->compute_ms()), format_figure(others_compute_ms))};
}

std::string names_of(std::span<const std::int64_t> ranks) {
    constexpr std::size_t kMostNamed = 8;
    return fmt::format("{} {}{}", ranks.size() == 1 ? "rank" : "ranks",
                       fmt::join(ranks.first(std::min(ranks.size(), kMostNamed)), ", "),
                       ranks.size() > kMostNamed ? " and others" : "");
}

Blame blame_among(const std::vector<Rank>& ranks) {
    const bool can_compare = std::ranges::count_if(ranks, [](const Rank& each) { return !!each.judged; }) > 1;
    std::optional<Blame> blame = ended_first(ranks);
    std::string cost;
    const bool asks_who_is_slow = !blame && can_compare;
    if (asks_who_is_slow) blame = slowest_in_steps(ranks);
    if (blame && blame->rank == nullptr) return *blame;
    if (asks_who_is_slow && blame) {
        const double sync =
            of_others(ranks, *blame->rank, [](const Rank& each) { return each.row.sync_share; });
        if (sync > 0) cost = fmt::format("; they spend {} of their time in collectives", rough_percent(sync));
    }
    if (blame) {
        return {blame->rank, fmt::format("The others wait for rank {}, because {}{}", blame->rank->row.rank,
                                         blame->text, cost)};
    }
    if (!can_compare)
        return {nullptr, "Fewer than two ranks have measured an epoch, so none can be compared"};
    return {nullptr, has_timed_collectives(ranks)
                         ? "No rank holds the others up"
                         : "No rank's data holds the others up; collectives were not timed, so a slower step "
                           "may not show"};
}

std::vector<Cell> cells_of(const RankRow& rank) {
    const bool has_failed = rank.status == RunStatus::Failed || rank.status == RunStatus::Interrupted;
    std::vector<Cell> cells{{std::to_string(rank.rank)},
                            {rank.host},
                            {std::string(name_of(rank.status)), has_failed ? Ink::Violation : Ink::Text},
                            {format_count(rank.steps)}};
    if (rank.picks_per_s <= 0) return cells;
    const auto percent = [](double share) { return Cell{fmt::format("{:.0f}%", 100 * share)}; };
    cells.insert(cells.end(), {{format_figure(rank.picks_per_s)},
                               percent(rank.wait_share),
                               percent(rank.compute_share),
                               percent(rank.sync_share),
                               {cause_title(rank.cause)},
                               {.bar = stacked({{0, rank.wait_share, Ink::Wait},
                                                {0, rank.compute_share, Ink::Compute},
                                                {0, rank.sync_share, Ink::Accent}})}});
    return cells;
}

}  // namespace

const RankRow& RankComparison::telling() const {
    const auto row = std::ranges::find(ranks, slowest.value_or(-1), &RankRow::rank);
    return row == ranks.end() ? ranks.front() : *row;
}

bool has_failed_by_itself(const SessionReader& session) {
    return ending_of(session) == Ending::OwnFault;
}

RankComparison compare_ranks(std::span<const std::filesystem::path> files) {
    // A damaged session may claim any size.
    constexpr std::int64_t kLargestJob = 1 << 17;
    std::vector<Rank> ranks = read_ranks(files);
    align(ranks);
    RankComparison comparison{ranks.front().info.world_size, measure(ranks)};
    for (const Rank& rank : ranks) comparison.ranks.push_back(rank.row);
    for (std::int64_t rank = 0; rank < std::min(comparison.world_size, kLargestJob); ++rank) {
        if (!std::ranges::binary_search(comparison.ranks, rank, {}, &RankRow::rank))
            comparison.missing.push_back(rank);
    }
    const Blame blame = blame_among(ranks);
    if (blame.rank != nullptr) comparison.slowest = blame.rank->row.rank;
    comparison.text = comparison.missing.empty()
                          ? blame.text + "."
                          : fmt::format("{}; nothing is known of {}, for lack of a session.", blame.text,
                                        names_of(comparison.missing));
    return comparison;
}

Listing ranks_listing(const RankComparison& comparison) {
    Listing listing{
        .heading = {"Ranks",
                    comparison.epoch ? fmt::format("shares of the time in epoch {}", *comparison.epoch) : "",
                    {{"waiting for data", Ink::Wait},
                     {"own step", Ink::Compute},
                     {"collectives", Ink::Accent}}},
        .columns = {{"Rank", 48, true},
                    {"Host"},
                    {"Status", 92},
                    {"Steps", 68, true},
                    {"Samples/s", 72, true},
                    {"Waiting", 68, true},
                    {"Own step", 76, true},
                    {"Collectives", 88, true},
                    {"Cause", 84},
                    {"Time"}}};
    for (const RankRow& rank : comparison.ranks)
        listing.rows.push_back({.cells = cells_of(rank), .strong = rank.rank == comparison.slowest});
    for (const std::int64_t rank : comparison.missing)
        listing.rows.push_back(
            {{{std::to_string(rank)}, {"—", Ink::Secondary}, {"no session", Ink::Secondary}}});
    for (ListingRow& row : listing.rows) row.cells.resize(listing.columns.size());
    return listing;
}

}  // namespace feedscope
