#include "feedscope/pick/shardwise_sampler.h"

#include <set>

#include "feedscope/pick/rng.h"
#include "feedscope/pick/schedule.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// Shards of these sizes, each counted when it is asked for.
struct Uncounted {
    explicit Uncounted(std::vector<std::int64_t> all) : sizes(std::move(all)) { counts.estimate_from(4); }

    std::vector<std::int64_t> sizes;
    ShardCounts counts{std::ssize(sizes), [this](std::int64_t shards) {
                           while (counts.counted() < shards) counts.add(sizes[counts.counted()]);
                       }};
};

}  // namespace

class ShardwiseSamplerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSeedGivesTheSameOrderInEveryRelease() {
        const ShardwiseSampler sampler(std::vector<std::int64_t>{2, 3, 1, 2, 2, 3}, 1, 7);
        for (std::int64_t position = 0; const std::int64_t pick : {4, 7, 6, 9, 2, 3, 8, 5, 1, 12, 0, 11, 10})
            QCOMPARE(sampler.pick_at(0, position++), pick);
    }

    void theFirstEpochTakesEachPickOnceAndFourShardsAtATime() {
        for (std::uint64_t seed = 0; seed < 50; ++seed) {
            Rng rng(seed);
            const auto augment = static_cast<std::int64_t>(1 + rng.next_u64() % 3);
            std::vector<std::int64_t> left(5 + rng.next_u64() % 20);
            std::vector<std::size_t> shard_of;
            for (std::size_t shard = 0; std::int64_t & size : left) {
                size = static_cast<std::int64_t>(1 + rng.next_u64() % 30);
                shard_of.insert(shard_of.end(), size * augment, shard++);
            }
            const ShardwiseSampler sampler(left, augment, seed);
            const RandomSampler whole(sampler.size(), seed);
            QCOMPARE(sampler.size(), std::ssize(shard_of));
            for (std::int64_t& size : left) size *= augment;

            std::set<std::size_t> open;
            for (std::int64_t position = 0; position < sampler.size(); ++position) {
                const std::int64_t pick = sampler.pick_at(0, position);
                QCOMPARE(sampler.position_of(0, pick), position);
                QCOMPARE(sampler.pick_at(1, position), whole.pick_at(1, position));
                const std::size_t shard = shard_of.at(pick);
                open.insert(shard);
                QVERIFY(open.size() <= 4);
                if (--left[shard] == 0) open.erase(shard);
            }
            QVERIFY(open.empty());
        }
    }

    void uncountedShardsGiveTheSameOrderInEveryRelease() {
        const Uncounted shards({2, 3, 1, 2, 2, 3});
        const CountingSampler sampler(shards.counts, 1, 7);
        for (std::int64_t position = 0; position < 13; ++position) {
            const std::int64_t expected = position < 8 ? RandomSampler(8, 7).pick_at(0, position)
                                                       : 8 + RandomSampler(5, 7).pick_at(4, position - 8);
            QCOMPARE(sampler.pick_at(0, position), expected);
            QCOMPARE(sampler.position_of(0, expected), position);
        }
        QCOMPARE(sampler.position_of(0, 13), -1);
    }

    void anOpenEndedScheduleCountsOnlyWhatItMustAndAgreesWithACountedOne() {
        for (std::uint64_t seed = 0; seed < 300; ++seed) {
            Rng rng(seed);
            const auto below = [&](std::uint64_t end) { return static_cast<std::int64_t>(rng.below(end)); };
            std::vector<std::int64_t> sizes(5 + below(20));
            for (std::int64_t& size : sizes) size = below(4) * below(8);
            sizes.front() += 24;
            const Uncounted lazy(sizes);
            const Uncounted eager(sizes);
            ScheduleSettings settings{eager.counts.samples(), 1 + below(8), 1 + below(2),        below(4) > 0,
                                      below(2) > 0,           seed,         below(2) * below(30)};
            settings.rank = below(settings.world_size = 1 + below(3));
            const Schedule local(settings);
            settings.shards = &eager.counts;
            const Schedule counted(settings);
            settings.shards = &lazy.counts;
            const Schedule open(settings);
            QCOMPARE(lazy.counts.counted(), 4);

            const std::int64_t per_step = settings.batch_size * settings.world_size;
            for (std::int64_t step = 0; step < local.steps(); ++step) {
                QVERIFY(open.has_step(step));
                QCOMPARE(open.rows_in(step), local.rows_in(step));
                const std::int64_t position = step * settings.batch_size + local.rows_in(step) - 1;
                QVERIFY(open.key_at(0, position) == counted.key_at(0, position));
                const std::int64_t needless = (lazy.counts.counted() - 1) / 4 * 4;
                QVERIFY(lazy.counts.first_of(needless) * settings.augment < (step + 1) * per_step);
            }
            QVERIFY(!open.has_step(local.steps()));
            QCOMPARE(open.steps(), local.steps());
            QVERIFY(open.key_at(1, 0) == local.key_at(1, 0));
            QCOMPARE(open.left_over(), local.left_over());
            QCOMPARE(open.next_use(3, 1, 0), local.next_use(3, 1, 0));
        }
    }
};

FEEDSCOPE_TEST(ShardwiseSamplerTest);

}  // namespace feedscope::test

#include "shardwise_sampler_test.moc"
