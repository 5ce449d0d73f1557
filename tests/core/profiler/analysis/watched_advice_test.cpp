#include <fmt/format.h>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/base/error.h"
#include "feedscope/pages/compare/comparison.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/predict/anchored_time.h"
#include "feedscope/session/database.h"
#include "made_script.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

Verdict verdict_on(const MadeScript& script) {
    const Scratch folder;
    return diagnose(SessionReader(script.write(folder / "run")));
}

std::string notes_on(const MadeScript& script) {
    return fmt::to_string(fmt::join(verdict_on(script).notes, "\n"));
}

// 400 steps, each of which waits for the 35 ms that its batch sleeps.
MadeScript sleeping_without_workers() {
    MadeScript script(4000, 0);
    script.read_asleep = 35;
    script.wait = 36.1;
    return script;
}

Comparison compared(const MadeScript& a, const MadeScript& b) {
    const Scratch folder;
    return compare_sessions(a.write(folder / "a"), b.write(folder / "b"));
}

}  // namespace

class WatchedAdviceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSleepingDatasetGetsEnoughWorkersToHideIt() {
        const Verdict verdict = verdict_on(sleeping_without_workers());
        QCOMPARE(verdict.cause, "read");
        VERIFY_CONTAINS(verdict.text,
                        "with num_workers=0 each step waits for reading and decoding in __getitem__");
        QCOMPARE(verdict.advice.size(), 1U);
        QCOMPARE(verdict.advice[0].set, "num_workers=4");
        // 46 ms a step become the step's 10, and a little for handing over and starting.
        QVERIFY(verdict.advice[0].speedup > 4.1 && verdict.advice[0].speedup < 4.6);
        QVERIFY(verdict.notes.empty());
    }

    void torchsThreadsAreBlamedOnlyForBatchesThatCompute() {
        const auto on_busy_cores = [](const MadeScript& script) {
            const Scratch folder;
            Database(script.write(folder / "run"), Database::Access::Write)
                .execute_script(
                    "UPDATE costs SET queued_ns = cpu_ns WHERE task = 'source';"
                    "UPDATE costs SET cpu_ns = cpu_ns + 12e6 * count WHERE task = 'process'");
            return diagnose(SessionReader(folder / "run"));
        };
        MadeScript script = sleeping_without_workers();
        QVERIFY(on_busy_cores(script).advice.at(0).set.starts_with("num_workers="));
        std::swap(script.read_cpu, script.read_asleep);
        VERIFY_CONTAINS(on_busy_cores(script).notes.at(0), "torch's threads");
    }

    void aSlowHandoverIsNotBlamedWhileTheLoopWaitsForACore() {
        MadeScript script(4000, 2);
        script.read_asleep = 16;
        script.handover = script.wait = 20;
        QCOMPARE(verdict_on(script).cause, "collate");

        script.loop_queued = 15;
        const Verdict verdict = verdict_on(script);
        QCOMPARE(verdict.cause, "unknown");
        VERIFY_CONTAINS(verdict.headline, "the cores are too busy to tell why");
        QVERIFY(verdict.advice.empty() && verdict.by_stage.empty());
    }

    void noChangeIsPredictedToWaitAsWasMeasured() {
        const Duration measured{100, 34};
        const Duration modelled{90, 55};
        QCOMPARE(anchored(measured, modelled, modelled).waiting, 34);
        QVERIFY(anchored(measured, modelled, {80, 45}).waiting < 34);
    }

    void computingGetsNoMoreWorkersThanCores() {
        MadeScript script(4000, 1);
        script.read_cpu = 100;
        script.wait = 90;
        const Verdict one = verdict_on(script);
        QCOMPARE(one.advice.at(0).set, "num_workers=2");
        QVERIFY(std::abs(one.advice[0].speedup - 2) < 0.05);

        script.info.workers = script.info.watched.num_workers = 2;
        script.wait = 40;
        QVERIFY(verdict_on(script).advice.empty());
        VERIFY_CONTAINS(notes_on(script), "More workers would not help: the work is CPU-bound");
        QVERIFY(notes_on(script).find("too many") == std::string::npos);

        script.info.workers = script.info.watched.num_workers = 8;
        VERIFY_CONTAINS(notes_on(script), "num_workers=8 is too many for 2 cores: 2 are predicted");
    }

    void aModelThatFillsTheCoresLeavesNoneForWorkers() {
        MadeScript script(4000, 1);
        script.read_cpu = 30;
        script.step_cpu = 36;
        script.compute = 25;
        script.wait = 8;
        QVERIFY(verdict_on(script).advice.empty());
        VERIFY_CONTAINS(notes_on(script), "already uses 100% of 2 cores");
    }

    void coresThatOthersTakeAreNotPromised() {
        MadeScript script(4000, 1);
        script.read_cpu = 100;
        script.wait = 90;
        script.idle_cores = 1;
        QCOMPARE(verdict_on(script).advice.at(0).set, "num_workers=2");
        script.idle_cores = 0;
        QVERIFY(verdict_on(script).advice.empty());
        VERIFY_CONTAINS(notes_on(script), "the 1.0 of 2 cores that other programs leave it");
    }

    void sleepingGetsWorkersEvenWhileOthersFillTheCores() {
        MadeScript script(4000, 0);
        script.read_asleep = 40;
        script.wait = 41;
        script.compute = 15;
        script.step_cpu = 6;
        script.loop_queued = 3;
        script.idle_cores = 0;
        const Verdict verdict = verdict_on(script);
        QVERIFY(!verdict.advice.empty() && verdict.advice[0].speedup > 2);
    }

    void noNumberOfWorkersShortensOneSlowBatch() {
        MadeScript script;
        script.compute = 20;
        script.straggler = 3000;
        QVERIFY(verdict_on(script).advice.empty());
        VERIFY_CONTAINS(notes_on(script), "one slow batch");
    }

    void aNewPassForEachBatchIsNamed() {
        MadeScript script;
        script.epochs.assign(40, shuffled(10, 0));
        script.starting = 40;
        const Verdict verdict = verdict_on(script);
        QCOMPARE(verdict.cause, "startup");
        VERIFY_CONTAINS(verdict.text, "80% of the time, because the script starts a new pass");
    }

    void aSpeedUpIsOverTheMeasuredPace() {
        const Scratch folder;
        MadeScript script = sleeping_without_workers();
        script.with_our_loader().wait = 100;
        const Prediction more =
            Predictor(SessionReader(script.write(folder / "run"))).predict({"loader.workers=2"});
        QVERIFY(more.speedup > 1.5);
        QVERIFY(std::abs(more.pace.picks_per_s / more.speedup - 10 / 0.11) < 0.1);
    }

    void workersThatAreSlowToStartShouldPersist() {
        MadeScript script;
        script.starting = 2000;
        const Verdict verdict = verdict_on(script);
        QCOMPARE(verdict.cause, "startup");
        QCOMPARE(verdict.advice.at(0).set, "persistent_workers=True");
        QVERIFY(std::abs(verdict.advice[0].speedup - 6) < 0.1);
        // With one epoch there is nothing to keep them for.
        script.epochs.resize(1);
        QVERIFY(verdict_on(script).advice.empty());
    }

    void theCostliestTransformIsNamedInTheWindowToo() {
        MadeScript script;
        script.transform_cpu = 40;
        script.wait = 10;
        script.loop.transforms = {{1, 0, "Resize", 400, 9000},
                                  {2, 0, "Resize", 400, 400},
                                  {2, 1, "ColorJitter", 400, 1000},
                                  {2, 2, "ToTensor", 400, 200}};
        const Scratch folder;
        const Verdict verdict = OverviewFollower(script.write(folder / "run")).refresh().verdict;
        QCOMPARE(verdict.cause, "transform");
        VERIFY_CONTAINS(verdict.text, "; the costliest is ColorJitter, at 2.50 ms a call.");
    }

    void whatCannotBePredictedIsANote() {
        MadeScript script;
        QCOMPARE(notes_on(script), "");
        script.info.device = "cuda:0";
        VERIFY_CONTAINS(notes_on(script), "pin_memory=True");
        script.info.watched.pin_memory = true;
        QCOMPARE(notes_on(script), "");

        script.burst = 40;
        QVERIFY(verdict_on(script).advice.empty());
        VERIFY_CONTAINS(notes_on(script), "prefetch_factor=4 may smooth them; no gain can be predicted");
        script.burst = 0;
        script.wait = 4;
        VERIFY_CONTAINS(notes_on(script), "a batch takes 4.00 ms to reach the loop");
    }

    void anIterableDatasetIsNotMultipliedUnwarned() {
        MadeScript script = sleeping_without_workers();
        script.info.watched.has_indices = false;
        script.info.samples = script.info.steps_per_epoch = 0;
        QCOMPARE(verdict_on(script).advice.at(0).set, "num_workers=4");
        VERIFY_CONTAINS(notes_on(script), "get_worker_info()");
        script.duplicates = 50;
        QVERIFY(verdict_on(script).advice.empty());
    }

    void pausesMemoryAndCollectivesAreNotedOnceTheyMatter() {
        MadeScript script;
        script.loop.pauses = {{39, 0.4, 0.05, "checkpoint"}};
        script.loop.memory = {{1, 0, 0, 7, 10 * kMiB, 50 * kMiB}, {2, 1, 0, 8, 90 * kMiB, 100 * kMiB}};
        script.sync = 0.5;
        QCOMPARE(notes_on(script), "");

        script.loop.pauses.push_back({79, 0.8, 1.15, "validation"});
        script.loop.memory.push_back({5, 1, 0, 8, 190 * kMiB, 200 * kMiB});
        script.sync = 6;
        for (const char* words : {"Pauses take 50% of the run", "\"validation\": 1.15 s in 1 pause",
                                  "worker 0 gained 100 MiB of its own in 3.00 s", "copy-on-write",
                                  "spends 60% of its time in collectives"})
            VERIFY_CONTAINS(notes_on(script), words);
        VERIFY_CONTAINS(verdict_on(script).text, "60% of the time goes to collectives");
    }

    void peeksAreNotJudged() {
        MadeScript script = sleeping_without_workers();
        script.epochs[1].resize(10);
        script.epochs[2].resize(10);
        VERIFY_CONTAINS(verdict_on(script).detail, "Waiting in epoch 0");
    }

    void onlyOurOwnLoaderIsReplayed() {
        const Scratch folder;
        MadeScript script = sleeping_without_workers();
        VERIFY_CONTAINS(
            message_of<SessionError>([&] { Predictor(SessionReader(script.write(folder / "watched"))); }),
            "watched a PyTorch DataLoader");

        // Resumed in the middle of epoch 7.
        script.with_our_loader().first_epoch = 7;
        script.epochs[0].resize(1500);
        script.wait = 26.1;
        const SessionReader session(script.write(folder / "ours"));
        const Predictor predictor(session);
        QVERIFY(std::abs(predictor.unchanged().pace.picks_per_s / 277 - 1) < 0.05);
        const Prediction more = predictor.predict({"loader.workers=8"});
        QCOMPARE(more.limit, "the model");
        QVERIFY(std::abs(more.pace.picks_per_s / 1000 - 1) < 0.05);
        QVERIFY(diagnose(session).advice.at(0).set.starts_with("loader.workers="));
    }

    void aComparisonShowsTheDataLoadersSettings() {
        MadeScript quick(4000, 4);
        quick.loop.pauses = {{450, 5, 60, "validation"}};
        const Comparison comparison = compared(sleeping_without_workers(), quick);
        QCOMPARE(comparison.changed_settings.size(), 3U);
        QCOMPARE(comparison.changed_settings[0].name, "num_workers");
        QCOMPARE(comparison.changed_settings[0].values[1], "4");
        // The pause is neither noise nor a dip in the chart.
        VERIFY_CONTAINS(comparison.verdict, "4.61 times the pace of A (4.61 to 4.61 at 95%)");
        for (const std::optional<double>& pace : comparison.charts[0].series[1].values)
            QVERIFY(std::abs(pace.value_or(0) - 1000) < 1);
        QCOMPARE(comparison.charts[2].why_empty, "A DataLoader has no tiers.");
        QCOMPARE(std::ranges::count(comparison.figures, "Hit rate", &Contrast::name), 0);
    }

    void aComparisonTakesEpochsOfAnyNumberAndLength() {
        MadeScript endless;
        endless.info.samples = endless.info.steps_per_epoch = 0;
        endless.epochs.insert(endless.epochs.begin(), shuffled(10, 0));
        MadeScript resumed;
        resumed.with_our_loader().first_epoch = 5;
        const Comparison comparison = compared(endless, resumed);
        QCOMPARE(comparison.figures[0].values[0], "2 to 3");
        QCOMPARE(comparison.figures[0].values[1], "6 to 7");
        QCOMPARE(comparison.changed_settings[0].values[0], "DataLoader");
        QVERIFY(comparison.charts[0].x.high < 3.1);
    }
};

FEEDSCOPE_TEST(WatchedAdviceTest);

}  // namespace feedscope::test

#include "watched_advice_test.moc"
