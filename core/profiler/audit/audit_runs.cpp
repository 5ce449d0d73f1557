#include "feedscope/audit/audit_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "feedscope/audit/audit_findings.h"
#include "feedscope/audit/audit_identity.h"
#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

bool validates(const RunInfo& info) {
    return info.role.empty() ? !info.shuffles : info.role == "validation";
}

bool are_apart(const RunInfo& a, const RunInfo& b) {
    const bool is_one_job = !a.job_id.empty() && a.job_id == b.job_id;
    const bool is_one_run = a.host == b.host && a.started_at == b.started_at && a.rank == b.rank;
    if (is_one_run || !(is_one_job || (a.is_watched() && b.is_watched()))) return false;
    return a.rank == b.rank || (is_one_job && a.name != b.name && validates(a) != validates(b));
}

AuditFinding leak_between(const AuditedSession& training, const AuditedSession& validation) {
    using Level = AuditFinding::Level;
    const Sharing sharing = sharing_of(training, validation, false);
    const std::string name = validation.file.filename();
    if (sharing.compared == 0 || sharing.basis == Sharing::Basis::Doubt) {
        return {.level = Level::Remark,
                .check = "validation",
                .title = "Whether validation overlaps training cannot be told",
                .detail = name + " has no identities to compare.",
                .is_open = true};
    }
    if (sharing.pairs.empty()) {
        return {Level::Passed, "validation", "No validation sample is known to be in training",
                fmt::format("Compared {} of {}.", format_counted(sharing.compared, "sample"), name)};
    }
    return {
        Level::Fault,
        "validation",
        "Validation overlaps training",
        fmt::format("{} of the {} of {} were trained on too, {}.", format_count(std::ssize(sharing.pairs)),
                    format_counted(sharing.compared, "sample"), name, basis_of(sharing, training.info)),
        "Split the data once, and give each loader its own part.",
        Selection::of_sample(sharing.pairs.front().first)};
}

std::vector<std::int64_t> samples_in(const SessionReader& session, const EpochRecord& epoch) {
    std::vector<std::int64_t> samples;
    session.for_each_picks(epoch.first_step, epoch.first_step + epoch.steps,
                           [&](std::int64_t, const std::vector<PickTrace>& picks) {
                               for (const PickTrace& pick : picks) samples.push_back(pick.sample);
                           });
    return samples;
}

// Of an epoch that one run left and the next went on with. Steps since the checkpoint are rightly taken
// again.
std::int64_t wrongly_repeated(const std::vector<std::int64_t>& before,
                              const std::vector<std::int64_t>& after) {
    if (after.empty()) return 0;
    const auto checkpoint = std::ranges::find(before, after.front());
    const auto [ours, theirs] = std::mismatch(checkpoint, before.end(), after.begin(), after.end());
    const bool goes_on = checkpoint != before.begin() && (ours == before.end() || theirs == after.end());
    const std::unordered_set had(before.begin(), goes_on ? checkpoint : before.end());
    return std::ranges::count_if(after, [&](std::int64_t sample) { return had.contains(sample); });
}

AuditFinding resume_of(const AuditedSession& earlier, const AuditedSession& later) {
    using Level = AuditFinding::Level;
    const SessionReader before(earlier.file);
    const SessionReader after(later.file);
    const std::vector<EpochRecord> old_epochs = before.epochs();
    const std::vector<EpochRecord> new_epochs = after.epochs();
    const std::string name = later.file.filename();
    const auto fault = [](std::string title, std::string detail) {
        return AuditFinding{Level::Fault, "resume", std::move(title), std::move(detail),
                            "If it is a resume, restore the sampler's epoch and position with the model, as "
                            "StatefulDataLoader does. If these are separate runs, audit them one at a time."};
    };
    const std::int64_t whole = earlier.info.steps_per_epoch;
    const EpochRecord& left = old_epochs.back();
    const EpochRecord& joined = new_epochs.front();
    const bool has_indices = !lacks_indices(earlier.info) && !earlier.info.draws_freely;
    if (has_indices && left.steps < whole && joined.steps < whole) {
        const std::int64_t again = wrongly_repeated(samples_in(before, left), samples_in(after, joined));
        // Two runs that were both cut short share samples by chance.
        const bool fills_the_epoch = new_epochs.size() > 1 || left.steps + joined.steps == whole;
        if (again > 0 && fills_the_epoch) {
            return fault("The later run repeats samples of the unfinished epoch",
                         fmt::format("{} delivers {} of epoch {} again.", name,
                                     format_counted(again, "sample"), left.epoch));
        }
    }
    const std::map<std::int64_t, Opening> openings = openings_of(after);
    if (openings.empty()) {
        return {.level = Level::Remark,
                .check = "resume",
                .title = "Whether the later run repeats the earlier cannot be told",
                .detail = name + " has too few known samples.",
                .is_open = true};
    }
    for (const auto& [epoch, opening] : openings_of(before)) {
        if (opening != openings.begin()->second) continue;
        if (earlier.info.shuffles || lacks_indices(earlier.info) || left.steps < whole) {
            return fault("The later run starts the earlier one's order again",
                         fmt::format("{} begins with the samples with which epoch {} of {} began.", name,
                                     epoch, earlier.file.filename().string()));
        }
    }
    return {Level::Passed, "resume", "The later run does not start over",
            fmt::format("Compared the start of {} with each earlier epoch.", name)};
}

}  // namespace

std::vector<std::vector<std::filesystem::path>> runs_among(const std::vector<std::filesystem::path>& files) {
    std::vector<std::vector<AuditedSession>> runs;
    for (const std::filesystem::path& file : files) {
        const AuditedSession session{file, SessionReader(file).info()};
        const auto run = std::ranges::find_if(runs, [&](const std::vector<AuditedSession>& ranks) {
            return std::ranges::none_of(
                ranks, [&](const AuditedSession& rank) { return are_apart(rank.info, session.info); });
        });
        (run == runs.end() ? runs.emplace_back() : *run).push_back(session);
    }
    std::ranges::stable_sort(runs, {}, [](const std::vector<AuditedSession>& ranks) {
        return std::pair(validates(ranks[0].info), ranks[0].info.started_at);
    });
    std::vector<std::vector<std::filesystem::path>> lists;
    for (const std::vector<AuditedSession>& ranks : runs) {
        lists.emplace_back();
        for (const AuditedSession& rank : ranks) lists.back().push_back(rank.file);
    }
    return lists;
}

Audit audit_together(std::vector<Audit> runs) {
    for (const Audit& run : runs) {
        if (run.result == Audit::Result::Impossible) return run;
    }
    Audit all = runs[0];
    all.is_one_job = false;
    for (std::size_t index = 1; index < runs.size(); ++index) {
        const AuditedSession& first = runs[0].sessions[0];
        const AuditedSession& previous = runs[index - 1].sessions[0];
        const AuditedSession& session = runs[index].sessions[0];
        if (validates(session.info) && !validates(first.info)) {
            // This comparison takes the place of what either noticed by itself.
            for (Audit* audit : {&all, &runs[index]}) {
                std::erase_if(audit->findings, [](const AuditFinding& each) {
                    return each.was_noticed && each.check == "validation" &&
                           each.level == AuditFinding::Level::Fault;
                });
            }
            all.findings.push_back(leak_between(first, session));
        } else if (previous.info.samples == session.info.samples && session.info.role != "validation") {
            all.findings.push_back(resume_of(previous, session));
        }
        for (AuditFinding finding : runs[index].findings) {
            if (finding.level < AuditFinding::Level::Warning ||
                (finding.was_noticed &&
                 std::ranges::count(all.findings, finding.title, &AuditFinding::title) > 0))
                continue;
            finding.title = fmt::format("{}: {}", session.file.filename().string(), finding.title);
            all.findings.push_back(std::move(finding));
        }
        all.sessions.insert(all.sessions.end(), runs[index].sessions.begin(), runs[index].sessions.end());
    }
    sum_up(all);
    return all;
}

}  // namespace feedscope
