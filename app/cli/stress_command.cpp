#include <fmt/format.h>

#include "commands.h"
#include "feedscope/report/json_text.h"
#include "terminal.h"

namespace feedscope::cli {
namespace {

Json to_json(const StressOutcome& outcome, std::uint64_t seed) {
    Json failures = Json::array();
    for (const StressFailure& failure : outcome.failures)
        failures.push_back(
            {{"cycle", failure.cycle}, {"settings", failure.settings}, {"message", failure.message}});
    return {{"passed", outcome.over_threshold.empty()},
            {"seed", seed},
            {"cycles", outcome.cycles},
            {"picks", outcome.served.sum()},
            {"served", by_name(kTiers, outcome.served)},
            {"slowest_ms", outcome.slowest_ms},
            {"slowest_operation", outcome.slowest_operation},
            {"memory_growth_bytes", outcome.memory_bytes},
            {"failures", failures},
            {"over_threshold", outcome.over_threshold}};
}

std::string to_text(const StressOutcome& outcome, std::uint64_t seed) {
    const auto served = [&](Tier tier) { return format_count(static_cast<double>(outcome.served[tier])); };
    std::string text = fmt::format(
        "Seed {}: {}, of which {} failed\n{} equal the reference (VRAM {}, RAM {}, disk {}, source {})\n"
        "Slowest: {} ms, {}\nThe process grew by {}\n",
        seed, format_counted(outcome.cycles, "cycle"), outcome.failures.size(),
        format_counted(outcome.served.sum(), "sample"), served(Tier::Vram), served(Tier::Ram),
        served(Tier::Disk), served(Tier::Source), format_figure(outcome.slowest_ms),
        outcome.slowest_operation, format_bytes(outcome.memory_bytes));
    for (const StressFailure& failure : outcome.failures) {
        text += fmt::format("\nCycle {0}: {1}\n  {2}\n  To repeat it, add --first-cycle {0} --cycles 1\n",
                            failure.cycle, failure.message, failure.settings);
    }
    for (const std::string& sentence : outcome.over_threshold)
        text += fmt::format("\nFAILED: {}\n", sentence);
    return text;
}

}  // namespace

ExitStatus stress_command(const Arguments& arguments) {
    const RunControl& control = stop_on_signals();
    const StressOutcome outcome = stress(arguments.stress, control);
    const std::uint64_t seed = arguments.stress.seed;
    print(arguments.json ? json_text(to_json(outcome, seed)) : to_text(outcome, seed));
    if (control.stopped()) return ExitStatus::Interrupted;
    return outcome.over_threshold.empty() ? ExitStatus::Ok : ExitStatus::Finding;
}

}  // namespace feedscope::cli
