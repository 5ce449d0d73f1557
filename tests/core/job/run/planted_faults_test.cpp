#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "feedscope/analysis/summary.h"
#include "feedscope/models/train.h"
#include "support/datasets.h"
#include "support/faulty_device.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Tensors = std::vector<at::Tensor>;

Tensors labelled(std::int64_t index) {
    return {at::full({3}, static_cast<float>(index) / 16, at::kFloat),
            at::scalar_tensor(index % 3, at::kLong)};
}

DataLoader::Builder data_of(const Computed::Get& get = labelled) {
    return loader_of(16, get).names({"x", "label"}).shuffle(false);
}

// A user's model. `meddle` is called after each update, with the step's number.
class Scaled final : public Workload {
public:
    std::function<void(int step, const at::Tensor& weight)> meddle;

    at::Tensor step(const Batch& batch) override {
        weight_.mutable_grad().reset();
        at::Tensor loss = at::cross_entropy_loss(batch["x"].mul(weight_), batch["label"]);
        loss.backward();
        if (std::isfinite(loss.item<double>())) weight_.detach().sub_(weight_.grad(), 0.1);
        if (meddle) meddle(steps_++, weight_);
        return loss;
    }
    std::vector<Parameter> parameters() const override { return {{"head.weight", weight_}}; }
    std::int64_t classes(std::string_view /*field*/) const override { return 3; }

private:
    at::Tensor weight_ = at::zeros({3}).requires_grad_();
    int steps_ = 0;
};

struct Trained : Summary {
    RunOutcome outcome;
};

Trained trained(const DataLoader::Builder& loader, Scaled model = {}) {
    const RunOutcome outcome = train(loader, {.epochs = 2, .model = &model});
    return {summarize(SessionReader(outcome.session)), outcome};
}

// "guard, context, step, origin, field, evidence's shape", if that is the only violation and stopped the run.
std::string only_finding(const Trained& run) {
    if (run.violations.size() != 1 || run.outcome.end != RunEnd::StoppedByGuard)
        return std::to_string(run.violations.size()) + " violations; " + run.state.message;
    const Violation& found = run.violations[0];
    const std::optional<TensorBlock> evidence = SessionReader(run.outcome.session).evidence(0);
    return found.guard + ", " + found.context + ", " + std::to_string(found.step) + ", " + found.origin +
           ", " + found.field + ", " + (evidence ? evidence->shape().to_string() : "no evidence");
}

Computed::Get spoiled_at_9(const std::function<void(Tensors&)>& spoil) {
    return [=](std::int64_t index) {
        Tensors sample = labelled(index);
        if (index == 9) spoil(sample);
        return sample;
    };
}

Transform counting_transform() {
    return [calls = std::make_shared<std::atomic<int>>()](Tensors rows, auto /*keys*/) {
        rows[0][2].add_(++*calls);
        return rows;
    };
}

}  // namespace

class PlantedFaultsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aCleanRunRaisesNothingAndSaysWhatItChose() {
        const Trained run = trained(data_of().transform([](Tensors rows, std::span<const PickKey> keys) {
            rows[0].mul_(keys[0].rng().f32());
            return rows;
        }));
        QVERIFY(run.outcome.end == RunEnd::Finished && run.violations.empty() && run.warnings.empty());
        QVERIFY(run.info.workload == "custom" && run.info.source_kind == "dataset" && run.epochs.at(1).loss);
        QCOMPARE(standing_decision(run.decisions, "mode").choice, "resident");
        QCOMPARE(standing_decision(run.decisions, "scan").choice, "simd");
        QCOMPARE(run.epochs[0].served[Tier::Source], 16);
        QCOMPARE(SessionReader(run.outcome.session).latest_views().size(), 4U);
    }

    void finiteFindsABatchAGradientAndAWeight() {
        QCOMPARE(
            only_finding(trained(data_of(spoiled_at_9([](Tensors& sample) { sample[0][1] = INFINITY; })))),
            "finite, batch, 2, dataset[9], x, 3");
        Scaled model;
        model.meddle = [](int step, const at::Tensor& weight) { weight.grad()[1] = step == 3 ? NAN : 0; };
        const Trained gradient = trained(data_of(), model);
        QCOMPARE(only_finding(gradient), "finite, gradients, 3, , head.weight, 3");
        QCOMPARE(gradient.violations[0].message, "NaN in the gradient of head.weight[1]");

        model.meddle = [](int step, const at::Tensor& weight) {
            weight.detach()[2].mul_(step == 5 ? INFINITY : 1);
        };
        const Trained logged = trained(data_of().guards({GuardAction::Log}), model);
        QCOMPARE(logged.outcome.end, RunEnd::Finished);
        QCOMPARE(logged.violations.size(), 1U);
        QVERIFY(logged.violations[0].context == "weights" && logged.violations[0].step == 5 &&
                logged.violations[0].element == 2);
    }

    void divergenceFindsAWrongKernel() {
        const auto device = std::make_shared<FaultyDevice>();
        device->spoils_copies = true;
        const auto one_field = [](std::int64_t index) { return Tensors{labelled(index)[0]}; };
        const RunOutcome outcome = train(loader_of(16, one_field).shuffle(false).device(device), {});
        QCOMPARE(only_finding({summarize(SessionReader(outcome.session)), outcome}),
                 "divergence, steps, 0, dataset[3], 0, 2×3");
        QCOMPARE(train(loader_of(16, one_field).device(device).guards({.tolerance = 1e300}), {}).end,
                 RunEnd::Finished);
    }

    void divergenceFindsAWrongMix() {
        const auto device = std::make_shared<FaultyDevice>();
        const StepSettings mixup{"mixup", {{"alpha", {100}}, {"num_classes", {100}}}};
        const auto run = [&] { return train(data_of().steps({mixup}).device(device), {}); };
        QCOMPARE(run().end, RunEnd::Finished);
        device->skips_blends = true;
        const RunOutcome outcome = run();
        VERIFY_CONTAINS(only_finding({summarize(SessionReader(outcome.session)), outcome}),
                        "divergence, steps, 0, dataset[3], x");
    }

    void purityFindsADataSetThatAugments() {
        const auto calls = std::make_shared<std::atomic<int>>();
        const auto jittered = [=](std::int64_t from) {
            return data_of([=](std::int64_t index) {
                return Tensors{labelled(index)[0].add(index >= from ? ++*calls : 0), labelled(index)[1]};
            });
        };
        const Trained first = trained(jittered(0));
        QCOMPARE(only_finding(first), "purity, source, 0, dataset[0], x, 2×3");
        VERIFY_CONTAINS(first.violations[0].message,
                        "Caching would freeze that randomness; it belongs in the transform");
        QCOMPARE(only_finding(trained(jittered(1))), "purity, source, 2, dataset[8], x, 2×3");
        QCOMPARE(only_finding(trained(jittered(0).mode(LoaderMode::Resident))),
                 "purity, source, 0, dataset[0], x, 2×3");

        const auto cropped = [=](std::int64_t index) {
            return Tensors{at::zeros({++*calls}), labelled(index)[1]};
        };
        VERIFY_CONTAINS(only_finding(trained(data_of(cropped).guards({GuardAction::Log}))),
                        "purity, source, 0, dataset[0]");
    }

    void allFourSeedsReachTheBuiltInModel() {
        const auto first_loss = [](const ExperimentSeed& seeds) {
            const Pipeline mlp{.loader = {.batch_size = 4, .device = "cpu"},
                               .workload = {.kind = "mlp", .classes = 3}};
            return SessionReader(train(data_of().settings(mlp).seed(seeds), {}).session).steps().at(0).loss;
        };
        QCOMPARE(first_loss({1, 2, 3, 4}), first_loss({9, 2, 3, 4}));
        QVERIFY(first_loss({1, 2, 3, 4}) != first_loss({1, 2, 9, 4}) &&
                first_loss({1, 2, 3, 4}) != first_loss({1, 2, 3, 9}));
    }

    void determinismFindsATransformWithState() {
        QCOMPARE(only_finding(trained(data_of().transform(counting_transform()))),
                 "determinism, transform, 0, dataset[2], x, 2×3");
        QVERIFY(trained(data_of().transform(counting_transform()).guards({.determinism = false}))
                    .violations.empty());
    }

    void labelsFindsAClassOutsideTheModelAndAnIgnoredMask() {
        const Computed::Get get = spoiled_at_9([](Tensors& sample) { sample[1].fill_(3); });
        QCOMPARE(only_finding(trained(data_of(get))), "labels, batch, 2, dataset[9], label, scalar");
        const Trained masked =
            trained(loader_of(16,
                              [](std::int64_t index) {
                                  return Tensors{labelled(index)[0], labelled(index)[1],
                                                 at::full({2, 2}, index == 5 ? 255 : 1, at::kByte)};
                              })
                        .names({"x", "label", "mask"})
                        .shuffle(false));
        QCOMPARE(only_finding(masked), "labels, batch, 1, dataset[5], mask, 2×2");
    }

    void theActionsStopLogOrReport() {
        const DataLoader::Builder builder = data_of().transform(counting_transform());
        DataLoader stopping = builder.build();
        VERIFY_CONTAINS(message_of<GuardError>([&] { served_in(stopping, 0); }),
                        "the determinism guard fired at step 0");
        DataLoader logging = DataLoader::Builder(builder).guards({GuardAction::Log}).build();
        QCOMPARE((*logging.epoch(0).begin()).trace().violations.at(0).key, (PickKey{2, 0, 0, 42}));

        const Trained reported = trained(DataLoader::Builder(builder).guards({GuardAction::Report}));
        QCOMPARE(reported.outcome.end, RunEnd::Finished);
        VERIFY_CONTAINS(read_file(reported.outcome.report), "two answers for the same rows and keys");
    }

    void aModelThatRunsOutOfMemoryGetsThePoolsAndGoesOn() {
        Scaled model;
        model.meddle = [](int step, const at::Tensor& /*weight*/) {
            TORCH_CHECK_WITH(OutOfMemoryError, step != 2, "no room");
        };
        const Trained run = trained(data_of().device("emulated").prefetch(4), model);
        QCOMPARE(run.outcome.end, RunEnd::Finished);
        VERIFY_CONTAINS(run.warnings.at(0), "ran out of memory");
        QCOMPARE(standing_decision(run.decisions, "prefetch").choice, "2");
        QCOMPARE(standing_decision(run.decisions, "mode").choice, "streaming");
        QCOMPARE(run.epochs.at(0).picks() + run.epochs.at(1).picks(), 32);
    }
};

FEEDSCOPE_TEST(PlantedFaultsTest);

}  // namespace feedscope::test

#include "planted_faults_test.moc"
