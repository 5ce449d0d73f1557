#include "feedscope/audit/audit.h"

#include <ATen/ops/arange.h>
#include <fmt/format.h>

#include "feedscope/models/train.h"
#include "feedscope/report/html_report.h"
#include "feedscope/session/session_reader.h"
#include "support/datasets.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Tensors = std::vector<at::Tensor>;

class Faulty final : public Sampler {
public:
    using Pick = std::function<std::int64_t(std::uint64_t epoch, std::int64_t position)>;
    Faulty(std::int64_t size, Pick pick) : size_(size), pick_(std::move(pick)) {}

    std::int64_t size() const noexcept override { return size_; }
    std::int64_t pick_at(std::uint64_t epoch, std::int64_t position) const override {
        return pick_(epoch, position);
    }

private:
    std::int64_t size_;
    Pick pick_;
};

// Calls `act` at each step, with its number.
class Meddler final : public Workload {
public:
    explicit Meddler(std::function<void(std::int64_t step, const Batch&)> act) : act_(std::move(act)) {}

    at::Tensor step(const Batch& batch) override {
        act_(steps_++, batch);
        return {};
    }

private:
    std::function<void(std::int64_t, const Batch&)> act_;
    std::int64_t steps_ = 0;
};

Audit audited(const DataLoader::Builder& loader, std::int64_t epochs = 3, Workload* model = nullptr) {
    return audit_sessions({train(loader, {.epochs = epochs, .model = model}).session});
}

DataLoader::Builder sampled(std::int64_t samples, std::int64_t size, const Faulty::Pick& pick) {
    return loader_of(samples).sampler(std::make_shared<Faulty>(size, pick));
}

// "level: title. detail advice"
std::string finding(const Audit& audit, std::string_view check) {
    const auto found = std::ranges::find(audit.findings, check, &AuditFinding::check);
    if (found == audit.findings.end()) return "none";
    return fmt::format("{}: {}. {} {}", name_of(found->level), found->title, found->detail, found->advice);
}

// Adds to each row what `draw` makes of its key.
Transform shift_by(const std::function<float(const PickKey&)>& draw) {
    return [draw](Tensors rows, std::span<const PickKey> keys) {
        for (std::int64_t row = 0; row < std::ssize(keys); ++row) rows[0][row].add_(draw(keys[row]));
        return rows;
    };
}

DataLoader::Builder pictures(std::int64_t samples, const std::vector<StepSettings>& steps) {
    return loader_of(samples,
                     [](std::int64_t index) {
                         return Tensors{at::arange(index, index + 16, at::kFloat).reshape({1, 4, 4})};
                     })
        .names({"image"})
        .steps(steps);
}

// A job with nothing wrong, whose ranks may stop early.
struct SoundJob {
    explicit SoundJob(Rng& rng) {
        const auto below = [&](std::int64_t count) { return static_cast<std::int64_t>(rng.below(count)); };
        LoaderSettings& loader = settings.loader;
        loader = {.batch_size = 1 + below(6),
                  .shuffle = rng.bernoulli(0.7),
                  .drop_last = rng.bernoulli(0.5),
                  .augment = 1 + below(3),
                  .workers = 1,
                  .device = "cpu",
                  .world_size = 1 + below(3)};
        samples = loader.batch_size * loader.world_size + below(rng.bernoulli(0.3) ? 2 : 30);
        settings.run = {
            .epochs = 1 + below(5), .seed = rng.next_u64(), .steps = rng.bernoulli(0.3) ? 1 + below(3) : 0};
        settings.source.on_error = OnError::Skip;
        settings.transform = {kOnePass[0]};
        is_damaged = samples > 2 && rng.bernoulli(0.4);
        for (std::int64_t rank = 0; rank < loader.world_size; ++rank)
            last_steps.push_back(rng.bernoulli(0.25) ? below(8) : -1);
    }

    // Adds the rows that the model was given to `rows`.
    std::filesystem::path run(std::int64_t rank, std::int64_t& rows) const {
        RunControl control;
        Meddler model([&](std::int64_t step, const Batch& batch) {
            rows += std::ssize(batch.keys());
            if (step == last_steps[rank]) control.stop();
        });
        return train(DataLoader::from_reader(std::make_shared<Pictures>(samples, is_damaged))
                         .settings(settings)
                         .rank(rank),
                     {.epochs = settings.run.epochs, .model = &model}, control)
            .session;
    }

    Pipeline settings;
    std::int64_t samples = 0;
    bool is_damaged = false;
    std::vector<std::int64_t> last_steps;
};

}  // namespace

class AuditTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void soundJobsRaiseNothing() {
        Rng rng(6);
        for (int trial = 0; trial < 40; ++trial) {
            const SoundJob job(rng);
            std::vector<std::filesystem::path> sessions;
            sessions.reserve(job.last_steps.size());
            std::int64_t rows = 0;
            for (std::int64_t rank = 0; rank < job.settings.loader.world_size; ++rank)
                sessions.push_back(job.run(rank, rows));
            const Audit audit = audit_sessions(sessions);
            for (const Audit& each : {audit, audit_sessions({sessions.back()})}) {
                QVERIFY2(
                    each.result == Audit::Result::Clean,
                    fmt::format("trial {}: {}", trial, finding(each, each.findings.at(0).check)).c_str());
                for (const EpochAudit& epoch : each.epochs) {
                    const auto& [skipped, unrecorded, other_ranks, not_reached, left_over, padding] =
                        epoch.excused;
                    QCOMPARE(epoch.delivered + skipped + other_ranks + not_reached + left_over,
                             job.samples * job.settings.loader.augment);
                }
            }
            for (const EpochAudit& epoch : audit.epochs) rows -= epoch.delivered;
            QCOMPARE(rows, 0);
        }
    }

    void aSamplerThatDoublesAPickLosesAnother() {
        const RandomSampler fair(42, 1);
        const auto session =
            train(sampled(42, 42,
                          [&](std::uint64_t epoch, std::int64_t position) {
                              return fair.pick_at(epoch, epoch == 1 && position == 30 ? 2 : position);
                          }),
                  {.epochs = 3})
                .session;
        const Audit audit = audit_sessions({session});
        QCOMPARE(audit.result, Audit::Result::Faulty);
        for (const EpochAudit& epoch : audit.epochs) {
            QCOMPARE(epoch.excused.left_over, 2);
            QCOMPARE(epoch.missing, epoch.epoch == 1 ? 1 : 0);
            QCOMPARE(epoch.repeated_in_rank, epoch.missing);
        }
        const std::string words = fmt::format("{}:0:1, which came again at step 17.", fair.pick_at(1, 2));
        VERIFY_CONTAINS(finding(audit, "repeated"), words);
        VERIFY_CONTAINS(html_report(session, false), words);
    }

    void aSamplerThatForgetsAugmentMissesPicks() {
        const RandomSampler fair(16, 1);
        const Audit audit =
            audited(sampled(16, 16, [&](auto epoch, auto at) { return fair.pick_at(epoch, at); }).augment(2));
        QCOMPARE(audit.epochs.at(2).missing, 16);
        QCOMPARE(audit.epochs.at(2).repeated(), 0);
        VERIFY_CONTAINS(finding(audit, "missing"),
                        "Missing: 48 picks in 3 epochs. Not delivered: 8:0:0, 8:1:0,");
        VERIFY_CONTAINS(finding(audit, "missing"), "a size() of 16, but the data has 32 picks");
    }

    void skippedSamplesHideNoMissingPick() {
        const Audit audit = audited(
            DataLoader::from_reader(std::make_shared<Pictures>(14, true))
                .device("cpu")
                .steps(kOnePass)
                .batch_size(4)
                .on_error(OnError::Skip)
                .shuffle(false)
                .sampler(std::make_shared<Faulty>(12, [](std::uint64_t, std::int64_t at) { return at; })));
        QCOMPARE(audit.epochs.at(1).excused.skipped, 4);
        QCOMPARE(audit.epochs.at(1).missing, 2);
        VERIFY_CONTAINS(finding(audit, "missing"), "Not delivered: 12:0:0, 13:0:0.");
    }

    void aRepeatedOrderIsAFaultOnlyIfItShouldBeShuffled() {
        const RandomSampler fair(42, 1);
        DataLoader::Builder stuck = sampled(42, 42, [&](auto, auto at) { return fair.pick_at(0, at); });
        const Audit audit = audited(stuck);
        VERIFY_CONTAINS(finding(audit, "order"), "fault: The order repeats, though it should be shuffled");
        QVERIFY(!audit.epochs[0].same_order && audit.epochs[2].same_order->epoch == 0);
        VERIFY_CONTAINS(finding(audit, "unused"), "remark: 2 samples left out of every epoch");

        for (const Audit& fixed : {audited(stuck.shuffle(false)),
                                   audited(loader_of(42).sampler(std::make_shared<SequentialSampler>(42)))}) {
            QCOMPARE(fixed.result, Audit::Result::Clean);
            VERIFY_CONTAINS(finding(fixed, "order"), "passed: The order repeats, as it should");
        }
        QCOMPARE(finding(audited(loader_of(42)), "unused"), "none");
    }

    void aTinyDatasetMayRepeatItsOrderButNotAlways() {
        VERIFY_CONTAINS(finding(audited(loader_of(4), 40), "order"), "passed: An order repeats, as so few");
        const auto stuck = sampled(4, 4, [](std::uint64_t, std::int64_t at) { return 3 - at; });
        QCOMPARE(audited(stuck, 2).result, Audit::Result::Clean);
        QCOMPARE(audited(stuck, 10).result, Audit::Result::Faulty);
    }

    void aTransformMustHeedAllOfItsKey() {
        const auto views_by = [](const std::function<PickKey(PickKey)>& heeded) {
            const Transform shift = shift_by([&](const PickKey& key) { return heeded(key).rng().f32(); });
            return finding(audited(loader_of(32).augment(2).transform(shift)), "views");
        };
        VERIFY_CONTAINS(views_by([](PickKey key) { return key; }), "passed: Views change. 80 of 80");
        VERIFY_CONTAINS(views_by([](PickKey key) { return PickKey{key.sample}; }),
                        "warning: Views never change");
        VERIFY_CONTAINS(views_by([](PickKey key) {
                            return PickKey{key.sample, key.repeat};
                        }),
                        "warning: Views are the same in every epoch");
        VERIFY_CONTAINS(views_by([](PickKey key) {
                            return PickKey{key.sample, 0, key.epoch};
                        }),
                        "warning: A sample's repeats in an epoch are identical");
    }

    void builtInTransformsAreJudgedByWhatTheyCanDraw() {
        const auto views_of = [](const StepSettings& step, std::int64_t samples = 32) {
            return finding(audited(pictures(samples, {step})), "views");
        };
        VERIFY_CONTAINS(views_of({"random_crop", {{"size", {4}}}}), "Check that random_crop can change");
        VERIFY_CONTAINS(views_of({"random_crop", {{"size", {4}}}}, 4), "remark: Too few views");
        VERIFY_CONTAINS(views_of({"horizontal_flip"}), "passed: Views change");
        VERIFY_CONTAINS(views_of({"horizontal_flip", {{"p", {1e-6}}}}), "remark: Too few views");
        for (const StepSettings& fixed :
             std::vector<StepSettings>{{"horizontal_flip", {{"p", {1}}}},
                                       {"random_affine", {{"degrees", {90, 90}}}},
                                       {"gaussian_blur", {{"kernel_size", {3}}, {"sigma", {1}}}},
                                       {.op = "gaussian_noise", .enabled = false}})
            VERIFY_CONTAINS(views_of(fixed), "passed: Views do not change, and no transform is random");

        const Audit copies = audited(pictures(32, {}).augment(3));
        QCOMPARE(copies.result, Audit::Result::Suspect);
        VERIFY_CONTAINS(finding(copies, "views"), "Each sample comes as 3 identical copies");
        QCOMPARE(copies.epochs[0].identical_views, 32);
    }

    void checksummedSamplesAreFewAndAreFoundInASliverOfTheData() {
        Pipeline settings{.loader = {.batch_size = 64, .device = "cpu", .rank = 1, .world_size = 2},
                          .run = {.steps = 10}};
        const Transform fixed = shift_by([](const PickKey&) { return 1.0F; });
        Meddler scribbler([](std::int64_t step, const Batch& batch) { batch[0].add_(step); });
        VERIFY_CONTAINS(
            finding(audited(loader_of(10000).settings(settings).transform(fixed), 2, &scribbler), "views"),
            "warning: Views never change");
        QCOMPARE(SessionReader(train(loader_of(32), {.epochs = 50}).session).checksums().size(), 16U * 12);
    }
};

FEEDSCOPE_TEST(AuditTest);

}  // namespace feedscope::test

#include "audit_test.moc"
