#include "feedscope/pages/compare/comparison.h"

#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/report/comparison_report.h"
#include "feedscope/session/session_writer.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// A run whose steps of 10 picks take what the script says.
struct Script {
    double step_ms = 10;
    double jitter = 0;  // each step is off by up to this share
    std::uint64_t seed = 0;
    std::int64_t epochs = 3;
    std::int64_t steps = 100;
    std::int64_t paused_step = -1;
    double slowness = 0;   // if set, the cores' own, which also varies by a tenth from epoch to epoch
    bool computes = true;  // if not, the steps take no notice of that
    RunInfo info{.name = "run", .workload = "cnn", .prefetch = 4};
};

Comparison compared(const Script& a, const Script& b) {
    const Scratch folder;
    for (const auto& [name, script] : {std::pair("a", a), std::pair("b", b)}) {
        Recorder recorder({.keep_steps = script.info.recorded});
        Rng rng(script.seed);
        Nanoseconds time = now();
        for (std::int64_t step = 0; step < script.epochs * script.steps; ++step) {
            const double cores =
                script.slowness * (0.9 + 0.2 * Rng(script.seed * 100 + step / script.steps).f64());
            const double cold = (step < script.steps ? 5 : 1) * (cores > 0 && script.computes ? cores : 1);
            PerTask<Cost> costs;
            costs[Task::Calibration] = {.count = 1, .cpu = std::llround(10'000 * cores)};
            const auto wall = static_cast<Nanoseconds>(script.step_ms * 1e6 * cold *
                                                       (1 + script.jitter * (2 * rng.f64() - 1)));
            if (step == script.paused_step) time += 60'000'000'000;
            recorder.add_step(
                {step, step / script.steps, time, wall / 4, wall - wall / 4, wall, 1.0,
                 step == script.paused_step},
                {.picks = std::vector<PickTrace>(10), .spans = {{.work = {{1}}}}, .costs = costs});
            time += wall;
        }
        recorder.end(RunStatus::Finished, "");
        RunInfo info = script.info;
        info.steps_per_epoch = script.steps;
        SessionWriter(folder / name, info, recorder).finish();
    }
    return compare_sessions(folder / "a", folder / "b");
}

}  // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aWideIntervalAroundOneCannotTell() {
        const Comparison noisy =
            compared({.jitter = 0.9, .steps = 12}, {.jitter = 0.9, .seed = 1, .steps = 12});
        QVERIFY(noisy.interval && noisy.interval->low < 0.9 && noisy.interval->high > 1.1);
        QCOMPARE(noisy.headline, "Cannot tell which is faster.");
        VERIFY_CONTAINS(noisy.verdict, "Cannot tell");
        QCOMPARE(compared({.jitter = 0.02}, {.jitter = 0.02, .seed = 1}).headline,
                 "B is as fast as A, within the noise.");
    }

    void theSpeedUpLeavesOutTheFirstEpochAndPauses() {
        const Comparison comparison = compared({}, {.step_ms = 4, .epochs = 2, .paused_step = 150});
        QCOMPARE(comparison.sides[0].warm.pace.picks_per_s, 1000.0);
        QCOMPARE(comparison.speedup, 2.5);
        QCOMPARE(
            comparison.verdict,
            "B runs at 2.50 times the pace of A (2.50 to 2.50 at 95%), which is faster beyond the noise.");
        QVERIFY(comparison.warnings.empty() && !comparison.is_slower_by(0));

        const Chart& throughput = comparison.charts.at(0);
        QCOMPARE(std::round(throughput.series[0].last().value_or(0)), 1000.0);
        QCOMPARE(std::round(throughput.series[1].values[throughput.columns.size() / 2].value_or(0)), 2500.0);
        QVERIFY(!throughput.series[1].values.back());
    }

    void theIntervalCoversTheTruthAndIsNotVacuous() {
        int covered = 0;
        int regressions_caught = 0;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            const Comparison same =
                compared({.jitter = 0.5, .seed = seed}, {.jitter = 0.5, .seed = seed + 100});
            covered += same.exceeds_noise() ? 0 : 1;
            QVERIFY(same.interval && !same.is_slower_by(5));
            regressions_caught +=
                compared({.jitter = 0.5, .seed = seed}, {13, 0.5, seed + 100}).is_slower_by(10) ? 1 : 0;
        }
        QVERIFY(covered >= 18);
        QCOMPARE(regressions_caught, 20);
    }

    void theGateAllowsForCoresThatDriftBetweenRuns() {
        for (std::uint64_t seed = 0; seed < 6; ++seed) {
            const auto run = [&](double step_ms, double slowness, std::uint64_t other) {
                return Script{.step_ms = step_ms,
                              .jitter = 0.1,
                              .seed = seed + other,
                              .epochs = 7,
                              .slowness = slowness,
                              .computes = seed % 2 == 0};
            };
            const Comparison drifted = compared(run(10, 1, 0), run(10, 1.2, 50));
            QVERIFY(!drifted.is_slower_by(5) && !drifted.exceeds_noise());
            QCOMPARE(drifted.speedup < 0.95, seed % 2 == 0);
            QCOMPARE(drifted.warnings.size(), seed % 2 == 0 ? 1U : 0U);
            const Comparison masked = compared(run(10, 1.2, 0), run(11.1, 1, 50));
            QVERIFY(masked.is_slower_by(5));
            if (!masked.exceeds_noise()) VERIFY_CONTAINS(masked.verdict, "--fail-slower judges");
        }
    }

    void shortAndUnrecordedRunsSayWhatTheyCan() {
        const Comparison brief = compared({.steps = 4}, {.step_ms = 20, .steps = 4});
        VERIFY_CONTAINS(brief.verdict, "too short to tell");
        QVERIFY(!brief.exceeds_noise() && brief.is_slower_by(49) && !brief.is_slower_by(51));

        const Script totals_only{.epochs = 5, .info = {.recorded = false}};
        const Comparison unrecorded = compared(totals_only, totals_only);
        QVERIFY(unrecorded.interval && !unrecorded.charts.at(0).why_empty.empty());
        VERIFY_CONTAINS(message_of<SessionError>([] { compared({}, {.epochs = 0}); }),
                        "b has no measured step");
    }

    void changedSettingsAndOtherCausesAreNamed() {
        const Pipeline before =
            parse_pipeline("source.path = '/data'\n[[transform]]\nop = 'resize'\nsize = 9", "p.toml", {});
        Script a{.epochs = 1};
        Script b;
        a.info.pipeline = to_toml(before);
        b.info.pipeline = to_toml(with_overrides(before, {"tiers.ram=1GiB", "transform.0.field='<b>'"}));
        b.info.host = "<i>";
        b.info.samples = 7;
        const Comparison comparison = compared(a, b);
        QCOMPARE(comparison.changed_settings.size(), 2U);
        QCOMPARE(comparison.changed_settings[0].name, "tiers.ram");
        QCOMPARE(comparison.changed_settings[0].values[0], "\"auto\"");
        QCOMPARE(comparison.changed_settings[1].name, "transform.0.field");
        QCOMPARE(comparison.changed_settings[1].values[0], "");
        QCOMPARE(comparison.warnings.size(), 3U);
        VERIFY_CONTAINS(comparison.warnings[0], "The machines differ");
        VERIFY_CONTAINS(comparison.warnings[1], "The data differs");
        VERIFY_CONTAINS(comparison.warnings[2], "warmth differs: A has only its first epoch");

        const std::string html = comparison_html(comparison);
        VERIFY_CONTAINS(html, "&lt;b&gt;");
        VERIFY_CONTAINS(html, "&lt;i&gt;");
        QVERIFY(html.find("<b>") == std::string::npos && html.find("<i>") == std::string::npos);
    }
};

FEEDSCOPE_TEST(ComparisonTest);

}  // namespace feedscope::test

#include "comparison_test.moc"
