// Times the library's tensor operations against LibTorch's, in interleaved rounds, and prints the medians.
// usage: library_bench [PART_OF_A_NAME]
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <algorithm>

#include "contest.h"
#include "feedscope/base/clock.h"
#include "feedscope/base/machine.h"

namespace feedscope::bench {
namespace {

constexpr int kRounds = 15;
constexpr Nanoseconds kRoundLength = 100'000'000;

double microseconds_per_call(const std::function<void()>& work) {
    const Nanoseconds start = now();
    int calls = 0;
    for (; now() - start < kRoundLength; ++calls) work();
    return to_ms(now() - start) * 1000 / calls;
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

bool meets_target(const Contest& contest) {
    contest.ours();
    contest.peer();
    std::vector<double> ours;
    std::vector<double> peer;
    for (int round = 0; round < kRounds; ++round) {
        ours.push_back(microseconds_per_call(contest.ours));
        peer.push_back(microseconds_per_call(contest.peer));
    }
    const double ratio = median(peer) / median(ours);
    fmt::print("| {} | {:.1f} | {:.1f} | {:.2f} | {} |\n", contest.name, median(ours), median(peer), ratio,
               contest.target > 0
                   ? fmt::format("{}{}", contest.target, ratio < contest.target ? ", missed" : "")
                   : "");
    return ratio >= contest.target;
}

}  // namespace
}  // namespace feedscope::bench

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark that throws has nothing to report.
int main(int argc, char** argv) {
    using namespace feedscope::bench;
    at::set_num_threads(feedscope::usable_cpus());
    fmt::print(
        "| Work, on {} threads | Feedscope, µs | LibTorch, µs | Ratio | Target |\n|---|--:|--:|--:|--:|\n",
        at::get_num_threads());
    bool all_met = true;
    for (const auto make : {skeleton_contests, stacker_contests}) {
        for (const Contest& contest : make()) {
            if (argc < 2 || contest.name.find(argv[1]) != std::string::npos) all_met &= meets_target(contest);
        }
    }
    return all_met ? 0 : 1;
}
