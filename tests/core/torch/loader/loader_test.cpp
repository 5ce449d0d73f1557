#include <ATen/ops/zeros.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <set>

#include "support/datasets.h"
#include "support/devices.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

std::vector<PickKey> readable_keys(const Schedule& schedule, const Pictures& pictures, std::uint64_t epoch,
                                   std::int64_t step) {
    std::vector<PickKey> keys;
    for (std::int64_t row = 0; row < schedule.rows_in(step); ++row) {
        const PickKey key = schedule.key_at(epoch, step * schedule.batch_size() + row);
        if (!pictures.is_damaged(key.sample)) keys.push_back(key);
    }
    return keys;
}

}  // namespace

class LoaderTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void randomSettingsDeliverTheReference_data() {
        QTest::addColumn<QString>("device");
        for (const char* device : {"cpu", "emulated", "cuda"}) QTest::newRow(device) << device;
    }
    // Tiny tiers, many workers and abandoned epochs make slots change hands while batches are in flight.
    void randomSettingsDeliverTheReference() {
        QFETCH(QString, device);
        SKIP_WITHOUT_CUDA(device == "cuda");
        Rng rng(1);
        const auto draw = [&](std::int64_t below) { return static_cast<std::int64_t>(rng.below(below)); };
        const auto budget = [&] {
            return Budget::bytes(std::array<std::int64_t, 4>{0, 1500, 6000, 100000}[draw(4)]);
        };
        PerTier<std::int64_t> served;
        for (int trial = 0; trial < 120; ++trial) {
            const auto pictures = std::make_shared<Pictures>(12 + draw(30), trial % 3 == 0);
            DataLoader loader =
                DataLoader::from_reader(pictures)
                    .device(device.toStdString())
                    .on_error(OnError::Skip)
                    .steps(trial % 2 == 0 ? kOnePass : kTwoPasses)
                    .batch_size(1 + draw(12))
                    .drop_last(draw(2) == 0)
                    .shuffle(draw(4) > 0)
                    .augment(draw(5))
                    .workers(1 + draw(6))
                    .prefetch(1 + draw(6))
                    .vram(budget())
                    .ram(budget())
                    .disk(budget())
                    .policy(static_cast<Policy>(draw(3)))
                    .seed(trial)
                    .output_dtype(static_cast<OutputDtype>(trial % 2 == 0 ? 0 : trial / 2 % 3))
                    .channels_last(trial % 5 < 2)
                    .build();
            const Schedule& schedule = loader.schedule();
            for (std::uint64_t epoch = 0; epoch < 4; ++epoch) {
                std::int64_t step = draw(3) == 0 ? draw(schedule.steps()) : 0;
                const std::int64_t last =
                    draw(3) == 0 ? step + draw(schedule.steps() - step) : schedule.steps() - 1;
                for (const Batch& batch : loader.epoch(epoch, step)) {
                    QCOMPARE(batch.keys(), readable_keys(schedule, *pictures, epoch, step));
                    QVERIFY2(equals_reference(loader.recipe(), batch),
                             ("trial " + std::to_string(trial)).c_str());
                    QCOMPARE(std::ssize(batch.keys()) + std::ssize(batch.trace().skipped),
                             schedule.rows_in(step));
                    for (const Tier tier : kKeepingTiers)
                        QVERIFY(batch.trace().used_bytes[tier] <= loader.budgets()[tier]);
                    for (const PickTrace& pick : batch.trace().picks) ++served[pick.served];
                    if (step++ == last) break;
                }
                QCOMPARE(step, last + 1);
            }
        }
        QCOMPARE(served[Tier::Vram] > 1000, device != "cpu");
        QVERIFY(served[Tier::Ram] > 1000 && served[Tier::Disk] > 1000);
    }

    void servedIsTrueAndDoesNotDependOnTiming() {
        std::set<std::vector<Tier>> outcomes;
        for (const std::int64_t threads : {1, 5}) {
            const auto pictures = std::make_shared<Pictures>(60, false);
            const Budget budget = Budget::bytes(6000);
            DataLoader loader = DataLoader::from_reader(pictures)
                                    .device("emulated")
                                    .steps(kOnePass)
                                    .batch_size(10)
                                    .augment(3)
                                    .workers(threads)
                                    .prefetch(threads)
                                    .vram(budget)
                                    .ram(budget)
                                    .disk(budget)
                                    .guards(kNoSecondReads)
                                    .end_epoch(1)
                                    .build();
            const std::vector<Tier> served = served_in(loader, 0);
            QCOMPARE(std::count(served.begin(), served.end(), Tier::Source), pictures->reads.load());
            QCOMPARE(std::set(served.begin(), served.end()).size(), 4U);
            outcomes.insert(served);
        }
        QCOMPARE(outcomes.size(), 1U);
    }

    void aDataSetIsReadOnceAndItsBatchesAreTheCallers() {
        std::atomic<int> reads = 0;
        DataLoader loader = loader_of(8,
                                      [&](std::int64_t index) {
                                          ++reads;
                                          return numbered(index);
                                      })
                                .guards(kNoSecondReads)
                                .names({"x", "y"})
                                .augment(2)
                                .build();
        reads = 0;
        std::vector<Batch> kept;
        for (const std::uint64_t epoch : {0, 1, 2}) {
            for (Batch& batch : loader.epoch(epoch)) {
                batch["x"].add_(100);
                kept.push_back(std::move(batch));
            }
        }
        QCOMPARE(reads.load(), 8);
        QCOMPARE(kept.size(), 12U);
        for (const Batch& batch : kept) {
            QCOMPARE(batch[0].sizes(), (at::IntArrayRef{4, 2, 3}));
            QCOMPARE(batch["y"][3].item<std::int64_t>(), batch.keys()[3].sample);
            QCOMPARE(batch["x"][3][1][2].item<std::int64_t>(), batch.keys()[3].sample + 100);
        }
        QVERIFY(kept[0].has("y") && !kept[0].get_named("z") && !kept[0].empty() && Batch().empty());
        QCOMPARE(std::move(kept[1]).into_vector().size(), 2U);
        const Batch::Parts parts = std::move(kept[2]).into_parts();
        QCOMPARE(parts.names, (std::vector<std::string>{"x", "y"}));
        QCOMPARE(parts.keys.size(), 4U);
        VERIFY_CONTAINS(message_of<std::out_of_range>([&] { return kept[0]["z"]; }), "it has x, y");
    }

    void anExceptionArrivesAtItsBatchAndTheLoaderGoesOn() {
        std::atomic<bool> fails = true;
        DataLoader loader = loader_of(20,
                                      [&](std::int64_t index) {
                                          if (index == 9 && fails) throw std::runtime_error("sample nine");
                                          return numbered(index);
                                      })
                                .shuffle(false)
                                .build();
        int delivered = 0;
        const auto count_batches = [&] {
            for (const Batch& batch : loader.epoch(0)) delivered += batch["1"][1].item<int>() % 4;
        };
        QCOMPARE(message_of<std::runtime_error>(count_batches), "sample nine");
        QCOMPARE(delivered, 2);
        fails = false;
        count_batches();
        QCOMPARE(delivered, 7);
    }

    void samplesThatDifferAreNamed() {
        DataLoader shapes = loader_of(8, [](std::int64_t index) {
                                return std::vector{at::zeros({index == 5 ? 3 : 2})};
                            }).build();
        VERIFY_CONTAINS(message_of<LayoutError>([&] { served_in(shapes, 0); }),
                        "3 float32 in sample 5, but 2 float32 in sample 0");
        DataLoader sizes = DataLoader::from_reader(std::make_shared<Pictures>(8, false))
                               .batch_size(4)
                               .shuffle(false)
                               .build();
        VERIFY_CONTAINS(message_of<ConfigError>([&] { served_in(sizes, 0); }),
                        "picture 1 gives 3×16×14 but picture 0 gives 3×9×9");
    }

    void buildRefusesWhatCannotWork() {
        const auto refusal = [](const DataLoader::Builder& builder) {
            return message_of<Error>([&] { builder.build(); });
        };
        VERIFY_CONTAINS(refusal(loader_of(0)), "the dataset is empty");
        VERIFY_CONTAINS(refusal(loader_of(8).batch_size(0)), "at least 1");
        VERIFY_CONTAINS(refusal(loader_of(8).workers(0)), "at least 1");
        VERIFY_CONTAINS(refusal(loader_of(3)), "less than one batch");
        VERIFY_CONTAINS(refusal(loader_of(8).names({"x"})), "expected 2 names");
        VERIFY_CONTAINS(refusal(loader_of(8).disk_dir("/dev/null/stage")),
                        "cannot write the disk cache in /dev/null/stage");
        VERIFY_CONTAINS(refusal(loader_of(8).device("cuda:99")), "there is no device \"cuda:99\"");
        VERIFY_CONTAINS(refusal(loader_of(8).mode(LoaderMode::Resident).ram(Budget::bytes(255))),
                        "full after 7 of 8 samples");
        QCOMPARE(refusal(loader_of(8).mode(LoaderMode::Resident).ram(Budget::bytes(256))),
                 "nothing was thrown");
    }

    void aQuarterOfRamServesHalfOfThePicks() {
        const auto warm_share = [](Policy policy) {
            const std::int64_t budget = 100 * std::int64_t{32};
            DataLoader loader = loader_of(400)
                                    .batch_size(50)
                                    .augment(4)
                                    .ram(Budget::bytes(budget))
                                    .disk({})
                                    .policy(policy)
                                    .build();
            double hits = 0;
            for (const std::uint64_t epoch : {0, 1, 2}) {
                for (const Batch& batch : loader.epoch(epoch)) {
                    if (batch.trace().used_bytes[Tier::Ram] > budget) return -1.0;
                    for (const PickTrace& pick : batch.trace().picks)
                        hits += epoch > 0 && pick.served == Tier::Ram ? 1 : 0;
                }
            }
            return hits / 3200;
        };
        QVERIFY(warm_share(Policy::NextUse) >= 0.5);
        QCOMPARE(warm_share(Policy::Fill), 0.25);
        QVERIFY(std::abs(warm_share(Policy::Lru) - 0.2) < 0.03);
    }

    void aTemporaryStageIsHealedAndThatIsReportedThoughNeverDelivered() {
        const Scratch stage;
        std::atomic<int> reads = 0;
        const auto counted = [&](std::int64_t index) {
            ++reads;
            return numbered(index);
        };
        DataLoader loader = loader_of(8, counted)
                                .shuffle(false)
                                .ram({})
                                .disk_dir(stage.path())
                                .guards(kNoSecondReads)
                                .end_epoch(1)
                                .build();
        served_in(loader, 0);
        // Its file has no name, but this process has it open.
        for (const auto& open_file : std::filesystem::directory_iterator("/proc/self/fd")) {
            std::error_code closed;
            if (read_symlink(open_file, closed).parent_path() != canonical(stage.path())) continue;
            std::string bytes = read_file(open_file);
            bytes.at(5 * 32 + 1) ^= 1;
            write_file(open_file, bytes);
        }
        reads = 0;
        {
            DataLoader::Epoch left_early = loader.epoch(1);
            QVERIFY(left_early.next());
            QTRY_COMPARE(reads.load(), 1);
        }
        const std::vector<Violation> violations = loader.take_last_findings().violations;
        QCOMPARE(violations.size(), 1U);
        QVERIFY(violations[0].guard == "integrity" && violations[0].origin == "dataset[5]");
        QCOMPARE(served_in(loader, 2), std::vector(8, Tier::Disk));
        for (const Batch& batch : loader.epoch(3)) QVERIFY(equals_reference(loader.recipe(), batch));
    }

    void aFullDiskCostsOnlyReads() {
        const Scratch stage;
        DataLoader loader = DataLoader::from_reader(std::make_shared<Pictures>(40, false))
                                .steps(kOnePass)
                                .device("cpu")
                                .batch_size(8)
                                .ram({})
                                .disk_dir(stage.path())
                                .build();
        rlimit before{};
        getrlimit(RLIMIT_FSIZE, &before);
        const rlimit small{8000, before.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &small);
        bool all_equal = true;
        std::size_t warnings = 0;
        for (const std::uint64_t epoch : {0, 1}) {
            for (const Batch& batch : loader.epoch(epoch)) {
                all_equal &= equals_reference(loader.recipe(), batch);
                warnings += batch.trace().warnings.size();
            }
        }
        setrlimit(RLIMIT_FSIZE, &before);
        QVERIFY(all_equal);
        QCOMPARE(warnings, 1U);
        QVERIFY(is_empty(stage.path()));
    }

    void leavingEarlyStopsTheWorkers() {
        std::atomic<int> reads = 0;
        DataLoader loader = loader_of(4000,
                                      [&](std::int64_t index) {
                                          ++reads;
                                          return numbered(index);
                                      })
                                .guards(kNoSecondReads)
                                .prefetch(3)
                                .ram({})
                                .disk({})
                                .build();
        for (std::uint64_t epoch = 0; epoch < 200; ++epoch) {
            reads = 0;
            QVERIFY(loader.epoch(epoch).next());
            QVERIFY(reads <= 4 * (3 + 1));
        }
        const int when_left = reads;
        QTest::qSleep(20);
        QCOMPARE(reads.load(), when_left);
    }
};

FEEDSCOPE_TEST(LoaderTest);

}  // namespace feedscope::test

#include "loader_test.moc"
