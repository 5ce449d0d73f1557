#include "feedscope/predict/queue_model.h"

#include <cmath>

#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

constexpr double kModelMs = 1e6;

BatchWork batch_of(Load row, Load step = {}) {
    return {.rows = std::vector(16, row), .step = step};
}

// Over the middle half of 200 batches, which repeat `pattern`.
double ms_per_step(const std::vector<BatchWork>& pattern, const LoaderSettings& settings, const Crew& crew) {
    std::vector<BatchWork> batches;
    while (batches.size() < 200) batches.push_back(pattern[batches.size() % pattern.size()]);
    const std::vector<SimulatedStep> steps =
        simulate(batches, crew, Autotuner(settings, {std::llround(crew.cores), 1, kGiB}));
    return (steps[150].ended - steps[50].ended) / 100 / kModelMs;
}

bool is_near(double found, double expected) {
    return std::abs(found / expected - 1) < 0.03;
}

}  // namespace

// Each case has an answer that can be worked out by hand.
class QueueModelTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sleepersScaleWithWorkersAndComputersWithCores() {
        QVERIFY(is_near(ms_per_step({batch_of({0, 4 * kModelMs})}, {.workers = 8, .prefetch = 4}, {2}), 8));
        QVERIFY(is_near(ms_per_step({batch_of({4 * kModelMs, 0})}, {.workers = 8, .prefetch = 4}, {2}), 32));
        QVERIFY(is_near(ms_per_step({batch_of({kModelMs, 3 * kModelMs})}, {.workers = 4, .prefetch = 4}, {2}),
                        16));
        QVERIFY(is_near(
            ms_per_step({batch_of({kModelMs, 3 * kModelMs})}, {.workers = 32, .prefetch = 4}, {2}), 8));
    }

    void aStepOnTheHostSharesTheCoresAndOneOnADeviceDoesNot() {
        const LoaderSettings settings{.workers = 2, .prefetch = 4};
        QVERIFY(is_near(ms_per_step({batch_of({kModelMs, 0}, {0, 20 * kModelMs})}, settings, {2}), 20));
        QVERIFY(is_near(ms_per_step({batch_of({kModelMs, 0}, {20 * kModelMs, 0})}, settings,
                                    {.cores = 2, .step_threads = 2}),
                        28));
    }

    void aDeepQueueHidesAStraggler() {
        std::vector pattern(10, batch_of({0, kModelMs}, {0, 10 * kModelMs}));
        pattern[5].rows[0].asleep = 60 * kModelMs;
        QVERIFY(is_near(ms_per_step(pattern, {.workers = 16, .prefetch = 1}, {2}), 15));
        QVERIFY(is_near(ms_per_step(pattern, {.workers = 16, .prefetch = 8}, {2}), 10));
        QVERIFY(is_near(ms_per_step(pattern, {.workers = 16}, {2}), 10));
    }

    void planningAndCopyingAreDoneByOneThread() {
        BatchWork batch = batch_of({kModelMs, 0});
        batch.planning = {5 * kModelMs, 0};
        QVERIFY(is_near(ms_per_step({batch}, {.workers = 16, .prefetch = 8}, {16}), 5));
        batch.copying = {0, 7 * kModelMs};
        batch.finishing = {32 * kModelMs, 0};
        QVERIFY(is_near(ms_per_step({batch}, {.workers = 16, .prefetch = 16}, {16}), 7));
    }
};

FEEDSCOPE_TEST(QueueModelTest);

}  // namespace feedscope::test

#include "queue_model_test.moc"
