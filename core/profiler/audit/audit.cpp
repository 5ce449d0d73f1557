#include "feedscope/audit/audit.h"

#include <algorithm>
#include <numeric>

#include "feedscope/audit/audit_findings.h"
#include "feedscope/audit/audit_ranks.h"
#include "feedscope/audit/audit_runs.h"
#include "feedscope/audit/audit_views.h"
#include "feedscope/audit/audit_watched.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/chart/no_steps.h"
#include "feedscope/history/chunked_scan.h"
#include "feedscope/history/rank_epochs.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {

Audit audit_sessions(const std::vector<std::filesystem::path>& files) {
    std::vector<Audit> audits;
    for (const std::vector<std::filesystem::path>& ranks : runs_among(files)) {
        Auditor auditor(ranks);
        const Audit& audit = auditor.look();
        while (!auditor.progress().empty()) auditor.look();
        audits.push_back(audit);
    }
    return audits.size() == 1 ? audits[0] : audit_together(std::move(audits));
}

Auditor::Auditor(const std::vector<std::filesystem::path>& files)
    : next_steps_(files.size()), violations_read_(files.size()) {
    for (const std::filesystem::path& file : files) audit_.sessions.push_back({file});
}

const Audit& Auditor::look() {
    if (unread_.empty() && (!tally_ || audit_.sessions.size() == 1)) survey();
    std::string obstacle = why_impossible();
    if (obstacle.empty()) {
        read_for_a_moment();
        obstacle = damage_;
    }
    if (!obstacle.empty()) {
        unread_.clear();
        audit_ = {.text = obstacle,
                  .sessions = std::move(audit_.sessions),
                  .on_workers = std::move(audit_.on_workers)};
    } else if (audit_.epochs.empty()) {
        audit_.text = progress();
    } else {
        judge();
    }
    return audit_;
}

std::string Auditor::progress() const {
    if (unread_.empty()) return "";
    // Epochs may be left to account for when no step is left to read.
    return scan_progress(std::min(std::reduce(next_steps_.begin(), next_steps_.end()), steps_ - 1), steps_);
}

void Auditor::survey() {
    steps_ = 0;
    views_.clear();
    audit_.noticed.clear();
    std::vector<std::vector<EpochRecord>> epochs;
    epochs.reserve(audit_.sessions.size());
    for (std::size_t session = 0; session < audit_.sessions.size(); ++session)
        epochs.push_back(survey(session, SessionReader(audit_.sessions[session].file)));
    if (audit_.sessions[0].info.is_watched()) align_watched_epochs(epochs);
    for (std::size_t session = 0; session < epochs.size(); ++session) {
        for (const EpochRecord& epoch : epochs[session]) {
            steps_ += epoch.steps;
            if (epoch.epoch < epoch_in_hand_.value_or(epoch.epoch)) continue;
            std::vector<EpochPart>& parts = unread_[epoch.epoch];
            parts.resize(epochs.size());
            parts[session] = {epoch.first_step, epoch.first_step + epoch.steps, epoch.picks(),
                              epoch.duplicates};
        }
    }
    views_ = distinct_views(std::move(views_));
    check_one_job(audit_.sessions);
}

std::vector<EpochRecord> Auditor::survey(std::size_t session, const SessionReader& reader) {
    audit_.sessions[session].info = reader.info();
    audit_.sessions[session].state = reader.state();
    for (const SkippedSample& skipped : reader.skipped()) skipped_.insert(skipped.sample);
    if (!lacks_indices(audit_.sessions[session].info)) {
        for (const ChecksumRecord& followed : reader.checksums()) views_.push_back(followed);
    }
    if (session == 0 && lacks_indices(audit_.sessions[0].info)) openings_ = openings_of(reader);
    if (session == 0) audit_.new_models = std::ranges::count(reader.decisions(), "model", &Decision::topic);
    for (Problem& problem : reader.problems()) {
        if (std::ranges::count(audit_.noticed, problem.title, &Problem::title) == 0)
            audit_.noticed.push_back(std::move(problem));
    }
    if (audit_.sessions[session].info.is_watched()) {
        for (Violation& violation : reader.violations(violations_read_[session])) {
            ++violations_read_[session];
            if (violation.guard == name_of(Guard::Workers) &&
                std::ranges::count(audit_.on_workers, violation.context, &Violation::context) == 0)
                audit_.on_workers.push_back(std::move(violation));
        }
    }
    return reader.epochs();
}

std::string Auditor::why_impossible() const {
    const bool has_several = audit_.sessions.size() > 1;
    for (const auto& [file, info, state] : audit_.sessions) {
        if (!info.recorded || steps_ == 0)
            return (has_several ? file.string() + ": " : "") + why_no_steps(info, state);
    }
    for (const AuditedSession& session : audit_.sessions) {
        if (session.info.is_uncounted())
            return "The audit needs the number of samples, which is known once a run has seen all shards.";
    }
    const RunInfo& info = audit_.sessions[0].info;
    if (info.samples < (info.is_watched() ? 0 : 1) || info.augment < 1)
        return "The session does not say how large the data is.";
    if (!lacks_indices(info) && info.samples > PickTally::kMostPicks / info.augment)
        return fmt::format("The audit follows up to {} picks an epoch.", format_count(PickTally::kMostPicks));
    return damage_;
}

void Auditor::read_for_a_moment() {
    if (!tally_) {
        std::vector<RunInfo> infos;
        infos.reserve(audit_.sessions.size());
        for (const AuditedSession& session : audit_.sessions) infos.push_back(session.info);
        tally_.emplace(std::move(infos));
    }
    // Kept from one epoch to the next, since there may be very many.
    std::optional<SessionReader> reader;
    for (const Nanoseconds deadline = now() + kScanMoment; !unread_.empty() && now() < deadline;) {
        const auto& [epoch, parts] = *unread_.begin();
        if (std::exchange(epoch_in_hand_, epoch) != epoch) tally_->begin_epoch(epoch);
        for (std::size_t session = 0; session < parts.size(); ++session) {
            next_steps_[session] = std::max(next_steps_[session], parts[session].first_step);
            if (next_steps_[session] >= parts[session].end_step) continue;
            if (!reader || parts.size() > 1) reader.emplace(audit_.sessions[session].file);
            if (!read_steps(session, *reader, parts[session].end_step)) return;
        }
        if (audit_.epochs.empty() || audit_.epochs.back().epoch != epoch) audit_.epochs.emplace_back();
        audit_.epochs.back() = tally_->account(parts, skipped_);
        unread_.erase(unread_.begin());
    }
}

bool Auditor::read_steps(std::size_t session, const SessionReader& reader, std::int64_t end) {
    const AuditedSession& audited = audit_.sessions[session];
    const auto add = [&](std::int64_t step, const std::vector<PickTrace>& picks) {
        if (!damage_.empty() || tally_->add(session, step, picks)) return;
        damage_ =
            fmt::format("Step {} of {} has {}.", step, audited.file.string(),
                        audited.info.is_watched()
                            ? "an index that is negative or over a billion, which the audit cannot follow"
                            : "a key that the data lacks, so the session is damaged");
    };
    try {
        scan_for_a_moment(
            audited.info, next_steps_[session], end,
            [&](std::int64_t first, std::int64_t stop) { reader.for_each_picks(first, stop, add); });
    } catch (const SessionError& error) {
        damage_ = fmt::format("The keys cannot be read: {}.", error.what());
    }
    return damage_.empty() && next_steps_[session] == end;
}

void Auditor::judge() {
    count_identical_views(views_, audit_.epochs);
    // While the order repeats the unused samples stay the same, so they are looked for once.
    if (!leaves_the_same_picks_over(audit_)) {
        unused_.reset();
    } else if (!unused_) {
        unused_ = tally_->unused(skipped_);
    }
    std::map<Opening, std::int64_t> first_with;
    for (EpochAudit& epoch : audit_.epochs) {
        const auto opening = openings_.find(epoch.epoch);
        if (opening == openings_.end()) continue;
        const auto [first, is_new] = first_with.try_emplace(opening->second, epoch.epoch);
        if (!is_new) epoch.same_order = {first->second, std::ssize(opening->second)};
    }
    conclude(audit_, {.views = judge_views(views_, audit_.sessions[0].info),
                      .ranks = unread_.empty() ? apply_identities() : std::nullopt,
                      .unused = unused_.value_or(UnusedSamples()),
                      .skipped = std::ssize(skipped_),
                      .openings = std::ssize(openings_)});
}

std::optional<AuditFinding> Auditor::apply_identities() {
    const std::optional<RankIdentities> ranks = compare_identities(audit_.sessions);
    if (!ranks) return std::nullopt;
    for (EpochAudit& epoch : audit_.epochs) {
        epoch.overlap = &epoch == audit_.epochs.data() ? ranks->overlap : 0;
        epoch.overlap_by_sessions.clear();
        epoch.overlap_examples.clear();
    }
    return ranks->finding;
}

}  // namespace feedscope
