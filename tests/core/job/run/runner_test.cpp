#include "feedscope/run/runner.h"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <future>

#include "feedscope/analysis/summary.h"
#include "feedscope/base/error.h"

#include "feedscope/models/models.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/selftest/doctor.h"
#include "support/devices.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

Pipeline synthetic(const Overrides& overrides) {
    return parse_pipeline(
        "[source]\nkind = 'synthetic'\nsamples = 256\n[loader]\nbatch_size = 32\ndevice = 'cpu'", "test.toml",
        overrides);
}

std::vector<double> losses_of(const Overrides& overrides) {
    std::vector<double> losses;
    for (const StepRecord& step : SessionReader(run_pipeline({synthetic(overrides)}, {}).session).steps()) {
        losses.push_back(step.loss.value_or(-1));
    }
    return losses;
}

}  // namespace

class RunnerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyModelLearns_data() {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"mlp", "cnn", "resnet18"}) QTest::newRow(kind) << kind;
    }
    void everyModelLearns() {
        QFETCH(QString, kind);
        const std::vector<double> losses =
            losses_of({"workload.kind=" + kind.toStdString(), "source.shape=[3, 16, 16]", "run.epochs=2"});
        QCOMPARE(losses.size(), 16U);
        QVERIFY2(losses.back() < 0.8 * losses.front(),
                 (std::to_string(losses.front()) + " to " + std::to_string(losses.back())).c_str());
    }

    void resnet18HasItsPublishedSize() {
        LayerFactory factory({}, at::kCPU);
        const Layer model = make_model({.kind = "resnet18"}, {3, 64, 64}, 1000, factory);
        std::int64_t parameters = 0;
        for (const Parameter& parameter : factory.parameters()) parameters += parameter.tensor.numel();
        QCOMPARE(parameters, 11'689'512);
        QCOMPARE(model(at::zeros({2, 3, 64, 64})).sizes(), (at::IntArrayRef{2, 1000}));
    }

    void aSeedFixesTheLossCurve() {
        const std::vector<double> first = losses_of({"workload.kind=mlp", "loader.workers=1"});
        QCOMPARE(losses_of({"workload.kind=mlp", "loader.workers=4", "loader.device=emulated"}), first);
        QVERIFY(losses_of({"workload.kind=mlp", "workload.dropout=0"}) != first);
        const std::vector<double> of_zero = losses_of({"workload.kind=mlp", "run.seed=0"});
        QVERIFY(of_zero != first && of_zero.back() < 1.2 * first.back());
        const Overrides cnn{"workload.kind=cnn", "source.shape=[3, 16, 16]"};
        QCOMPARE(losses_of(cnn), losses_of(cnn));
    }

    void weightsAndDropoutHaveSeedsOfTheirOwn() {
        const auto draws = [](const ExperimentSeed& seed) {
            LayerFactory factory(seed, at::kCPU);
            factory.linear(4, 4);
            return std::pair(factory.parameters()[0].tensor, factory.dropout(0.5)(at::zeros({1, 64}).add(1)));
        };
        const auto [weights, mask] = draws({1, 2, 3, 4});
        QVERIFY(draws({1, 2, 3, 5}).first.equal(weights) && !draws({1, 2, 3, 5}).second.equal(mask));
        QVERIFY(!draws({1, 2, 5, 4}).first.equal(weights) && draws({1, 2, 5, 4}).second.equal(mask));
    }

    void aLoggedNanIsNamedEachEpochAndSparesTheWeights_data() {
        QTest::addColumn<QString>("device");
        for (const char* device : {"cpu", "cuda"}) QTest::newRow(device) << device;
    }
    void aLoggedNanIsNamedEachEpochAndSparesTheWeights() {
        QFETCH(QString, device);
        SKIP_WITHOUT_CUDA(device == "cuda");
        const RunOutcome outcome =
            run_pipeline({synthetic({"workload.kind=mlp", "source.nan_at=[40]", "guards.action=log",
                                     "loader.shuffle=false", "loader.device=" + device.toStdString()})},
                         {});
        QCOMPARE(outcome.end, RunEnd::Finished);
        const SessionReader session(outcome.session);
        const std::vector<Violation> violations = session.violations();
        QCOMPARE(violations.size(), 3U);
        QCOMPARE(violations[2].step, 17);
        QCOMPARE(violations[2].key, (PickKey{40, 0, 2, 42}));
        QCOMPARE(violations[2].origin, "synthetic[40]");
        QVERIFY(session.evidence(2));
        for (const StepRecord& step : session.steps())
            QCOMPARE(std::isnan(step.loss.value_or(0)), step.step % 8 == 1);
        QCOMPARE(session.epochs()[2].served[device == "cuda" ? Tier::Vram : Tier::Ram], 256);
    }

    void aDivergingLossStopsTheRun() {
        const RunOutcome outcome = run_pipeline(
            {synthetic({"workload.kind=mlp", "workload.learning_rate=1e12", "run.epochs=20"})}, {});
        QCOMPARE(outcome.end, RunEnd::StoppedByGuard);
        const Summary summary = summarize(SessionReader(outcome.session));
        QCOMPARE(summary.state.status, RunStatus::Stopped);
        QCOMPARE(summary.violations.size(), 1U);
        QCOMPARE(summary.violations[0].context, "loss");
    }

    void aPauseHoldsTheRunAndIsOffTheClock() {
        const Scratch folder;
        const auto file = folder / "run.feedscope";
        RunControl control;
        auto run = std::async([&] {
            return run_pipeline({synthetic({"workload.kind=fixed", "run.epochs=100000"}), file}, control);
        });
        const auto stop = qScopeGuard([&] { control.stop(); });
        const auto has_steps = [&] {
            try {
                return !SessionReader(file).steps().empty();
            } catch (const SessionError&) {
                return false;  // the file exists a moment before it is a session
            }
        };
        QTRY_VERIFY(exists(file) && has_steps());
        control.set_paused(true);
        QTRY_VERIFY(SessionReader(file).state().paused);
        const std::size_t held_at = SessionReader(file).steps().size();
        QTest::qSleep(500);
        QCOMPARE(SessionReader(file).steps().size(), held_at);
        control.set_paused(false);
        QTRY_VERIFY(SessionReader(file).steps().size() > held_at + 20);
        control.stop();
        QCOMPARE(run.get().end, RunEnd::StoppedByUser);

        const SessionReader session(file);
        const std::vector<StepRecord> steps = session.steps();
        QVERIFY(!steps[held_at - 1].paused && steps[held_at].paused && !steps.back().paused);
        double seconds = 0;
        for (const EpochRecord& epoch : session.epochs()) seconds += epoch.seconds;
        QVERIFY(seconds <= session.state().elapsed_s - 0.5);
    }

    void everyDevicePresentPassesItsSelfTest() {
        for (const DeviceInfo& device : list_devices()) {
            for (const DeviceCheck& check : examine_device(device, true))
                QVERIFY2(check.passed, (device.name + ": " + check.detail).c_str());
        }
        const std::vector<DeviceCheck> absent = examine_device({DeviceKind::Cuda, 99, "cuda:99"}, true);
        QVERIFY(!absent[0].passed && !absent[1].passed);
    }
};

FEEDSCOPE_TEST(RunnerTest);

}  // namespace feedscope::test

#include "runner_test.moc"
