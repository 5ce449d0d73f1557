#include "feedscope/pages/overview/overview.h"

#include <QRegularExpression>
#include <cmath>
#include <limits>

#include "feedscope/analysis/summary.h"
#include "feedscope/base/units.h"
#include "feedscope/report/html_report.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope {
namespace {

using test::kMs;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

RunInfo run_of(std::int64_t epochs, std::int64_t steps_per_epoch) {
    return {.name = "scripted",
            .workload = "cnn",
            .guard_action = "log",
            .device = "cpu",
            .started_at = 1,
            .epochs = epochs,
            .steps_per_epoch = steps_per_epoch,
            .batch_size = 4,
            .prefetch = 4,
            .budget_bytes = {{0, 4 * kMiB, 0, 0}}};
}

// A real session file, whose steps take the times that the test says.
class ScriptedRun {
public:
    explicit ScriptedRun(const RunInfo& info)
        : info_(info), recorder_({.keep_steps = info.recorded}), writer_(file(), info, recorder_) {}

    std::filesystem::path file() const { return folder_ / "run.feedscope"; }
    Recorder& recorder() { return recorder_; }

    // Each computes for 10 ms, and RAM serves one of its four picks.
    void add_steps(std::int64_t count, Nanoseconds wait_ms = 2, std::optional<double> loss = 1,
                   bool paused = false) {
        for (const std::int64_t end = next_ + count; next_ < end; ++next_) {
            const Nanoseconds wait = wait_ms * kMs;
            recorder_.add_step(
                {next_, next_ / info_.steps_per_epoch, now(), wait, 10 * kMs, wait + 10 * kMs, loss, paused},
                {.ready = (5 + next_ % 7) * kMs,
                 .ready_when_asked = 2,
                 .picks = {{.served = Tier::Ram}, {}, {}, {}},
                 .spans = {{.work = {{0, kMs}}}},
                 .used_bytes = {{0, kMiB, 0, 0}}});
        }
    }

    Overview finish(RunStatus status = RunStatus::Finished, const std::string& message = "") {
        recorder_.end(status, message);
        writer_.finish();
        return OverviewFollower(file()).refresh();
    }

private:
    test::Scratch folder_;
    RunInfo info_;
    std::int64_t next_ = 0;
    Recorder recorder_;
    SessionWriter writer_;
};

std::size_t column_of(const Chart& chart, double step) {
    return std::find_if(chart.columns.begin(), chart.columns.end(),
                        [&](const Column& column) { return step < column.to; }) -
           chart.columns.begin();
}

const Series& series_of(const Chart& chart, Ink ink) {
    return *std::find_if(chart.series.begin(), chart.series.end(),
                         [&](const Series& series) { return series.ink == ink; });
}

}  // namespace

class OverviewTest : public QObject {
    Q_OBJECT

private slots:
    void aMergedBarShowsItsSlowestStep() {
        ScriptedRun run(run_of(1, 40000));
        run.add_steps(35001);
        run.add_steps(1, 500);
        run.add_steps(4998);
        const Chart steps = run.finish().charts.steps;

        QVERIFY(std::ssize(steps.columns) <= kMostColumns);
        QCOMPARE(steps.columns.back().to, 40000);
        const std::size_t stall = column_of(steps, 35001);
        QCOMPARE(series_of(steps, Ink::Wait).values[stall], 510);
        QCOMPARE(series_of(steps, Ink::Wait).values[stall - 1], 12);
        VERIFY_CONTAINS(steps.columns[stall].hover, "the slowest is step 35,001");
        VERIFY_CONTAINS(steps.heading.caption, "the slowest of every 128");
        VERIFY_CONTAINS(steps.heading.caption, "peak 510 ms, off the scale");
    }

    void followingGivesWhatOneLookGives() {
        ScriptedRun run(run_of(3, 700));
        OverviewFollower follower(run.file());
        QCOMPARE(follower.refresh().charts.steps.why_empty, "Waiting for the first step.");
        std::int64_t done = 0;
        for (const std::int64_t count : {3, 98, 730, 1, 1000, 268}) {
            for (int i = 0; i < 30; ++i)
                run.recorder().add_findings(
                    {.violations = {{"finite", "loss", done, 0, 0, std::to_string(i)}}});
            run.add_steps(count, count % 5, 1.0 / static_cast<double>(count));
            done += count;
            QTRY_COMPARE(follower.refresh().progress.done, static_cast<double>(done) / 2100);
        }
        const Overview at_once = run.finish();
        const Overview followed = follower.refresh();

        QVERIFY(followed.charts == at_once.charts);
        QVERIFY(followed.figures == at_once.figures);
        QVERIFY(followed.violations == at_once.violations);
        QVERIFY(followed.status == at_once.status);
        QCOMPARE(followed.violations.count, 180);
        QCOMPARE(followed.violations.latest.rows.size(), kLatestViolations);
        QCOMPARE(followed.violations.latest.rows.front().cells[1].text, "1,832");
    }

    void figuresCompareTheLastTwoEpochs() {
        ScriptedRun run(run_of(2, 50));
        run.add_steps(50, 30);
        run.add_steps(50, 10);
        const Overview overview = run.finish();

        std::string figures;
        for (const Figure& each : overview.figures)
            figures += each.value + " " + each.unit + ", " + each.was + "; ";
        QCOMPARE(figures,
                 "200 samples/s, was 100; 50.0 %, was 75.0 %; 10.0 ms, was 30.0 ms; 25.0 %, was 25.0 %; ");
        QCOMPARE(overview.progress.epoch, "Epoch 1 (2nd of 2)");
        QCOMPARE(overview.progress.time_left, "");
    }

    void pausedStepsAreMarkedAndLeftOut() {
        ScriptedRun run(run_of(1, 5));
        run.add_steps(2);
        run.add_steps(1, 900, 1, true);
        run.add_steps(2);
        const Overview overview = run.finish();

        const Chart& steps = overview.charts.steps;
        QVERIFY(!series_of(steps, Ink::Wait).values[2]);
        QVERIFY(series_of(steps, Ink::Selection).values[2] && !series_of(steps, Ink::Selection).values[3]);
        QCOMPARE(steps.heading.legend.front().label, "paused");
        QCOMPARE(overview.figures[2].value, "2.00");
    }

    void lossesThatAreNotFiniteLeaveMarkedGaps() {
        ScriptedRun run(run_of(1, 4));
        for (const double loss : {2.0, kNan, std::numeric_limits<double>::infinity(), 3e30})
            run.add_steps(1, 2, loss);
        const Chart loss = run.finish().charts.loss;

        QVERIFY((series_of(loss, Ink::Text).values == std::vector<std::optional<double>>{2, {}, {}, 3e30}));
        VERIFY_CONTAINS(loss.heading.caption, "NaN or Inf in 2 steps");
        VERIFY_CONTAINS(loss.columns[3].hover, "3.00e+30");
        QVERIFY(!QString::fromStdString(html_report(run.file(), true))
                     .contains(QRegularExpression("\\b(nan|inf)\\b")));
    }

    void aBarOffTheScaleKeepsItsWaitAndANewEpochDoesNotSpeakYet() {
        ScriptedRun run(run_of(2, 100));
        run.add_steps(1, 500);
        run.add_steps(99, 2);
        run.add_steps(2, 3);
        const Overview overview = run.finish();
        const Chart& steps = overview.charts.steps;
        QVERIFY(steps.y.high < 100 && series_of(steps, Ink::Compute).values[0] < steps.y.high / 10);
        QCOMPARE(overview.figures[0].scope, "epoch 0");
        VERIFY_CONTAINS(overview.verdict.detail, "epoch 0");
    }

    void emptyChartsSayWhy() {
        RunInfo info = run_of(1, 3);
        info.workload = "fixed";
        ScriptedRun lossless(info);
        lossless.add_steps(3, 2, std::nullopt);
        VERIFY_CONTAINS(lossless.finish().charts.loss.why_empty, "“simulated step” trains no model");

        info.recorded = false;
        ScriptedRun unrecorded(info);
        unrecorded.add_steps(3);
        const Overview overview = unrecorded.finish();
        VERIFY_CONTAINS(overview.charts.steps.why_empty, "Set run.record to true");
        VERIFY_CONTAINS(overview.views.why_empty, "run.record is false");
        QCOMPARE(overview.figures[0].value, "333");
    }

    void tiersSayWhatTheyAre() {
        ScriptedRun on_cpu(run_of(1, 3));
        on_cpu.add_steps(3);
        const Overview overview = on_cpu.finish();
        std::string gauges;
        for (const Gauge& gauge : overview.tiers.gauges) gauges += gauge.usage + "|" + gauge.served + "|";
        QCOMPARE(gauges, "no CUDA device||1.00 of 4.00 MiB|25.0%|off||no tier had them|75.0%|");
        VERIFY_CONTAINS(overview.status.memory, "no CUDA device");

        RunInfo info = run_of(1, 3);
        info.device = "emulated";
        info.budget_bytes[Tier::Vram] = kMiB;
        const Overview emulated = ScriptedRun(info).finish();
        VERIFY_CONTAINS(emulated.tiers.gauges[0].usage, "emulated");
        VERIFY_CONTAINS(emulated.status.memory, "emulated");
    }

    void downloadsShowBesideTheDiskCache() {
        RunInfo info = run_of(1, 3);
        info.download_bytes = 3 * kMiB;
        const Gauge alone = ScriptedRun(info).finish().tiers.gauges[2];
        QCOMPARE(alone.usage, "downloads only");
        VERIFY_CONTAINS(alone.hover, "3.00 MiB set aside for downloads");

        info.budget_bytes[Tier::Disk] = 5 * kMiB;
        const Gauge shared = ScriptedRun(info).finish().tiers.gauges[2];
        VERIFY_CONTAINS(shared.usage, "of 5.00 MiB");
        VERIFY_CONTAINS(shared.hover, "3.00 MiB set aside for downloads");
    }

    void theReportStatesTheSummarysFigures() {
        ScriptedRun run(run_of(2, 50));
        run.add_steps(50, 30);
        run.add_steps(50, 10);
        run.finish();
        const Summary summary = summarize(SessionReader(run.file()));
        const std::string html = html_report(run.file(), true);
        const auto states = [&](const std::string& text) { return html.find(text) != std::string::npos; };

        QVERIFY(states(summary.verdict.text));
        QVERIFY(states("<b>" + format_count(summary.epochs[1].picks_per_s) + "</b>"));
        QVERIFY(states(">" + format_percent(summary.epochs[0].wait_share) + "%</td>"));
        for (const char* chart : {"Steps", "Loss", "Prefetch latency", "Queue depth", "Tier occupancy"}) {
            QVERIFY(states(std::string("aria-label=\"") + chart));
        }
        QVERIFY(!QString::fromStdString(html).contains(QRegularExpression("<script|<link|https?:")));
    }

    void theReportEscapesUsersTextAndCanLeavePicturesOut() {
        const std::string markup = "<u>\"&{}";
        RunInfo info = run_of(1, 2);
        info.name = info.pipeline = info.source_path = info.host = info.workload = info.cpu_model = markup;
        ScriptedRun run(info);
        run.recorder().add_step({}, {.skipped = {{1, markup, markup}}});
        run.recorder().add_findings({.warnings = {markup}});
        run.recorder().add_findings(
            {.violations = {{.guard = markup, .message = markup, .origin = markup, .thumbnail = "red"}}});
        run.recorder().offer_views([&] {
            return std::vector<ViewRecord>{
                {.key = {7, 1}, .origin = markup, .format = markup, .thumbnail = "view"}};
        });
        run.finish(RunStatus::Failed, markup);

        const QString html = QString::fromStdString(html_report(run.file(), true));
        QVERIFY(!html.contains("<u>"));
        QVERIFY(html.contains("&lt;u&gt;&quot;&amp;{}"));
        QVERIFY(html.contains("data:image/png;base64,cmVk") &&
                html.contains("data:image/png;base64,dmlldw=="));
        const QString bare = QString::fromStdString(html_report(run.file(), false));
        QVERIFY(!bare.contains("<img") && !bare.contains("base64"));
        QVERIFY(bare.contains("7:1:0"));
    }
};

FEEDSCOPE_TEST(OverviewTest);

}  // namespace feedscope

#include "overview_test.moc"
