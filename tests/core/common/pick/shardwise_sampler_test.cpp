#include "feedscope/pick/shardwise_sampler.h"

#include <set>

#include "feedscope/pick/rng.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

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
};

FEEDSCOPE_TEST(ShardwiseSamplerTest);

}  // namespace feedscope::test

#include "shardwise_sampler_test.moc"
