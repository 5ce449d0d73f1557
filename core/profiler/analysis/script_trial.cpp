#include "feedscope/analysis/script_trial.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/session/source_file.h"

namespace feedscope {

CodeChecksums code_checksums(const SessionReader& session) {
    CodeChecksums checksums;
    for (const FrameNode& node : session.frames()) {
        if (node.frame.is_own && node.file_checksum != 0) checksums[node.frame.file] = node.file_checksum;
    }
    return checksums;
}

std::vector<std::string> edited_between(const CodeChecksums& before, const CodeChecksums& after) {
    std::vector<std::string> names;
    for (const auto& [path, checksum] : before) {
        if (const auto later = after.find(path); later != after.end() && later->second != checksum)
            names.push_back(std::filesystem::path(path).filename());
    }
    return names;
}

CodeChecksums code_checksums_now(const CodeChecksums& of, double unchanged_since) {
    CodeChecksums checksums;
    for (const auto& [path, checksum] : of) {
        if (const auto file = read_source_file(path); file && file->written_at <= unchanged_since)
            checksums[path] = file->checksum;
    }
    return checksums;
}

// Whole epochs where they fit, since workers start once in each. Two at least, if two fit in twice the time:
// the first is not warm.
ScriptTrialPlan plan_script_trial(const std::filesystem::path& session, const Advice& advice) {
    constexpr double kWantedSeconds = 30;
    const SessionReader reader(session);
    const RunInfo info = reader.info();
    const std::vector<EpochRecord> epochs = reader.epochs();
    const EpochRecord* judged = judged_epoch(epochs);
    if (judged == nullptr)
        throw SessionError(session.string() + " has measured nothing to compare a trial with");

    const double step_s =
        static_cast<double>(judged->served.sum()) / static_cast<double>(judged->steps) / advice.picks_per_s;
    const std::int64_t ran = epochs.back().first_step + epochs.back().steps;
    const std::int64_t epoch = std::max(longest_epoch(epochs), info.steps_per_epoch);
    const auto fit = static_cast<std::int64_t>(std::min(kWantedSeconds / step_s, static_cast<double>(ran)));
    const bool needs_two = advice.set.starts_with("persistent_workers") ||
                           (ran > epoch && static_cast<double>(epoch) * step_s <= kWantedSeconds);
    const std::int64_t steps =
        needs_two ? std::max<std::int64_t>(fit / epoch, 2) * epoch : std::max(fit, 2 * kFewestTellingSteps);
    const CodeChecksums code = info.host == host_name() ? code_checksums(reader) : CodeChecksums();
    return {steps,
            static_cast<double>(steps) * step_s,
            {info.name, session, advice.set, {advice.picks_per_s, advice.wait_share}},
            edited_between(code, code_checksums_now(code))};
}

}  // namespace feedscope
