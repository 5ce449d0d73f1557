#include "feedscope/autotune/autotuner.h"

#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

constexpr Nanoseconds kStep = 100'000'000;

struct ScriptedRun {
    Autotuner autotuner;
    Nanoseconds time = 0;
    Effort effort;

    // The shares are of the loop's time, of the workers' time, and of their busy time.
    void go_on(int steps, double waiting, double busy, double asleep, double queued = 0) {
        const auto part = [](Nanoseconds whole, double share) {
            return static_cast<Nanoseconds>(static_cast<double>(whole) * share);
        };
        for (; steps > 0; --steps) {
            const Nanoseconds spent = part(kStep * autotuner.workers(), busy);
            effort += {spent, part(spent, 1 - asleep - queued), part(spent, asleep)};
            time += kStep;
            autotuner.observe(time - part(kStep, waiting), time, effort);
        }
    }
};

constexpr Autotuner::Room kRoom{.cores = 4, .batch_bytes = 20 * kMiB, .spare_bytes = 16 * kGiB};

}  // namespace

class AutotunerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void workersGrowWhileTheySleepAndShrinkOnceTheyDoNot() {
        ScriptedRun run{{{}, kRoom}};
        run.go_on(20, 0.9, 1, 0.75);
        QCOMPARE(run.autotuner.workers(), 20);  // a quarter more than fill four cores
        run.go_on(10, 0.9, 1, 0);
        QCOMPARE(run.autotuner.workers(), 20);
        run.go_on(20, 0.9, 1, 0);
        QCOMPARE(run.autotuner.workers(), 4);
        run.go_on(20, 0.9, 1, 1);
        QCOMPARE(run.autotuner.workers(), 32);
    }

    void waitingForACoreIsNotSlowStorage() {
        ScriptedRun run{{{}, kRoom}};
        run.go_on(50, 0.9, 1, 0.15, 0.8);
        QCOMPARE(run.autotuner.workers(), 4);
        run.go_on(21, 0.9, 1, 0);
        run.go_on(2, 0.9, 1, 1);  // one bad moment
        run.go_on(6, 0.9, 1, 0);
        QCOMPARE(run.autotuner.workers(), 4);
    }

    void nothingGrowsThatWouldNotHelp() {
        ScriptedRun run{{{}, kRoom}};
        run.go_on(51, 0.9, 1, 0);    // the cores are full
        run.go_on(50, 0, 0.3, 0.9);  // the model is the limit
        QCOMPARE(run.autotuner.workers(), 4);
        QCOMPARE(run.autotuner.depth(), 8);
    }

    void theQueueDeepensWithinItsMemoryWhenIdlingAndWaitingAlternate() {
        ScriptedRun run{{{}, kRoom}};
        for (const std::int64_t depth : {16, 25, 25}) {
            run.go_on(11, 0, 0.2, 0);
            run.go_on(11, 0.5, 1, 0);
            QCOMPARE(run.autotuner.depth(), depth);
        }
        run.autotuner.lower_depth(2);
        run.go_on(20, 0.5, 0.2, 0);
        QCOMPARE(run.autotuner.depth(), 2);
    }

    void givenCountsStay() {
        ScriptedRun run{{{.workers = 3, .prefetch = 2}, kRoom}};
        run.go_on(50, 0.9, 0.3, 0.9);
        run.go_on(50, 0, 0.3, 0);
        QCOMPARE(run.autotuner.workers(), 3);
        QCOMPARE(run.autotuner.depth(), 2);
    }
};

FEEDSCOPE_TEST(AutotunerTest);

}  // namespace feedscope::test

#include "autotuner_test.moc"
