#pragma once
#include <cmath>
#include <filesystem>
#include <map>

#include "feedscope/trace/prediction.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {

// By path: of the script, and of those of the user's other files that a stack has shown.
using CodeChecksums = std::map<std::string, std::uint32_t>;

// Throws SessionError.
CodeChecksums code_checksums(const SessionReader& session);
// The same files as they are on this machine, without those that were written after that Unix time.
CodeChecksums code_checksums_now(const CodeChecksums& of, double unchanged_since = HUGE_VAL);
// The names of the files that both have, with other contents.
std::vector<std::string> edited_between(const CodeChecksums& before, const CodeChecksums& after);

// A short run of a watched script, with --set and --steps, that puts a piece of advice to the test.
struct ScriptTrialPlan {
    std::int64_t steps = 0;
    double predicted_s = 0;  // of those steps, without the script's start-up
    PredictionRecord prediction;
    std::vector<std::string> edited;  // since the session, as far as this machine can tell
};

// `advice` is of the session's verdict. Throws SessionError.
ScriptTrialPlan plan_script_trial(const std::filesystem::path& session, const Advice& advice);

}  // namespace feedscope
