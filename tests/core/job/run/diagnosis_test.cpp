#include "feedscope/analysis/diagnosis.h"

#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "feedscope/models/train.h"
#include "feedscope/predict/cost_model.h"
#include "support/datasets.h"
#include "support/faulty_device.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using namespace std::chrono_literals;

Pipeline uncached(const Overrides& overrides) {
    return parse_pipeline(
        "source = {kind = 'synthetic', samples = 256}\nloader = {batch_size = 16, device = 'cpu'}\ntiers = "
        "{ram = 0, disk = 0}",
        "test.toml", overrides);
}

// Mixed sizes, under any settings but the source's and the steps.
std::filesystem::path run_on_pictures(const Overrides& overrides) {
    Overrides all{"transform=[{op = 'center_crop', size = 8}]"};
    all.insert(all.end(), overrides.begin(), overrides.end());
    const Pipeline pipeline = uncached(all);
    return train(DataLoader::from_reader(std::make_shared<Pictures>(300, false)).settings(pipeline),
                 {pipeline.run.epochs})
        .session;
}

// As on a GPU: a step is queued at once, and its stream gets to it later.
class LateStream final : public Workload {
public:
    at::Tensor step(const Batch& /*batch*/) override {
        busy_until_ = std::max(busy_until_, now()) + 60'000'000;
        return {};
    }

    std::unique_ptr<DeviceEvent> mark() const {
        return std::make_unique<Event>(std::max(busy_until_, now()));
    }

private:
    struct Event final : DeviceEvent {
        explicit Event(Nanoseconds reached) : time(reached) {}
        bool done() const override { return now() >= time; }
        void wait() const override { std::this_thread::sleep_for(std::chrono::nanoseconds(time - now())); }
        Nanoseconds since(const DeviceEvent& earlier) const override {
            return time - dynamic_cast<const Event&>(earlier).time;
        }

        Nanoseconds time;
    };

    Nanoseconds busy_until_ = 0;
};

}  // namespace

class DiagnosisTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void predictedTierSharesAreThoseOfTheRun() {
        const Predictor predictor{SessionReader(
            run_on_pictures({"loader.device=emulated", "tiers.vram=0", "loader.drop_last=false"}))};
        Rng rng(6);
        for (int round = 0; round < 25; ++round) {
            const auto budget = [&] { return rng.below(3) == 0 ? 0 : rng.below(predictor.data_bytes() / 2); };
            const Overrides changes{
                "loader.device=emulated",
                fmt::format("tiers.vram={}", budget()),
                fmt::format("tiers.ram={}", budget()),
                fmt::format("tiers.disk={}", budget()),
                fmt::format("tiers.policy={}", std::array{"next-use", "fill", "lru"}[rng.below(3)]),
                fmt::format("loader.augment={}", 1 + rng.below(3)),
                fmt::format("loader.drop_last={}", rng.bernoulli(0.5)),
                fmt::format("loader.batch_size={}", 8 + rng.below(30)),
                fmt::format("loader.world_size={}", 1 + rng.below(2)),
                fmt::format("run.steps={}", rng.below(2) * 4),
                fmt::format("run.epochs={}", 2 + rng.below(3))};
            const Pace real = measured_pace(SessionReader(run_on_pictures(changes))).value_or(Pace());
            const Pace predicted = predictor.predict(changes).pace;
            for (const Tier tier : kTiers)
                QVERIFY2(std::abs(predicted.served[tier] - real.served[tier]) < 1e-9,
                         fmt::to_string(fmt::join(changes, " ")).c_str());
        }
        const std::string all = fmt::format("tiers.ram={}", predictor.data_bytes());
        QCOMPARE(predictor.predict({all}).pace.served[Tier::Ram], 1.0);
        QCOMPARE(predictor.hit_rates(Tier::Ram).front().hit_rate, 0.0);
        QCOMPARE(predictor.hit_rates(Tier::Ram).back().hit_rate, 1.0);
    }

    void aSmallCopyStandsForALargeDataset() {
        const Overrides large{"source.samples=60000", "loader.batch_size=100", "run.epochs=2",
                              "tiers.ram=1MiB", "tiers.policy=lru"};
        const Predictor predictor{SessionReader(run_pipeline({uncached(large)}, {}).session)};
        const Prediction estimate = predictor.estimate({});
        VERIFY_CONTAINS(fmt::to_string(fmt::join(estimate.assumptions, " ")),
                        "of the samples and budgets stands for the dataset");
        QVERIFY(std::abs(estimate.pace.served[Tier::Ram] -
                         predictor.measured().value_or(Pace()).served[Tier::Ram]) < 0.01);
    }

    void tiersThatFillOverManyEpochsAreFollowed() {
        for (const char* part : {"loader.world_size=8", "run.steps=50"}) {
            const Overrides job{"source.samples=16000", "loader.batch_size=50", "run.epochs=60",
                                "tiers.ram=1GiB", part};
            const Predictor predictor{SessionReader(run_pipeline({uncached(job)}, {}).session)};
            const double real = predictor.measured().value_or(Pace()).served[Tier::Ram];
            QVERIFY(std::abs(predictor.predict({}).pace.served[Tier::Ram] - real) < 0.02);
            QVERIFY(std::abs(predictor.estimate({}).pace.served[Tier::Ram] - real) < 0.02);
        }
    }

    void sleepingIsToldFromComputing() {
        const SessionReader session(run_pipeline({uncached({"source.read_ms=2", "source.decode_ms=1",
                                                            "loader.workers=12", "run.epochs=1"})},
                                                 {})
                                        .session);
        const Cost source = session.costs(0, 1)[Task::Source];
        QCOMPARE(source.count, 256);
        // The source counts its own CPU time and sleeps at least as long as it says, however busy the
        // machine.
        QVERIFY(source.cpu >= 256 * 950'000 && source.cpu < 256 * 2'000'000);
        QVERIFY(source.asleep >= 256 * 1'800'000);
    }

    void autoWorkersGrowForSlowReadsAndTheSessionSaysSo() {
        const SessionReader session(
            run_pipeline({uncached({"source.read_ms=10", "source.samples=2048", "run.epochs=1"})}, {})
                .session);
        const RunInfo info = session.info();
        QVERIFY(info.workers > info.cpus);
        QVERIFY(std::ranges::count(session.decisions(), "workers", &Decision::topic) > 0);
        QVERIFY(std::ranges::any_of(session.spans(120),
                                    [&](const Span& span) { return span.worker >= info.cpus; }));
    }

    void aSlowAsynchronousStepIsNotBlamedOnTheLoader() {
        LateStream model;
        const auto device = std::make_shared<FaultyDevice>();
        device->mark_compute = [&] { return model.mark(); };
        const SessionReader session(train(loader_of(32).device(device), {2, &model}).session);
        QCOMPARE(diagnose(session).cause, "none");
        QCOMPARE(session.steps().back().compute_ms, 60.0);
    }

    void aUsersSlowTransformIsNamed() {
        const auto slow = [](std::vector<at::Tensor> rows, std::span<const PickKey> /*keys*/) {
            std::this_thread::sleep_for(30ms);
            return rows;
        };
        const Verdict verdict =
            diagnose(SessionReader(train(loader_of(40).workers(1).transform(slow), {2}).session));
        QCOMPARE(verdict.cause, "transform");
        VERIFY_CONTAINS(verdict.advice.at(0).change, "raise loader.workers from 1 to");
    }
};

FEEDSCOPE_TEST(DiagnosisTest);

}  // namespace feedscope::test

#include "diagnosis_test.moc"
