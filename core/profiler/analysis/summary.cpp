#include "feedscope/analysis/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/base/units.h"

namespace feedscope {

Summary summarize(const SessionReader& session) {
    Summary summary{.info = session.info(),
                    .state = session.state(),
                    .epochs = session.epochs(),
                    .peak_bytes = session.peak_bytes(),
                    .peak_pinned_bytes = session.peak_pinned_bytes(),
                    .violations = session.violations(),
                    .skipped = session.skipped(),
                    .warnings = session.warnings(),
                    .decisions = session.decisions()};
    summary.verdict = judge(session, summary.info, summary.state, summary.epochs);
    summary.trial = trial_of(session);
    return summary;
}

Summary summarize_with_advice(const SessionReader& session) {
    Summary summary = summarize(session);
    summary.verdict = diagnose(session);
    summary.loop = loop_figures(session);
    summary.hotspots = hotspots_of(session, summary.info, summary.epochs);
    summary.values = batch_values(session, summary.epochs);
    return summary;
}

Summary summarize_job(std::span<const std::filesystem::path> files) {
    if (files.size() == 1) {
        Summary summary = summarize_with_advice(SessionReader(files[0]));
        summary.problems = problems_in(files);
        summary.siblings = siblings_of(files[0]);
        return summary;
    }
    RankComparison job = compare_ranks(files);
    Summary summary = summarize_with_advice(SessionReader(job.telling().file));
    for (std::string& warning : violations_on_other_ranks(job))
        summary.warnings.push_back(std::move(warning));
    summary.problems = problems_in(files);
    summary.job = std::move(job);
    return summary;
}

std::vector<std::string> violations_on_other_ranks(const RankComparison& job) {
    std::vector<std::string> sentences;
    for (const RankRow& rank : job.ranks) {
        if (&rank == &job.telling()) continue;
        const std::vector<Violation> violations = SessionReader(rank.file).violations();
        if (violations.empty()) continue;
        sentences.push_back(fmt::format("Rank {} ({}) has {}; {}.", rank.rank, rank.file.filename().string(),
                                        format_counted(std::ssize(violations), "violation"),
                                        violations.front().sentence()));
    }
    return sentences;
}

std::vector<std::filesystem::path> siblings_of(const std::filesystem::path& session) {
    std::vector<std::filesystem::path> files = rank_sessions(session);
    std::erase_if(files,
                  [&](const std::filesystem::path& file) { return file.filename() == session.filename(); });
    return files;
}

std::string mention_of_siblings(std::span<const std::filesystem::path> siblings) {
    if (siblings.empty()) return {};
    return fmt::format(
        "This is one rank alone. Beside it {} {}{}; give them all, or their name without the rank, to take "
        "them together.",
        siblings.size() == 1 ? "lies" : "lie", siblings.front().filename().string(),
        siblings.size() == 1 ? "" : fmt::format(" and {} more", siblings.size() - 1));
}

Decision standing_decision(const std::vector<Decision>& decisions, std::string_view topic) {
    const auto found = std::find_if(decisions.rbegin(), decisions.rend(),
                                    [&](const Decision& each) { return each.topic == topic; });
    return found == decisions.rend() ? Decision() : *found;
}

double hit_rate(const EpochRecord& epoch) {
    if (epoch.picks() == 0) return 0;
    return 1 - static_cast<double>(epoch.served[Tier::Source]) / static_cast<double>(epoch.picks());
}

}  // namespace feedscope
