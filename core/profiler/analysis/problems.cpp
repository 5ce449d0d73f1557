#include "feedscope/analysis/problems.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/stalls.h"
#include "feedscope/audit/audit.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {
namespace {

constexpr std::string_view kNonFinite = "non_finite";
constexpr std::size_t kMostOfAGuard = 5;

Problem problem_of(const Violation& violation, const SessionReader& session) {
    const bool is_finite = violation.guard == name_of(Guard::Finite);
    Problem problem{.kind = is_finite ? std::string(kNonFinite) : violation.guard,
                    .level = violation.was_healed() ? Problem::Level::Warning : Problem::Level::Fault,
                    .title = fmt::format("The {} guard fired at step {}", violation.guard, violation.step),
                    .detail = violation.message + ".",
                    .step = violation.step};
    if (is_finite && !violation.key) {
        for (const PickTrace& pick : session.picks(violation.step))
            problem.samples.push_back({pick.sample, session.origin(pick.sample)});
    }
    return problem;
}

// A step's violations of one guard are one problem. The audit speaks for the guard of the workers.
void add_violations(const SessionReader& session, std::vector<Problem>& problems) {
    const std::size_t noticed = problems.size();
    // A script's process has said more of its own findings than their violations do.
    const bool was_told =
        session.info().is_watched() && std::ranges::count(problems, kNonFinite, &Problem::kind) > 0;
    std::map<std::string, std::size_t> counts;
    for (const Violation& violation : session.violations()) {
        const bool is_finite = violation.guard == name_of(Guard::Finite);
        if (violation.guard == name_of(Guard::Workers) || (is_finite && was_told)) continue;
        const auto known = std::ranges::find_if(problems, [&](const Problem& each) {
            return each.step == violation.step && each.kind == (is_finite ? kNonFinite : violation.guard);
        });
        const auto place = static_cast<std::size_t>(known - problems.begin());
        if (place < noticed) continue;
        if (known == problems.end()) {
            if (++counts[violation.guard] > kMostOfAGuard) continue;
            problems.push_back(problem_of(violation, session));
        }
        std::vector<SampleOrigin>& samples = problems[place].samples;
        if (violation.key && std::ranges::count(samples, violation.key->sample, &SampleOrigin::sample) == 0)
            samples.push_back({violation.key->sample, violation.origin});
    }
}

void count_bad_losses(const SessionReader& session, std::vector<Problem>& problems) {
    const auto first = std::ranges::find(problems, kNonFinite, &Problem::kind);
    if (first == problems.end()) return;
    if (const auto [bad, all] = session.non_finite_losses(); bad > 1) {
        first->detail +=
            fmt::format("{}The loss is not finite in {} of {}.", first->detail.empty() ? "" : " ",
                        format_count(static_cast<double>(bad)), format_counted(all, "step"));
    }
}

std::vector<Problem> problems_of_rank(const SessionReader& session, std::vector<std::string>& unchecked) {
    std::vector<Problem> problems = session.problems();
    add_violations(session, problems);
    count_bad_losses(session, problems);
    const RunState state = session.state();
    if (const std::optional<Stall> stall = session.stall())
        problems.insert(problems.begin(), problem_of(*stall, state.elapsed_s));
    // A rank that has only lost its peer is blameless.
    if (state.status == RunStatus::Failed && !has_failed_by_itself(session))
        std::erase_if(problems,
                      [](const Problem& each) { return each.title.starts_with("The script raised"); });
    // The script's process knows more of an error than its ending says.
    const bool is_explained = std::ranges::any_of(problems, [&](const Problem& each) {
        return each.level == Problem::Level::Fault && each.detail.starts_with("It ended the script");
    });
    if (state.status == RunStatus::Failed && has_failed_by_itself(session) && !is_explained) {
        const bool lost_a_worker = state.message.find("DataLoader worker (pid") != std::string::npos ||
                                   state.message.starts_with("A worker ran out of shared memory");
        problems.push_back({lost_a_worker ? "worker_died" : "exception", Problem::Level::Fault,
                            "The run failed",
                            "The cause: " + state.message + (state.message.ends_with('.') ? "" : ".")});
    }
    try {
        std::ranges::move(stalls_in(session), std::back_inserter(problems));
    } catch (const SessionError& error) {
        unchecked.push_back(fmt::format("Stalls were not looked for: {}.", error.what()));
    }
    if (const std::vector<SkippedSample> skipped = session.skipped(); !skipped.empty()) {
        Problem& problem = problems.emplace_back(
            Problem{.kind = "missing",
                    .title = format_counted(std::ssize(skipped), "sample") + " had to be skipped",
                    .detail = fmt::format("The first: {}.", skipped[0].reason)});
        for (const SkippedSample& each : skipped) problem.samples.push_back({each.sample, each.origin});
    }
    return problems;
}

// Empty for a finding that is no problem of the run's.
std::string_view kind_of(const AuditFinding& finding, const RunInfo& info) {
    static const std::map<std::string_view, std::string_view> kKinds{
        {"missing", "missing"},  {"repeated", "repeated"},  {"ranks", "rank_overlap"},
        {"order", "same_order"}, {"workers", "same_draws"}, {"views", "same_draws"}};
    // A transform of the user's own need not be meant to be random.
    const bool is_a_guess = finding.check == "views" && info.random_steps.empty() && info.augment == 1;
    const auto kind = kKinds.find(finding.check);
    if (finding.level < AuditFinding::Level::Warning || finding.was_noticed || is_a_guess ||
        kind == kKinds.end())
        return "";
    return kind->second;
}

// Ranks exchange gradients, so one rank's NaN is soon everyone's.
void keep_first_cause(std::vector<Problem>& problems) {
    const auto rank_of_cause = [](const Problem& each) {
        return std::tuple(each.kind != kNonFinite, each.step, each.samples.empty(), each.samples.size());
    };
    const auto cause = std::ranges::min_element(problems, {}, rank_of_cause);
    if (cause == problems.end()) return;
    std::erase_if(problems, [rank = cause->rank](const Problem& each) {
        return each.kind == kNonFinite && each.rank != rank;
    });
}

Link link_to_evidence(const Problem& problem, const RunInfo& info) {
    const std::string& kind = problem.kind;
    const bool is_of_this_rank = problem.rank.value_or(info.rank) == info.rank;
    Selection selection = problem.step && is_of_this_rank ? Selection::of_step(*problem.step) : Selection();
    if (!problem.stack.empty() && info.offers().stacks) {
        selection.stack = problem.stack;
        return {selection, PageId::Code};
    }
    if (kind == "drift" || kind == "padding") return {selection, PageId::Data};
    if (selection.steps && (kind == "spike" || kind == "no_targets" || kind == "value_range")) {
        // A whole batch of them are only the candidates.
        const std::int64_t named = std::ssize(problem.samples);
        if (named == 1 || (named > 0 && named < info.batch_size))
            selection.sample = problem.samples[0].sample;
        return {selection, PageId::Views};
    }
    return {selection, kind == "stall" ? PageId::Timeline : PageId::Guards};
}

}  // namespace

Problems problems_in(std::span<const std::filesystem::path> files, const Audit& audit) {
    Problems problems;
    std::vector<Problem>& found = problems.found;
    std::int64_t finite_checks = 0;
    for (const std::filesystem::path& file : files) {
        const SessionReader session(file);
        finite_checks += session.guard_checks()[Guard::Finite];
        for (Problem& problem : problems_of_rank(session, problems.unchecked)) {
            if (files.size() > 1) problem.rank = session.info().rank;
            const auto is_alike = [&](const Problem& each) {
                return !each.step && each.title == problem.title;
            };
            if (std::ranges::none_of(found, is_alike)) found.push_back(std::move(problem));
        }
    }
    if (files.size() > 1) keep_first_cause(found);

    const SessionReader first(files[0]);
    const RunInfo info = first.info();
    for (const AuditFinding& finding : audit.findings) {
        const std::string_view kind = kind_of(finding, info);
        if (kind.empty()) continue;
        const bool is_fault = finding.level == AuditFinding::Level::Fault;
        const Selection where = finding.where.value_or(Selection());
        found.push_back({std::string(kind), is_fault ? Problem::Level::Fault : Problem::Level::Warning,
                         finding.title, finding.detail, finding.advice, where.step()});
    }
    std::ranges::stable_sort(
        found, {}, [](const Problem& each) { return std::pair(each.level, each.kind != kNonFinite); });

    if (finite_checks == 0 && info.is_watched())
        problems.unchecked.emplace_back(
            "NaNs were not looked for: no backward pass or logged loss was seen.");
    if (audit.result == Audit::Result::Impossible || audit.result == Audit::Result::Incomplete ||
        audit.text.find("could not check") != std::string::npos)
        problems.unchecked.push_back(audit.text + (audit.text.ends_with('.') ? "" : "."));
    return problems;
}

Problems problems_in(std::span<const std::filesystem::path> files) {
    Audit audit;
    try {
        audit = audit_sessions({files.begin(), files.end()});
    } catch (const SessionError& error) {
        audit.text = fmt::format("There is no audit: {}", error.what());
    }
    return problems_in(files, audit);
}

std::string text_of(const Problem& problem, const std::string& source_path) {
    constexpr std::size_t kMostNamed = 4;
    std::string text = problem.title;
    if (problem.rank) text += fmt::format(", on rank {}", *problem.rank);
    std::vector<std::string> names;
    for (const auto& [sample, origin] :
         std::span(problem.samples).first(std::min(problem.samples.size(), kMostNamed)))
        names.push_back(origin.empty() ? fmt::format("sample {}", sample)
                                       : short_origin(origin, source_path));
    std::string detail = problem.detail.empty() ? "" : " " + problem.detail;
    if (const Frame* const frame = telling_frame(problem.stack)) {
        detail.insert(0, problem.worker ? fmt::format(" Worker {}, at {}.", *problem.worker, place_of(*frame))
                                        : fmt::format(" At {}.", place_of(*frame)));
    } else if (problem.worker) {
        detail.insert(0, fmt::format(" Worker {}.", *problem.worker));
    }
    if (names.empty()) return text + "." + detail;
    const std::size_t more = problem.samples.size() - names.size();
    return fmt::format("{}. {}: {}{}.{}", text, names.size() == 1 ? "Sample" : "Samples",
                       fmt::join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "", detail);
}

Listing problems_listing(const Problems& problems, const RunInfo& info) {
    Listing listing{.heading = {"Problems", fmt::format("{} in the whole run", problems.found.size())},
                    .columns = {{"", 88}, {}}};
    for (const Problem& problem : problems.found) {
        const bool is_fault = problem.level == Problem::Level::Fault;
        ListingRow row{{{std::string(name_of(problem.level)), is_fault ? Ink::Violation : Ink::Text,
                         is_fault ? Ink::Violation : Ink::Wait},
                        {text_of(problem, info.source_path)}}};
        row.link = link_to_evidence(problem, info);
        listing.rows.push_back(std::move(row));
    }
    return listing;
}

}  // namespace feedscope
