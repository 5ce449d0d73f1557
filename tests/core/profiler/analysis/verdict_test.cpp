#include "feedscope/verdict/verdict.h"

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/session/session_writer.h"
#include "feedscope/trace/blame.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

Span span_of(Stage stage, Nanoseconds from_ms, Nanoseconds to_ms, int worker = 0) {
    Span span{.worker = worker, .start = from_ms * kMs, .end = to_ms * kMs};
    span.work[stage] = span.end - span.start;
    return span;
}

// Each list is an epoch's waits. A step computes for 10 ms on two picks, made by 3 ms of `slowest` and 1 of
// collating.
Verdict verdict_on(const std::vector<std::vector<Nanoseconds>>& waits_ms, Stage slowest,
                   const std::string& workload = "cnn") {
    Recorder recorder({});
    std::int64_t step = 0;
    for (std::int64_t epoch = 0; epoch < std::ssize(waits_ms); ++epoch) {
        for (const Nanoseconds wait : waits_ms[epoch]) {
            recorder.add_step(
                {.step = step++,
                 .epoch = epoch,
                 .wait = wait * kMs,
                 .compute = 10 * kMs,
                 .wall = (wait + 10) * kMs},
                {.picks = {{}, {}}, .spans = {span_of(slowest, 0, 3), span_of(Stage::Collate, 3, 4)}});
        }
    }
    return judge({.workload = workload},
                 {.status = waits_ms.empty() ? RunStatus::Running : RunStatus::Finished},
                 recorder.drain().epochs);
}

// Three epochs of 100 steps of 10 samples, each read in 1 ms but for those that are `slow`.
std::vector<std::string> notes_on(const std::vector<std::int64_t>& slow, std::int64_t slow_epochs,
                                  const PerTask<Cost>& costs = {}) {
    const Scratch folder;
    Recorder recorder(
        {.origin_of = [](std::int64_t sample) { return "/data/cats/" + std::to_string(sample) + ".png"; }});
    for (std::int64_t step = 0; step < 300; ++step) {
        BatchTrace trace{.spans = {span_of(Stage::Decode, 0, 1)}, .costs = costs};
        Nanoseconds wait = kMs;
        for (std::int64_t sample = step % 100 * 10; trace.picks.size() < 10; ++sample) {
            const bool is_slow = step / 100 < slow_epochs && std::ranges::count(slow, sample) > 0;
            trace.picks.push_back({.sample = sample, .decode_us = is_slow ? 40'000U : 1000U});
            wait += is_slow ? 30 * kMs : 0;
        }
        recorder.add_step({step, step / 100, 0, wait, 9 * kMs, wait + 9 * kMs}, trace);
    }
    recorder.end(RunStatus::Finished, "");
    const RunInfo info{.source_path = "/data",
                       .workload = "cnn",
                       .cpus = 2,
                       .epochs = 3,
                       .steps_per_epoch = 100,
                       .batch_size = 10};
    SessionWriter(folder / "run", info, recorder).finish();
    std::vector<std::string> notes = diagnose(SessionReader(folder / "run")).notes;
    std::erase_if(notes, [](const std::string& note) { return note.starts_with("There is no advice"); });
    return notes;
}

}  // namespace

class VerdictTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void namesWhatHoldsTheLoopUp() {
        QCOMPARE(verdict_on({{0, 0, 1, 0}}, Stage::Read).text,
                 "The loader keeps up; the model is the limit.");
        QCOMPARE(verdict_on({{10, 10, 10}}, Stage::Read).text,
                 "The model waits for data 50% of the time, because reading cannot keep up (75% of the "
                 "waiting after the first batch).");
        QCOMPARE(verdict_on({{10, 10, 10}}, Stage::Transfer).cause, "transfer");
        VERIFY_CONTAINS(verdict_on({{10}, {10, 10, 10}}, Stage::Decode, "none").text,
                        "100 samples a second, limited by decoding");
        QCOMPARE(verdict_on({}, Stage::Read).text, "Waiting for the first batch.");
    }

    void startUpIsKeptApart() {
        QCOMPARE(verdict_on({{2000, 0, 1, 0}}, Stage::Read).cause, "startup");
        QCOMPARE(verdict_on({{2000, 0, 0, 0}, {0, 0, 0, 0}}, Stage::Read).text,
                 "After a start-up of 2.00 s (96% of the run), the loader keeps up; the model is the limit.");
        const Verdict mixed = verdict_on({{60, 10, 10, 10, 10}}, Stage::Decode);
        QCOMPARE(mixed.cause, "decode");
        VERIFY_CONTAINS(mixed.detail, "60.0 ms for the first batch");
    }

    void aStallAtEachEpochsStartIsNotAveragedAway() {
        std::vector<Nanoseconds> waits(100, 0);
        waits.front() = 2000;
        const Verdict verdict = verdict_on({waits, waits, waits}, Stage::Read);
        QCOMPARE(verdict.cause, "startup");
        QCOMPARE(verdict.text,
                 "The training loop waits 2.00 s for the epoch's first batch (67% of the epoch); after that "
                 "it runs at 198 samples a second.");
        // A first wait like the others is no stall.
        std::ranges::fill(waits, 100);
        QCOMPARE(verdict_on({waits, waits}, Stage::Read).cause, "read");
    }

    void onlyWorkDuringTheWaitIsBlamed() {
        const BatchTrace trace{.ready = 250 * kMs,
                               .spans = {span_of(Stage::Decode, 0, 190), span_of(Stage::Read, 150, 250, 1)},
                               .workers = 2};
        const PerStage<double> blame = blame_for(trace, 50 * kMs, 2);
        QCOMPARE(blame[Stage::Read], blame.sum());
    }

    void sleepingIsBlamedOnlyWhileThereAreCoresToSpare() {
        Span span = span_of(Stage::Read, 0, 100);
        span.asleep[Stage::Read] = 40 * kMs;
        span.cpu[Stage::Decode] = 10 * kMs;
        const auto read_share = [&](std::int64_t workers) {
            const PerStage<double> blame = blame_for({.spans = {span}, .workers = workers}, kMs, 2);
            return blame[Stage::Read] / blame.sum();
        };
        QCOMPARE(read_share(2), 0.8);
        QCOMPARE(read_share(16), 0.0);
    }

    void manyWorkersDoNotOutweighTheOneCopyStream() {
        const BatchTrace trace{
            .spans = {span_of(Stage::Read, 0, 80), span_of(Stage::Transfer, 0, 20, Span::kCopyStream)},
            .workers = 16};
        const PerStage<double> blame = blame_for(trace, kMs, 16);
        QCOMPARE(blame[Stage::Transfer] / blame.sum(), 0.8);
    }

    void slowSamplesBehindTheLongestWaitsAreNamed() {
        const std::vector<std::string> notes = notes_on({15, 420, 777}, 3);
        QCOMPARE(notes.size(), 1U);
        VERIFY_CONTAINS(
            notes[0],
            "3 samples take 11% of the time at the source, and are behind 3 of the 3 longest waits");
        for (const char* name : {"cats/15.png (40.0 ms)", "cats/420.png", "cats/777.png"})
            VERIFY_CONTAINS(notes[0], name);
        // Slow once, and quick since: that was the machine.
        QVERIFY(notes_on({15, 420, 777}, 1).empty());
    }

    void stepsThatLostTheirDetailsAreMarked() {
        const Scratch folder;
        Recorder recorder({.backlog_picks = 3});
        for (std::int64_t step = 0; step < 5; ++step)
            recorder.add_step({.step = step, .compute = kMs}, {.picks = {{}}});
        recorder.end(RunStatus::Finished, "");
        SessionWriter(folder / "run", {}, recorder).finish();
        const Chart strip = OverviewFollower(folder / "run").refresh().charts.steps;
        QCOMPARE(strip.heading.legend.front().label, "details lost");
        const std::vector<std::optional<double>>& shaded = strip.series.front().values;
        QVERIFY(!shaded[2] && shaded[3] && shaded[4]);
    }

    void aFightForCoresIsPointedOut() {
        PerTask<Cost> costs;
        costs[Task::Source] = {.count = 10, .cpu = 8 * kMs};
        costs[Task::Loop] = {.count = 1, .cpu = 6 * kMs};
        costs[Task::Process] = {.count = 1, .cpu = 19 * kMs};
        QVERIFY(notes_on({}, 0, costs).empty());
        costs[Task::Loop].queued = 3 * kMs;
        QCOMPARE(notes_on({}, 0, costs).at(0),
                 "The workers fight the model for 2 cores: they take 40% of them, and the training loop "
                 "stands ready without one 30% of the time.");
    }
};

FEEDSCOPE_TEST(VerdictTest);

}  // namespace feedscope::test

#include "verdict_test.moc"
