#include <ATen/ops/zeros.h>

#include <mutex>
#include <set>

#include "feedscope/base/machine.h"
#include "support/datasets.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

using Indices = std::span<const std::int64_t>;
using Samples = std::vector<std::int64_t>;
using Tensors = std::vector<at::Tensor>;

class Batches final : public BatchDataSet {
public:
    explicit Batches(std::function<Tensors(Indices)> get) : get_(std::move(get)) {}

    std::int64_t size() const override { return 16; }
    Tensors get_batch(Indices indices) const override { return get_(indices); }

private:
    std::function<Tensors(Indices)> get_;
};

Tensors numbered_rows(Indices indices) {
    return batch_dataset_from(std::make_shared<Computed>(16, numbered))->get_batch(indices);
}

DataLoader::Builder batch_loader(const std::function<Tensors(Indices)>& get) {
    return DataLoader::from_batch_dataset(std::make_shared<Batches>(get))
        .device("cpu")
        .batch_size(8)
        .shuffle(false)
        .end_epoch(2);
}

// Cannot say where a pick comes.
class Listed final : public Sampler {
public:
    explicit Listed(Samples picks) : picks_(std::move(picks)) {}

    std::int64_t size() const noexcept override { return std::ssize(picks_); }
    std::int64_t pick_at(std::uint64_t /*epoch*/, std::int64_t position) const override {
        return picks_[position];
    }

private:
    Samples picks_;
};

std::string choice_on(const std::vector<Decision>& decisions, std::string_view topic) {
    const auto found = std::find_if(decisions.begin(), decisions.end(),
                                    [&](const Decision& each) { return each.topic == topic; });
    return found == decisions.end() ? "none" : found->choice;
}

}  // namespace

class DataSetTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void samplesAreStackedPositionByPosition() {
        const Tensors rows = numbered_rows(Samples{5, 2, 5});
        QCOMPARE(rows[0].sizes(), (at::IntArrayRef{3, 2, 3}));
        QCOMPARE(rows[0][1][1][2].item<float>(), 2.F);
        QCOMPARE(rows[1][2].item<std::int64_t>(), 5);
        QVERIFY(numbered_rows({}).empty() && Computed(0, numbered).empty());

        const auto refusal = [](const Tensors& odd) {
            const auto data = std::make_shared<Computed>(
                9, [&](std::int64_t index) { return index == 7 ? odd : Tensors{at::zeros({2})}; });
            return message_of<LayoutError>([&] { batch_dataset_from(data)->get_batch(Samples{3, 7}); });
        };
        QCOMPARE(refusal({}), "sample 7 has 0 tensors, but sample 3 has 1");
        QCOMPARE(refusal({at::zeros({1})}), "tensor 0 is 1 float32 in sample 7, but 2 float32 in sample 3");
        QCOMPARE(refusal({at::zeros({2}, at::kInt)}),
                 "tensor 0 is 2 int32 in sample 7, but 2 float32 in sample 3");
    }

    void aBatchDataSetGetsWholeBatchesAndOnlyThePoolKeepsThem() {
        for (const std::string device : {"cpu", "emulated"}) {
            std::mutex mutex;
            std::multiset<std::size_t> asked;
            DataLoader loader = batch_loader([&](Indices indices) {
                                    const std::lock_guard lock(mutex);
                                    asked.insert(indices.size());
                                    return numbered_rows(indices);
                                })
                                    .device(device)
                                    .guards(kNoSecondReads)
                                    .build();
            QCOMPARE(loader.budgets()[Tier::Ram] + loader.budgets()[Tier::Disk], 0);
            QCOMPARE(count_of(Tier::Source, served_in(loader, 0)), 16);
            QCOMPARE(count_of(device == "cpu" ? Tier::Source : Tier::Vram, served_in(loader, 1)), 16);
            QCOMPARE(asked, (device == "cpu" ? std::multiset<std::size_t>{1, 8, 8, 8, 8}
                                             : std::multiset<std::size_t>{1, 8, 8}));
            for (const Batch& batch : loader.epoch(0)) QVERIFY(equals_reference(loader.recipe(), batch));
        }
        DataLoader adapted =
            DataLoader::from_batch_dataset(batch_dataset_from(std::make_shared<Computed>(64, numbered)))
                .device("cpu")
                .build();
        served_in(adapted, 0);
        QCOMPARE(count_of(Tier::Ram, served_in(adapted, 1)), 64);
    }

    void aBatchDataSetThatBreaksItsContractIsNamed() {
        const auto failure = [](const std::function<Tensors(Indices)>& get) {
            return message_of<LayoutError>([&] {
                DataLoader loader = batch_loader(get).build();
                served_in(loader, 0);
            });
        };
        VERIFY_CONTAINS(failure([](Indices /*indices*/) {
                            return Tensors{at::zeros({1, 3})};
                        }),
                        "expected 8 rows from get_batch");
        VERIFY_CONTAINS(failure([](Indices indices) {
                            return Tensors{at::zeros({std::ssize(indices), indices[0] + 1})};
                        }),
                        "field 0 is 9 float32 in sample 8, but 1 float32 in sample 0");

        DataLoader skipping = batch_loader([](Indices indices) {
                                  if (std::count(indices.begin(), indices.end(), 3) > 0)
                                      throw DataError("row 3", "torn");
                                  return numbered_rows(indices);
                              })
                                  .on_error(OnError::Skip)
                                  .build();
        QCOMPARE(samples_in(skipping, 0), (Samples{0, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}));
    }

    void aBatchDataSetIsPureIfTheSameCallAgrees() {
        const auto verdict = [](const std::function<std::int64_t(Indices)>& offset) {
            DataLoader loader = batch_loader([&](Indices indices) {
                                    return Tensors{numbered_rows(indices)[0].add(offset(indices))};
                                }).build();
            return message_of<GuardError>([&] { served_in(loader, 0); });
        };
        QCOMPARE(verdict([](Indices indices) { return std::ssize(indices); }), "nothing was thrown");
        std::atomic<int> calls = 0;
        VERIFY_CONTAINS(verdict([&](Indices /*indices*/) { return ++calls; }),
                        "the purity guard fired at step 0");
    }

    void aUsersSamplerIsFollowedInEveryMode() {
        const Samples order{6, 6, 1, 0, 7, 1};
        for (const LoaderMode mode : {LoaderMode::Auto, LoaderMode::Resident, LoaderMode::Streaming}) {
            DataLoader loader =
                loader_of(8).sampler(std::make_shared<Listed>(order)).drop_last(false).mode(mode).build();
            QCOMPARE(samples_in(loader, 3), order);
            QCOMPARE(choice_on(loader.decisions(), "policy"), "fill");
            VERIFY_CONTAINS(loader.warnings().at(0), "position_of");
        }
        DataLoader subset = loader_of(40)
                                .sampler(std::make_shared<RandomSampler>(9, 1))
                                .augment(2)
                                .ram(Budget::bytes(64))
                                .build();
        QCOMPARE(choice_on(subset.decisions(), "policy"), "next-use");
        QCOMPARE(samples_in(subset, 0).size(), 8U);
        DataLoader wild = loader_of(8).sampler(std::make_shared<Listed>(Samples{0, 1, 8, 2})).build();
        VERIFY_CONTAINS(message_of<ConfigError>([&] { served_in(wild, 0); }), "found 8 at position 2");
    }

    void theShuffleSeedCanBeGivenApartFromTheMaster() {
        DataLoader derived = loader_of(40).seed(7).build();
        DataLoader given = loader_of(40).seed({1, ExperimentSeed::from_master(7).data_shuffle}).build();
        QCOMPARE(samples_in(given, 2), samples_in(derived, 2));
        QCOMPARE((*given.epoch(0).begin()).keys()[0].seed, 1U);
    }

    void aTransformFollowsTheStepsAndNeverTouchesATier() {
        for (const char* device : {"cpu", "emulated"}) {
            DataLoader loader = loader_of(8)
                                    .device(device)
                                    .steps({{"normalize", {{"mean", {0}}, {"std", {0.5}}}}})
                                    .transform([](Tensors rows, std::span<const PickKey> keys) {
                                        for (std::int64_t row = 0; row < std::ssize(keys); ++row)
                                            rows[0][row].add_(keys[row].rng().f32());
                                        rows.push_back(rows[1].neg());
                                        return rows;
                                    })
                                    .build();
            for (const std::uint64_t epoch : {0, 1, 2}) {
                for (const Batch& batch : loader.epoch(epoch)) {
                    const PickKey& key = batch.keys()[3];
                    QCOMPARE(batch[0][3][0][0].item<float>(),
                             static_cast<float>(2 * key.sample) + key.rng().f32());
                    QCOMPARE(batch["2"][3].item<std::int64_t>(), -key.sample);
                }
            }
        }
        DataLoader halving = loader_of(8)
                                 .transform([](const Tensors& rows, auto /*keys*/) {
                                     return Tensors{rows[0], rows[1].narrow(0, 0, 2)};
                                 })
                                 .build();
        VERIFY_CONTAINS(message_of<LayoutError>([&] { served_in(halving, 0); }),
                        "must keep the batch's 4 rows, but made field 1 2 int64");
    }

    void residentModeLoadsEverythingBeforeTheFirstBatch() {
        for (const auto& [device, tier] : {std::pair("cpu", Tier::Ram), std::pair("emulated", Tier::Vram)}) {
            std::atomic<int> reads = 0;
            DataLoader loader = loader_of(5000,
                                          [&](std::int64_t index) {
                                              ++reads;
                                              return numbered(index);
                                          })
                                    .device(device)
                                    .batch_size(500)
                                    .mode(LoaderMode::Resident)
                                    .guards(kNoSecondReads)
                                    .build();
            reads = 0;
            QVERIFY(loader.epoch(0).next());
            QCOMPARE(reads.load(), 5000);
            QCOMPARE(count_of(tier, served_in(loader, 0)), 5000);
            QCOMPARE(reads.load(), 5000);
            QVERIFY(equals_reference(loader.recipe(), *loader.epoch(1).begin()));
        }
        const auto pictures = std::make_shared<Pictures>(14, true);
        DataLoader damaged = DataLoader::from_reader(pictures)
                                 .steps(kOnePass)
                                 .batch_size(7)
                                 .on_error(OnError::Skip)
                                 .mode(LoaderMode::Resident)
                                 .device("cpu")
                                 .build();
        QCOMPARE(served_in(damaged, 0), std::vector(10, Tier::Ram));
    }

    void autoIsResidentWhereTheDataFitsAndSaysWhy() {
        const auto choice = [](const DataLoader::Builder& builder) {
            const DataLoader loader = builder.build();
            return choice_on(loader.decisions(), "mode") + ": " + loader.mode_reason();
        };
        VERIFY_CONTAINS(choice(loader_of(8).ram(Budget::bytes(256))),
                        "resident: the data (256 B) fits in tiers.ram (256 B)");
        VERIFY_CONTAINS(choice(loader_of(8).ram(Budget::bytes(255))),
                        "streaming: the data (256 B) does not fit in tiers.ram");
        VERIFY_CONTAINS(choice(loader_of(8).device("emulated").vram({})),
                        "streaming: tiers.vram has no room");
        VERIFY_CONTAINS(choice(loader_of(8).mode(LoaderMode::Streaming)),
                        "streaming: loader.mode asks for it");
        VERIFY_CONTAINS(choice(loader_of(64).world_size(2)), "but an epoch takes only part of it");
        VERIFY_CONTAINS(choice(batch_loader(numbered_rows)), "streaming: a BatchDataSet bypasses");
        VERIFY_CONTAINS(
            choice(
                DataLoader::from_reader(std::make_shared<Pictures>(99, false)).steps(kOnePass).device("cpu")),
            "resident: the data (estimated at");
    }

    void resumingReadsNothingOfTheStepsBefore() {
        std::atomic<std::int64_t> lowest = 0;
        DataLoader loader = loader_of(40,
                                      [&](std::int64_t index) {
                                          if (index < lowest)
                                              throw std::logic_error("an earlier step was read");
                                          return numbered(index);
                                      })
                                .shuffle(false)
                                .end_epoch(1)
                                .build();
        lowest = 32;
        QCOMPARE(samples_in(loader, 0, 8), (Samples{32, 33, 34, 35, 36, 37, 38, 39}));
    }

    void ranksOnOneHostShareItsBudgetsAndCores() {
        const DataLoader::Builder builder =
            DataLoader::from_dataset(std::make_shared<Computed>(999, numbered))
                .device("emulated")
                .ram(Budget::percent(50))
                .disk(Budget::percent(10))
                .rank(3)
                .world_size(8);
        const DataLoader alone = DataLoader::Builder(builder).local_world_size(1).build();
        const DataLoader fourth = DataLoader::Builder(builder).local_world_size(4).build();
        for (const Tier tier : kKeepingTiers)
            QVERIFY(fourth.budgets()[tier] > 0 &&
                    4 * fourth.budgets()[tier] < alone.budgets()[tier] / 100 * 105);
        QCOMPARE(fourth.workers(), divide_up(usable_cpus(), 4));
    }
};

FEEDSCOPE_TEST(DataSetTest);

}  // namespace feedscope::test

#include "data_set_test.moc"
