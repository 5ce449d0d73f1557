// Trains with the window open, turning through its pages, and fails if memory, threads, open files or the
// session's log grow.
// usage: soak [MINUTES]
#include <fmt/format.h>
#include <malloc.h>

#include <QTemporaryDir>
#include <algorithm>
#include <clocale>
#include <stdexcept>
#include <utility>

#include "feedscope/base/files.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/statistics.h"
#include "feedscope/run/built_in_models.h"
#include "window_driver.h"

namespace feedscope::bench {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsPerPage = 2;
constexpr int kQuarters = 4;
constexpr std::uintmax_t kLongestLog = 24 << 20;

// Every tier is in use and evicts, and a violation comes in each epoch.
constexpr const char* kPipeline = R"(
source = {kind = "synthetic", samples = 20000, shape = [3, 16, 16], nan_at = [17]}
loader = {batch_size = 64, device = "emulated"}
tiers = {vram = "8MiB", ram = "16MiB", disk = "16MiB"}
transform = [{op = "horizontal_flip"}]
workload = {kind = "fixed", step_ms = 20}
guards = {action = "log"}
run = {epochs = 100000}
)";

struct Watched {
    const char* name;
    double (*measure)();
    double allowed_growth;  // from the second quarter to the last
    std::array<std::vector<double>, kQuarters> looks;
};

double entriesIn(const fs::path& folder) {
    return static_cast<double>(std::distance(fs::directory_iterator(folder), {}));
}

bool soak(const fs::path& folder, double seconds) {
    std::array<Watched, 4> watched{{
        {"Memory, MB", [] { return static_cast<double>(process_memory()) / 1e6; }, 20},
        {"Allocated, MB", [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd) / 1e6; },
         20},
        {"Threads", [] { return entriesIn("/proc/self/task"); }, 2},
        {"Open files", [] { return entriesIn("/proc/self/fd"); }, 2},
    }};
    write_file(folder / "soak.toml", kPipeline);
    WindowDriver driver;
    driver.startRun(folder / "soak.toml", {});
    const int pages = driver.window.findChild<QTabBar*>("pageTabs")->count();
    const Nanoseconds start = now();
    std::uintmax_t longest_log = 0;
    std::int64_t steps = 0;
    for (int turn = 0;; ++turn) {
        const auto quarter = static_cast<int>(to_seconds(now() - start) / seconds * kQuarters);
        if (quarter >= kQuarters) break;
        if (turn % pages == 0) driver.selectAStep();
        driver.showPage(turn % pages);
        waitFor(kSecondsPerPage);
        for (Watched& each : watched) each.looks[quarter].push_back(each.measure());
        // A run that has stalled would be flat too.
        const std::int64_t recorded = SessionReader(driver.window.workspace().session()).step_count();
        if (std::exchange(steps, recorded) == recorded) throw std::runtime_error("the run has stalled");
        longest_log =
            std::max(longest_log, fs::file_size(driver.window.workspace().session().string() + "-wal"));
    }
    driver.stopRun();

    fmt::print(
        "| Median in each quarter | 1 | 2 | 3 | 4 | Allowed from 2 to 4 |\n|---|--:|--:|--:|--:|--:|\n");
    bool is_flat = true;
    for (Watched& each : watched) {
        std::array<double, kQuarters> medians{};
        for (int quarter = 0; quarter < kQuarters; ++quarter)
            medians[quarter] = percentile(each.looks[quarter], 50);
        const bool has_grown = medians[3] - medians[1] > each.allowed_growth;
        fmt::print("| {} | {:.0f} | {}{} |\n", each.name, fmt::join(medians, " | "), each.allowed_growth,
                   has_grown ? ", missed" : "");
        is_flat &= !has_grown;
    }
    const SessionReader session(driver.window.workspace().session());
    fmt::print("\n{} steps made a session of {}, whose log was at most {}.\n", session.step_count(),
               format_bytes(session.size_bytes()), format_bytes(static_cast<std::int64_t>(longest_log)));
    return is_flat && longest_log < kLongestLog;
}

}  // namespace
}  // namespace feedscope::bench

// NOLINTNEXTLINE(bugprone-exception-escape): what escapes is a failure to print the failure.
int main(int argc, char** argv) {
    feedscope::let_torch_threads_sleep();
    const QTemporaryDir folder;
    for (const char* variable : {"XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"})
        qputenv(variable, folder.path().toLocal8Bit());
    if (!qEnvironmentVariableIsSet("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
    const feedscope::bench::Application application(argc, argv);
    std::setlocale(LC_NUMERIC, "C");
    try {
        const double minutes = std::max(argc > 1 ? std::stod(argv[1]) : 20, 1.0);
        return feedscope::bench::soak(folder.path().toStdString(), minutes * 60) ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "soak: {}\n", error.what());
        return 2;
    }
}
