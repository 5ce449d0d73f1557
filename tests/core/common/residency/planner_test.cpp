#include "feedscope/residency/planner.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class PlannerTest : public QObject {
    Q_OBJECT

    static double warm_hit_rate(Policy policy) {
        const Schedule schedule({.samples = 2000, .batch_size = 100, .augment = 4});
        Planner planner(schedule, {{{0, 500 * 64, 0}}, policy, 64});
        double hits = 0;
        for (std::uint64_t epoch = 0; epoch < 3; ++epoch) {
            for (std::int64_t position = 0; position < 8000; ++position) {
                const bool is_hit =
                    planner.place(schedule.key_at(epoch, position).sample, 64, epoch, position).is_hit();
                hits += is_hit && epoch > 0 ? 1 : 0;
            }
        }
        return hits / 16000;
    }

private Q_SLOTS:
    void nextUseBeatsTheOtherPolicies() {
        QVERIFY(warm_hit_rate(Policy::NextUse) > 0.54);
        QCOMPARE(warm_hit_rate(Policy::Fill), 0.25);
        QVERIFY(std::abs(warm_hit_rate(Policy::Lru) - 0.2) < 0.02);
    }

    // Few ranks, so that slots tie, and come back to where they were.
    void theQueueAlwaysHasTheHighestRankOnTop() {
        Rng rng(5);
        for (const std::uint64_t ranks : {3, 40, 5000}) {
            EvictionQueue queue(ranks), twin(1);
            EvictionQueue::Dates dates, twin_dates;
            std::map<std::uint32_t, std::uint64_t> model;
            std::vector<std::uint32_t> foreseen;
            for (int turn = 0; turn < 20000; ++turn) {
                const EvictionQueue::Entry entry{
                    rng.below(200) == 0 ? EvictionQueue::kHighestRank : rng.below(ranks),
                    static_cast<std::uint32_t>(rng.below(100))};
                if (!model.contains(entry.slot)) {
                    queue.push(entry, dates);
                    twin.push(entry, twin_dates);
                    model[entry.slot] = entry.rank;
                } else if (rng.below(50) > 0) {
                    queue.update(entry, dates);
                    twin.update(entry, twin_dates);
                    model[entry.slot] = entry.rank;
                } else {
                    queue.erase(entry.slot, dates);
                    twin.erase(entry.slot, twin_dates);
                    model.erase(entry.slot);
                }
                if (rng.below(100) == 0) queue.foresee_tops(30, foreseen);
                QCOMPARE(queue.empty(), model.empty());
                if (model.empty() || rng.below(4) > 0) continue;
                const EvictionQueue::Entry top = queue.top(dates);
                QCOMPARE(top.rank, std::ranges::max(std::views::values(model)));
                QCOMPARE(model.at(top.slot), top.rank);
                QCOMPARE(twin.top(twin_dates).slot, top.slot);
            }
        }
    }

    // With two ranks, many samples are beyond the horizon, and tie.
    void foreseeingChangesNoPlacement() {
        for (const auto& [policy, ranks, augment] : {std::tuple{Policy::NextUse, 1, 1},
                                                     {Policy::NextUse, 2, 1},
                                                     {Policy::NextUse, 1, 2},
                                                     {Policy::Lru, 2, 1}}) {
            const Schedule schedule(
                {.samples = 3020, .batch_size = 50, .augment = augment, .world_size = ranks});
            Planner plain(schedule, {{{0, 400 * 64, 0}}, policy, 64});
            Planner foreseeing(schedule, {{{0, 400 * 64, 0}}, policy, 64});
            std::vector<PickKey> keys(50);
            for (std::int64_t step = 0; step < 4 * schedule.steps(); ++step) {
                const std::uint64_t epoch = step / schedule.steps();
                std::int64_t position = step % schedule.steps() * 50;
                schedule.keys_at(epoch, position, keys);
                foreseeing.foresee(keys);
                for (const PickKey& key : keys) {
                    plain.place(key.sample, 64, epoch, position);
                    foreseeing.place(key.sample, 64, epoch, position++);
                }
                QVERIFY(plain.take_moves() == foreseeing.take_moves());
            }
        }
    }

    void tiersFillInLookupOrderAndMissesSayWhy() {
        Planner planner(Schedule({.samples = 5, .batch_size = 1, .shuffle = false}),
                        {{{64, 64, 64}}, Policy::Fill});
        const std::array<std::int64_t, 5> sizes{64, 64, 64, 64, 72};
        const std::array tiers{Tier::Vram, Tier::Ram, Tier::Disk, Tier::Source, Tier::Source};
        const std::array later{MissReason::None, MissReason::None, MissReason::None, MissReason::NoRoom,
                               MissReason::TooLarge};
        for (const std::uint64_t epoch : {0, 1}) {
            for (std::int64_t sample = 0; sample < 5; ++sample) {
                const Placement placement = planner.place(sample, sizes[sample], epoch, sample);
                QCOMPARE(placement.tier, tiers[sample]);
                QCOMPARE(placement.miss, epoch == 0 ? MissReason::FirstUse : later[sample]);
            }
        }
        QCOMPARE(Planner(Schedule({.samples = 64}), {}).place(0, 8, 0, 0).miss, MissReason::TierOff);
    }

    void anEvictedSampleSaysSo() {
        Planner planner(Schedule({.samples = 2, .batch_size = 1, .shuffle = false}),
                        {{{0, 8, 0}}, Policy::Lru});
        planner.place(0, 8, 0, 0);
        planner.place(1, 8, 0, 1);
        QCOMPARE(planner.take_evictions()[Tier::Ram], 1);
        QCOMPARE(planner.place(0, 8, 1, 0).miss, MissReason::Evicted);
    }

    void anUnfilledSlotIsFilledAtTheNextPick() {
        Planner planner(Schedule({.samples = 1, .batch_size = 1}), {{{0, 8, 0}}});
        planner.mark_unfilled(planner.place(0, 8, 0, 0).slot);
        QVERIFY(planner.place(0, 8, 1, 0).fills());
        QVERIFY(planner.place(0, 8, 2, 0).is_hit());
    }

    void aLoweredBudgetDropsWholeSlabsAndEvictsFromThenOn() {
        const Schedule schedule({.samples = 8, .batch_size = 1, .shuffle = false});
        Planner planner(schedule, {{{64, 0, 0}}, Policy::Lru, 8, 16});
        for (std::int64_t sample = 0; sample < 8; ++sample) planner.place(sample, 8, 0, sample);
        planner.lower_budget(Tier::Vram, 39);
        QCOMPARE(planner.slab_bytes(Tier::Vram), 32);
        QCOMPARE(planner.take_evictions()[Tier::Vram], 4);
        QVERIFY(planner.place(3, 8, 1, 3).is_hit());
        const Placement placement = planner.place(4, 8, 1, 4);
        QVERIFY(placement.miss == MissReason::Evicted && placement.fills() && placement.offset < 24);

        planner.empty(Tier::Vram);
        QCOMPARE(planner.used_bytes()[Tier::Vram], 0);
        QVERIFY(planner.place(3, 8, 2, 3).fills() && planner.place(3, 8, 3, 3).is_hit());
        planner.lower_budget(Tier::Vram, 0);
        QCOMPARE(planner.place(3, 8, 4, 3).miss, MissReason::TierOff);
    }

    void largePhotosArePaddedLittle() {
        Rng rng(3);
        constexpr std::int64_t kPhoto = std::int64_t{4000} * 3000 * 3;
        for (const std::int64_t spread : {std::int64_t{1}, kPhoto / 10, kPhoto}) {
            const std::int64_t uniform_bytes = spread == 1 ? kPhoto : 0;
            Planner planner(Schedule({.samples = 140, .batch_size = 1}),
                            {{{0, 64 * kGiB, 0}}, Policy::Fill, uniform_bytes});
            std::int64_t held = 0;
            for (std::int64_t sample = 0; sample < 140; ++sample) {
                const auto bytes = kPhoto - static_cast<std::int64_t>(rng.below(spread));
                QVERIFY(planner.place(sample, bytes, 0, sample).fills());
                held += bytes;
            }
            QVERIFY(planner.used_bytes()[Tier::Ram] < held + held / 10);
        }
    }

    // Plays each plan on a model of the tiers' bytes.
    void slotsOfMixedSizesNeverOverlapOrPassABudget() {
        Rng rng(7);
        for (int trial = 0; trial < 30; ++trial) {
            const auto draw = [&](std::int64_t below) { return static_cast<std::int64_t>(rng.below(below)); };
            std::vector<std::int64_t> sizes(100);
            for (std::int64_t& size : sizes) size = 1 + draw(trial % 2 == 0 ? 700 : 90);
            const Schedule schedule(
                {.samples = 100, .batch_size = 7, .augment = 1 + draw(3), .seed = rng.next_u64()});
            const Planner::Options options{
                {{draw(4000), draw(4000), draw(4000)}}, static_cast<Policy>(trial % 3), 0, 512};
            Planner planner(schedule, options);
            PerTier<std::vector<std::int64_t>> owners;
            for (const Tier tier : kKeepingTiers) owners[tier].resize(options.budgets[tier], -1);

            int hits = 0;
            for (std::int64_t time = 0; time < 3 * schedule.steps() * 7; ++time) {
                const auto [epoch, position] = std::div(time, schedule.steps() * 7);
                const std::int64_t sample = schedule.key_at(epoch, position).sample;
                const Placement placement = planner.place(sample, sizes[sample], epoch, position);
                if (placement.tier == Tier::Source) continue;
                const std::int64_t end = placement.offset + sizes[sample];
                QVERIFY(end <= planner.used_bytes()[placement.tier]);
                const std::vector<Slab>& slabs = planner.slabs(placement.tier);
                QVERIFY(slabs.back().offset + slabs.back().bytes <= options.budgets[placement.tier]);
                QVERIFY(std::any_of(slabs.begin(), slabs.end(), [&](Slab slab) {
                    return slab.offset <= placement.offset && end <= slab.offset + slab.bytes;
                }));

                const auto first = owners[placement.tier].begin() + placement.offset;
                if (placement.fills()) std::fill_n(first, sizes[sample], sample);
                QCOMPARE(std::count(first, first + sizes[sample], sample), sizes[sample]);
                hits += placement.is_hit() ? 1 : 0;
            }
            QVERIFY(hits > 0);
        }
    }
};

FEEDSCOPE_TEST(PlannerTest);

}  // namespace feedscope::test

#include "planner_test.moc"
