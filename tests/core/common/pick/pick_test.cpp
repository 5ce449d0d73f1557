#include <set>

#include "feedscope/base/error.h"
#include "feedscope/pick/schedule.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

struct KeyVector {
    PickKey key;
    std::uint64_t hash;
    std::array<std::uint64_t, 3> outputs;
    double first_f64;
    float first_f32;
    std::array<std::uint64_t, 4> below;  // 2, 9, 1000 and 2^63 + 1, in turn
};

const std::array<KeyVector, 5> kKeyVectors{{
    {{0, 0, 0, 0x2a},
     0xf519f86e98b4a745,
     {0xff072587f3b59cfc, 0x6f94646e35b1bc8f, 0xb0751653d258ea09},
     0.9962027985490834,
     0.9962027668952942F,
     {1, 3, 689, 6331194778444459460}},
    {{0, 0, 0, 0x0},
     0x0,
     {0x53175d61490b23df, 0x61da6f3dc380d507, 0x5c0fdf91ec9a7bfc},
     0.3245752680314067,
     0.3245752453804016F,
     {0, 3, 359, 7906711688749678903}},
    {{2, 1, 5, 0x2a},
     0x4e9b305e15c69e65,
     {0xa3ca1ce6e3cbc503, 0xe89cd31b46948920, 0x8ac7d28f35fe9fa7},
     0.6398027480789059,
     0.6398026943206787F,
     {1, 8, 542, 1169296337830141177}},
    {{2, 2, 5, 0x2a},
     0x35a2339682b01934,
     {0x846317bf46b635e4, 0x195c6ab8276dd9a4, 0x62ec78cde21cad64},
     0.5171370355589822,
     0.5171369910240173F,
     {1, 0, 386, 5503543731569049923}},
    {{1281166, 3, 89, 0xffffffffffffffff},
     0x8f7e07fb378eee22,
     {0x2eb0aecfba4adce4, 0x8e3d3295be48c67, 0xb82b30d261a171ea},
     0.18238346644856607,
     0.18238341808319092F,
     {0, 0, 719, 5202418339919759199}},
}};

std::vector<std::int64_t> order_of(const Schedule& schedule, std::uint64_t epoch, std::int64_t count) {
    std::vector<std::int64_t> samples(count);
    for (std::int64_t position = 0; position < count; ++position)
        samples[position] = schedule.key_at(epoch, position).sample;
    return samples;
}

}  // namespace

class PickTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theGeneratorIsFrozen() {
        for (const KeyVector& expected : kKeyVectors) {
            QCOMPARE(expected.key.hash(), expected.hash);
            Rng rng = expected.key.rng();
            QCOMPARE((std::array{rng.next_u64(), rng.next_u64(), rng.next_u64()}), expected.outputs);
            QVERIFY(expected.key.rng().f64() == expected.first_f64);
            QVERIFY(expected.key.rng().f32() == expected.first_f32);
            rng = expected.key.rng();
            QCOMPARE((std::array{rng.below(2), rng.below(9), rng.below(1000), rng.below((1ULL << 63) + 1)}),
                     expected.below);
        }
    }

    void experimentSeedsAreFrozen() {
        const auto parts_of = [](std::uint64_t master) {
            const ExperimentSeed seed = ExperimentSeed::from_master(master);
            return std::array{seed.data_shuffle, seed.weight_init, seed.dropout};
        };
        QCOMPARE(parts_of(42),
                 (std::array<std::uint64_t, 3>{0x7d720f6e9086dd62, 0x48e642d496fb36f6, 0x1d7a1fd707dc46c2}));
        QCOMPARE(parts_of(1),
                 (std::array<std::uint64_t, 3>{0x5851f42d4c957f2d, 0x14057b7ef767814f, 0x2545f4914f6cdd1d}));
    }

    void theOrderIsFrozen() {
        QCOMPARE(order_of(Schedule({.samples = 60000}), 1, 5),
                 (std::vector<std::int64_t>{41818, 23013, 9933, 8177, 48077}));
    }

    void aPickIsASampleAndARepeat() {
        QCOMPARE(PickKey::from_pick(7, 3, 5, 42), (PickKey{2, 1, 5, 42}));
        QCOMPARE(PickKey::from_pick(7, 1, 5, 42), (PickKey{7, 0, 5, 42}));
        QCOMPARE(PickKey::from_pick(7, 0, 5, 42), (PickKey{7, 0, 5, 42}));
        QCOMPARE(PickKey::parse("2:1:5", 42), (PickKey{2, 1, 5, 42}));
        for (const char* bad : {"2:1", "2:1:5:0", "2:1:-5", "a:b:c", "2,1,5", ""}) {
            VERIFY_CONTAINS(message_of<ConfigError>([&] { PickKey::parse(bad, 0); }), "SAMPLE:REPEAT:EPOCH");
        }
    }

    void aBatchOfKeysIsItsKeysOneByOne() {
        for (const std::int64_t samples : {3, 257, 1000, 4096}) {
            const Schedule schedule({samples, 1, 2, true, false, 9, 0, 1, 3});
            std::vector<PickKey> keys(schedule.steps() - 1);
            schedule.keys_at(5, 1, keys);
            for (std::int64_t i = 0; i < std::ssize(keys); ++i) QVERIFY(keys[i] == schedule.key_at(5, i + 1));
        }
    }

    void everySizeIsPermutedAndInverted() {
        for (const std::int64_t size : {1, 2, 3, 255, 256, 257, 1000, 4097}) {
            const RandomSampler sampler(size, size);
            for (std::int64_t position = 0; position < size; ++position) {
                QCOMPARE(sampler.position_of(3, sampler.pick_at(3, position)), position);
            }
            QVERIFY_THROWS_EXCEPTION(std::out_of_range, sampler.pick_at(0, size));
        }
        const RandomSampler huge(std::int64_t{1} << 40, 1);
        QCOMPARE(huge.position_of(0, huge.pick_at(0, 123456789012)), 123456789012);
    }

    void seedsAndEpochsNeverShareAnOrder() {
        std::set<std::vector<std::int64_t>> orders;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            for (std::uint64_t epoch = 0; epoch < 20; ++epoch)
                orders.insert(order_of(Schedule({.samples = 100, .seed = seed}), epoch, 20));
        }
        QCOMPARE(orders.size(), 400U);
    }

    void neighboursInTheOrderAreIndependent() {
        // Chi-squared over the tenths in which consecutive picks fall: 99 degrees of freedom.
        for (const std::uint64_t seed : {0, 42}) {
            const std::vector<std::int64_t> order =
                order_of(Schedule({.samples = 50000, .seed = seed}), 0, 50000);
            std::array<double, 100> pairs{};
            for (std::size_t i = 1; i < order.size(); ++i)
                ++pairs[order[i - 1] / 5000 * 10 + order[i] / 5000];
            double chi_squared = 0;
            for (const double count : pairs) chi_squared += (count - 500) * (count - 500) / 500;
            QVERIFY2(chi_squared > 40 && chi_squared < 150, std::to_string(chi_squared).c_str());
        }
    }

    void nextUseIsTheNextDelivery() {
        // 33 picks, of which drop_last delivers 30.
        const Schedule schedule({.samples = 11, .batch_size = 5, .augment = 3});
        std::vector<std::int64_t> delivered = order_of(schedule, 4, 30);
        for (const std::int64_t sample : order_of(schedule, 5, 30)) delivered.push_back(sample);
        for (std::int64_t position = 0; position <= 30; ++position) {
            for (std::int64_t sample = 0; sample < 11; ++sample) {
                const auto next = std::find(delivered.begin() + position, delivered.end(), sample);
                QCOMPARE(schedule.next_use(sample, 4, position),
                         next == delivered.end() ? Schedule::kBeyondHorizon
                                                 : schedule.time_at(4, next - delivered.begin()));
            }
        }
    }

    void ranksShareThePicksWithoutPadding() {
        for (const bool drop_last : {false, true}) {
            std::multiset<std::int64_t> picks;
            for (std::int64_t rank = 0; rank < 4; ++rank) {
                const Schedule schedule({.samples = 21,
                                         .batch_size = 4,
                                         .augment = 2,
                                         .drop_last = drop_last,
                                         .rank = rank,
                                         .world_size = 4});
                QCOMPARE(schedule.steps(), drop_last ? 2 : 3);
                QCOMPARE(schedule.left_over(), drop_last ? 10 : 0);
                for (std::int64_t position = 0;
                     position < (schedule.steps() - 1) * 4 + schedule.rows_in(schedule.steps() - 1);
                     ++position) {
                    const PickKey key = schedule.key_at(1, position);
                    picks.insert(key.sample * 2 + key.repeat);
                    QCOMPARE(schedule.next_use(key.sample, 1, position), schedule.time_at(1, position));
                }
            }
            QCOMPARE(picks.size(), drop_last ? 32U : 42U);
            QCOMPARE(std::set(picks.begin(), picks.end()).size(), picks.size());
        }
        const auto refusal = [](const ScheduleSettings& settings) {
            return message_of<ConfigError>([&] { return Schedule(settings); });
        };
        VERIFY_CONTAINS(refusal({.samples = 3, .drop_last = false, .world_size = 8}),
                        "some of the 8 ranks would have none");
        VERIFY_CONTAINS(refusal({.samples = 100, .world_size = 2}), "for each of 2 ranks");
        VERIFY_CONTAINS(refusal({.samples = 1000, .rank = 2, .world_size = 2}), "expected a rank");
    }

    void theLastBatchIsShortOrDropped() {
        const Schedule whole({.samples = 10, .batch_size = 4, .drop_last = false});
        QCOMPARE(whole.steps(), 3);
        QCOMPARE(whole.rows_in(2), 2);
        QCOMPARE(Schedule({.samples = 10, .batch_size = 4}).steps(), 2);
        QCOMPARE(Schedule({.samples = 10, .batch_size = 4, .step_limit = 1}).steps(), 1);
        VERIFY_CONTAINS(message_of<ConfigError>([] { return Schedule({.samples = 3, .batch_size = 4}); }),
                        "less than one batch");
    }
};

FEEDSCOPE_TEST(PickTest);

}  // namespace feedscope::test

#include "pick_test.moc"
