// Drives the real window with mouse and key events, and holds it to its targets.
// usage: window_bench [open] [frames] [tasks] [cost] [SESSION.feedscope]
// With no part named it runs all four. A session takes the place of the million steps that it would record.
#include <fmt/format.h>

#include <QProcess>
#include <QTemporaryDir>
#include <algorithm>
#include <clocale>
#include <fstream>

#include "feedscope/analysis/summary.h"
#include "feedscope/base/files.h"
#include "feedscope/base/statistics.h"
#include "feedscope/run/built_in_models.h"
#include "widgets/common/chart_view.h"
#include "widgets/shell/page_tabs.h"
#include "widgets/timeline/lane_view.h"
#include "window_driver.h"

namespace feedscope::bench {
namespace {

namespace fs = std::filesystem;

constexpr double kMostOpeningSeconds = 2;
constexpr double kMostMegabytes = 500;
constexpr double kLeastFramesPerSecond = 30;
constexpr double kLongestTaskMs = 100;
constexpr double kLeastThroughput = 0.95;

constexpr double kSecondsOfFrames = 1.5;
constexpr double kSecondsPerPage = 3;
constexpr int kRounds = 5;

constexpr const char* kFashionMnist = FEEDSCOPE_EXAMPLES "/fashion-mnist.toml";
constexpr const char* kTwoEpochs = "run.epochs=2";
constexpr const char* kTrainInWindow = "--train-with-page";
constexpr const char* kMillionSteps = R"(
source = {kind = "synthetic", samples = 100000, shape = [1, 4, 4]}
loader = {batch_size = 4}
workload = {kind = "none"}
run = {epochs = 40}
)";

class Table {
public:
    void note(const std::string& what, const std::string& figure, const std::string& target = "") {
        fmt::print("| {} | {} | {} |\n", what, figure, target);
        std::fflush(stdout);
    }
    void judge(const std::string& what, const std::string& figure, double target, bool met) {
        note(what, figure, fmt::format("{}{}", target, met ? "" : ", missed"));
        all_met_ &= met;
    }
    void under(const std::string& what, double figure, double target, const std::string& more = "") {
        judge(what, format_figure(figure) + more, target, figure < target);
    }
    bool allMet() const { return all_met_; }

private:
    bool all_met_ = true;
};

// Returns what it printed.
QByteArray runChild(const QString& program, const QStringList& arguments) {
    QProcess child;
    child.start(program, arguments);
    if (child.waitForFinished(-1) && child.exitStatus() == QProcess::NormalExit && child.exitCode() == 0)
        return child.readAllStandardOutput();
    throw std::runtime_error((program + " failed: " + child.readAllStandardError()).toStdString());
}

fs::path recordMillionSteps(const fs::path& folder) {
    write_file(folder / "million.toml", kMillionSteps);
    fs::path session = folder / "million.feedscope";
    runChild(FEEDSCOPE_PROGRAM, {"run", qt((folder / "million.toml").native()), "-o", qt(session.native())});
    return session;
}

double peakMegabytes() {
    std::ifstream status("/proc/self/status");
    double kibibytes = 0;
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    status >> kibibytes;
    return kibibytes * 1024 / 1e6;
}

std::string titleOf(int page) {
    return PageTabs::titles().at(page).toStdString();
}

void measureOpening(Table& table, const fs::path& session) {
    WindowDriver driver;
    driver.waitUntilIdle();
    table.note("Peak memory of the empty window, MB", format_figure(peakMegabytes()));
    const Nanoseconds start = now();
    driver.openSession(session);
    const double seconds = to_seconds(now() - start);
    const std::string steps = format_counted(SessionReader(session).step_count(), "step");
    table.under("Opening " + steps + " until the Overview is painted, s", seconds, kMostOpeningSeconds);
    table.under("Peak memory by then, MB", peakMegabytes(), kMostMegabytes);
    for (const bool selects : {false, true}) {
        if (selects) driver.selectAStep();
        for (int page = 0; page < PageTabs::titles().size(); ++page) {
            driver.showPage(page);
            driver.waitUntilIdle();
        }
    }
    table.under("Peak memory after visiting every page, MB", peakMegabytes(), kMostMegabytes);
}

// `move` must change what the lanes show. A frame lasts from its event until they have been painted.
void measureFrames(Table& table, const std::string& what, LaneView& lanes,
                   const std::function<void()>& move) {
    Application::instance().watch(&lanes);
    int frames = 0;
    Nanoseconds slowest = 0;
    const Nanoseconds start = now();
    for (; to_seconds(now() - start) < kSecondsOfFrames; ++frames) {
        const Nanoseconds began = now();
        const std::int64_t paints = Application::instance().paints();
        const TimeRange before = lanes.shown();
        move();
        if (lanes.shown() == before) throw std::runtime_error("the Timeline did not move: " + what);
        waitUntil([&] { return Application::instance().paints() > paints; });
        slowest = std::max(slowest, now() - began);
    }
    const double rate = frames / to_seconds(now() - start);
    table.judge(what + ", frames/s",
                fmt::format("{:.0f} (slowest {} ms)", rate, format_figure(to_ms(slowest))),
                kLeastFramesPerSecond, rate >= kLeastFramesPerSecond);
}

// Drags on and on in one direction, so that it reaches what has not been read, and turns at the run's ends.
void measurePanning(Table& table, const std::string& level, LaneView& lanes) {
    constexpr int kPixelsPerFrame = 12;
    QPoint pointer = lanes.scene().plot().center();
    int direction = 1;
    QTest::mousePress(&lanes, Qt::LeftButton, {}, pointer);
    measureFrames(table, "Panning with " + level, lanes, [&] {
        if (lanes.shown().from <= 0) direction = -1;
        if (lanes.shown().to >= lanes.scene().data.whole->tracks.end()) direction = 1;
        pointer.rx() += direction * kPixelsPerFrame;
        dragTo(lanes, pointer);
    });
    QTest::mouseRelease(&lanes, Qt::LeftButton, {}, pointer);
}

void measureTimeline(Table& table, const fs::path& session) {
    WindowDriver driver;
    driver.openSession(session);
    driver.selectAStep();
    driver.showPage(static_cast<int>(PageId::Timeline));
    driver.waitUntilIdle();
    LaneView& lanes = *driver.window.findChild<LaneView*>();
    const double run = lanes.scene().data.whole->tracks.end();
    const auto steps = static_cast<double>(lanes.scene().data.whole->stored_steps);
    for (const double share : {0.7, 0.1, 1e-2, 1e-3, 1e-4, 1e-5}) {
        if (share * steps < 5) break;
        while (lanes.shown().length() < share * run) turnWheel(lanes, -1);
        while (lanes.shown().length() > share * run) turnWheel(lanes, 1);
        driver.waitUntilIdle();
        const std::string level = fmt::format("about {} steps in view", format_count(share * steps));
        measurePanning(table, level, lanes);
        driver.waitUntilIdle();
        // In by a factor of five and out again, so that the levels between are drawn too.
        int frame = 0;
        measureFrames(table, "Zooming from " + level, lanes, [&] {
            const int notches = share * steps < 50 ? 2 : 6;
            turnWheel(lanes, frame++ / notches % 2 == 0 ? 1 : -1);
        });
    }
}

// Starts an endless run of the Fashion-MNIST example, and calls `visit` for each page, which is to show it.
void tourLiveRun(Overrides overrides, int rounds, const std::function<void(WindowDriver&, int page)>& visit) {
    WindowDriver driver;
    overrides.emplace_back("run.epochs=100000");
    driver.startRun(kFashionMnist, overrides);
    for (int round = 0; round < rounds; ++round) {
        if (round > 0) driver.selectAStep();
        for (int page = 0; page < PageTabs::titles().size(); ++page) visit(driver, page);
    }
    if (!driver.window.workspace().isRunning()) throw std::runtime_error("the live run ended early");
    driver.stopRun();
}

void measureTasks(Table& table) {
    std::vector<Task> longest(PageTabs::titles().size());
    Application::instance().takeLongestTask();
    bool started = false;
    tourLiveRun({}, 2, [&](WindowDriver& driver, int page) {
        if (!std::exchange(started, true)) {
            const Task task = Application::instance().takeLongestTask();
            table.under("Longest UI task in starting a run, ms", to_ms(task.length), kLongestTaskMs,
                        " (" + task.what + ")");
        }
        driver.showPage(page);
        waitFor(kSecondsPerPage);
        const Task task = Application::instance().takeLongestTask();
        if (task.length > longest[page].length) longest[page] = task;
    });
    for (int page = 0; const Task& task : longest) {
        table.under("Longest UI task of a live cnn run on " + titleOf(page++) + ", ms", to_ms(task.length),
                    kLongestTaskMs, " (" + task.what + ")");
    }
}

// With a model that only sleeps, what differs between the pages is their own work.
int costliestPage(Table& table) {
    std::vector<double> shares;
    tourLiveRun({"workload.kind=fixed", "workload.step_ms=15"}, 1, [&](WindowDriver& driver, int page) {
        driver.showPage(page);
        waitFor(1);
        shares.push_back(coresUsedIn(kSecondsPerPage));
        table.note("Share of a core with a sleeping model on " + titleOf(page),
                   format_percent(shares.back()) + "%");
    });
    return static_cast<int>(std::max_element(shares.begin() + 1, shares.end()) - shares.begin());
}

double warmPicksPerSecond(const fs::path& session) {
    const Summary summary = summarize(SessionReader(session));
    if (summary.state.status != RunStatus::Finished) throw std::runtime_error("the run did not finish");
    return summary.epochs.back().picks_per_s;
}

int trainInWindow(int page) {
    WindowDriver driver;
    driver.startRun(kFashionMnist, {kTwoEpochs});
    driver.showPage(page);
    waitUntil([&] { return !driver.window.workspace().isRunning(); });
    fmt::print("{}\n", warmPicksPerSecond(driver.window.workspace().session()));
    return 0;
}

// Each run has a process of its own. Those with a window come before and after the one without, by turns.
void measureCost(Table& table, const fs::path& folder) {
    const std::array pages{static_cast<int>(PageId::Overview), costliestPage(table)};
    std::array<std::vector<double>, 2> ratios;
    const auto in_window = [&](int which) {
        return runChild(QApplication::applicationFilePath(), {kTrainInWindow, QString::number(pages[which])})
            .trimmed()
            .toDouble();
    };
    for (int round = 0; round < kRounds; ++round) {
        const fs::path session = folder / fmt::format("plain-{}.feedscope", round);
        const int first = round % 2;
        const double before = in_window(first);
        runChild(FEEDSCOPE_PROGRAM, {"run", kFashionMnist, "--set", kTwoEpochs, "-o", qt(session.native())});
        const double plain = warmPicksPerSecond(session);
        ratios[first].push_back(before / plain);
        ratios[1 - first].push_back(in_window(1 - first) / plain);
    }
    for (int which = 0; std::vector<double> & each : ratios) {
        const double median = percentile(each, 50);
        table.judge(fmt::format("Warm cnn throughput with {} open over that of `feedscope run`",
                                titleOf(pages[which++])),
                    fmt::format("{:.3f} ({:.3f} to {:.3f} in {} pairs)", median, percentile(each, 0),
                                percentile(each, 100), kRounds),
                    kLeastThroughput, median >= kLeastThroughput);
    }
}

int run(QStringList parts) {
    if (parts.size() == 2 && parts[0] == kTrainInWindow) return trainInWindow(parts[1].toInt());
    const QStringList all{"open", "frames", "tasks", "cost"};
    fs::path session;
    if (!parts.isEmpty() && parts.last().endsWith(".feedscope"))
        session = fs::absolute(parts.takeLast().toStdString());
    if (parts.isEmpty()) parts = all;
    for (const QString& part : parts) {
        if (!all.contains(part))
            throw std::runtime_error(
                "usage: window_bench [open] [frames] [tasks] [cost] [SESSION.feedscope]");
    }

    // Neither the user's settings nor their sessions are touched.
    const QTemporaryDir scratch;
    for (const char* name : {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"})
        qputenv(name, scratch.filePath(name).toLocal8Bit());
    const fs::path folder = scratch.path().toStdString();
    if (session.empty() && (parts.contains("open") || parts.contains("frames")))
        session = recordMillionSteps(folder);

    fmt::print("| The window, at {}×{} on Qt's {} platform | Measured | Target |\n|---|--:|--:|\n",
               kWindowSize.width(), kWindowSize.height(), QApplication::platformName().toStdString());
    Table table;
    // First, since the peak of memory is the process's.
    if (parts.contains("open")) measureOpening(table, session);
    if (parts.contains("frames")) measureTimeline(table, session);
    if (parts.contains("tasks")) measureTasks(table);
    if (parts.contains("cost")) measureCost(table, folder);
    return table.allMet() ? 0 : 1;
}

}  // namespace
}  // namespace feedscope::bench

int main(int argc, char** argv) {
    feedscope::let_torch_threads_sleep();
    if ((qgetenv("DISPLAY") + qgetenv("WAYLAND_DISPLAY") + qgetenv("QT_QPA_PLATFORM")).isEmpty())
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const feedscope::bench::Application application(argc, argv);
    QApplication::setOrganizationName("feedscope");
    std::setlocale(LC_NUMERIC, "C");
    try {
        return feedscope::bench::run(QApplication::arguments().mid(1));
    } catch (const std::exception& error) {
        fmt::print(stderr, "window_bench: {}\n", error.what());
        return 2;
    }
}
