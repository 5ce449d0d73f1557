#include "feedscope/verdict/store_limit.h"

#include "feedscope/analysis/store_conduct.h"
#include "feedscope/history/traffic_figures.h"
#include "feedscope/predict/queue_model.h"
#include "feedscope/predict/resolution.h"
#include "feedscope/trace/epoch_totals.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// Of 1,000 requests for 100 KiB each in one second, of which the loop waits half for reading.
EpochRecord epoch_with(Nanoseconds first_byte_ms, Nanoseconds quickest_ms, Nanoseconds body_ms) {
    EpochRecord epoch{
        .epoch = 1, .steps = 100, .seconds = 1, .picks_per_s = 1000, .wait_share = 0.5, .workers = 2};
    epoch.wait_ms[Stage::Read] = 500;
    epoch.traffic = {.requests = 1000,
                     .bytes = 1000 * (100 * kKiB),
                     .awaiting = 1000 * first_byte_ms * kMs,
                     .receiving = 1000 * body_ms * kMs,
                     .quickest = quickest_ms * kMs,
                     .slowest = 2 * first_byte_ms * kMs,
                     .busy = 1000 * kMs,
                     .most_in_flight = 256};
    return epoch;
}

std::string said_of(const EpochRecord& epoch, const PerTask<Cost>& costs = {}) {
    Verdict verdict{.cause = "decode", .by_stage = "decode 100%"};
    const RunInfo info{.workload = "cnn", .cpus = 2};
    blame_the_store(info, epoch, store_wait(info, {&epoch, 1}, costs, {}), verdict);
    return verdict.store + (verdict.text.empty() ? "" : verdict.text.substr(verdict.text.find("):") + 1));
}

// Of so many requests for 20 KiB each, which began together.
Traffic wave(std::int64_t requests, Nanoseconds each_ms) {
    return {.requests = requests,
            .bytes = requests * 20 * kKiB,
            .awaiting = requests * each_ms * kMs,
            .quickest = each_ms * kMs,
            .slowest = each_ms * kMs,
            .busy = each_ms * kMs};
}

Traffic silence(std::int64_t open, Nanoseconds ms) {
    return {.silences = 1, .silent = ms * kMs, .silent_awaiting = open * ms * kMs};
}

std::string blamed_for(double wait_ms, std::initializer_list<Traffic> meanwhile, const Traffic& rest,
                       bool is_of_shards = false) {
    Traffic own;
    for (const Traffic& each : meanwhile) own += each;
    const StoreConduct conduct = store_conduct(wait_ms, own, rest, is_of_shards);
    return conduct.was_as_usual ? "nothing" : conduct.trouble.empty() ? "the sample" : conduct.trouble;
}

Pipeline cropping(const std::string& transform) {
    return parse_pipeline("source.kind = 'synthetic'\ntransform = [" + transform + "]", "test.toml");
}

}  // namespace

class StoreLimitTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachLimitIsToldFromTheOthers() {
        QCOMPARE(said_of(epoch_with(250, 240, 5)),
                 "latency: a request waits 250 ms for its first byte, with 255 in flight.");
        QCOMPARE(said_of(epoch_with(50, 48, 200)), "bandwidth: it is used up at 97.7 MiB/s.");
        EpochRecord throttled = epoch_with(50, 48, 1);
        throttled.traffic->retries = 80;
        QCOMPARE(said_of(throttled), "throttling: 1,000 requests took 80 retries.");
    }

    void whereTheFiguresDoNotDecideItCannotTell() {
        const std::string doubt = "unknown: cannot tell latency from bandwidth, at 97.7 MiB/s.";
        QCOMPARE(said_of(epoch_with(250, 20, 5)), doubt);     // a queue somewhere
        QCOMPARE(said_of(epoch_with(140, 135, 110)), doubt);  // some of both
        QCOMPARE(said_of(epoch_with(20, 19, 1)), doubt);      // few are in flight
        PerTask<Cost> crowded;
        crowded[Task::Source] = {.cpu = 300 * kMs, .queued = 900 * kMs};
        QCOMPARE(said_of(epoch_with(50, 48, 200), crowded), doubt);
    }

    void neitherTheOpeningNorAnEpochsFewRequestsMislead() {
        std::vector epochs(3, epoch_with(250, 240, 5));
        const Traffic opening{
            .requests = 30, .awaiting = 7500 * kMs, .quickest = 240 * kMs, .busy = 7500 * kMs};
        *epochs[0].traffic += opening;
        QCOMPARE(store_wait({}, std::span(epochs).first(1), {}, opening).limit, StoreLimit::Latency);

        // All the requests of the last two stood in a queue.
        epochs = {epoch_with(250, 20, 5), epoch_with(250, 240, 5), epoch_with(250, 240, 5)};
        epochs[2].epoch = 2;
        const StoreWait wait = store_wait({}, epochs, {}, {});
        QCOMPARE(wait.limit, StoreLimit::Unknown);
        QCOMPARE(wait.scope, "epochs 1 to 2");
    }

    void fewRequestsInFlightAfterRefusalsAreNotLatency() {
        std::vector epochs(3, epoch_with(30, 29, 1));
        epochs[1].traffic->most_in_flight = epochs[2].traffic->most_in_flight = 34;
        QCOMPARE(store_wait({}, epochs, {}, {}).limit, StoreLimit::Latency);
        epochs[0].traffic->retries = 400;
        QCOMPARE(store_wait({}, epochs, {}, {}).limit, StoreLimit::Throttling);
    }

    void theStoreIsNotBlamedForOtherWaits() {
        EpochRecord epoch = epoch_with(250, 240, 5);
        epoch.traffic->busy = 100 * kMs;
        QCOMPARE(said_of(epoch), "");
        epoch = epoch_with(250, 240, 5);
        epoch.wait_ms[Stage::Decode] = 600;
        QVERIFY(said_of(epoch).starts_with("latency"));
        epoch.wait_ms[Stage::Read] = 100;
        QCOMPARE(said_of(epoch), "");
        epoch.traffic.reset();
        QVERIFY(traffic_listing({&epoch, 1}).rows.empty());
    }

    void aLongWaitIsASamplesOnlyIfTheOtherRequestsWereQuick() {
        const Traffic quick = wave(72, 50);
        QCOMPARE(blamed_for(3000, {wave(1, 3000)}, quick), "the sample");
        QCOMPARE(blamed_for(3000, {wave(1, 3000), wave(4000, 50)}, quick), "the sample");
        QCOMPARE(
            blamed_for(3000, {wave(24, 3000)}, quick),
            "The store was slow: 24 requests took about 3,000 ms each, where one usually takes 50.0 ms.");
        QCOMPARE(blamed_for(3000, {wave(4, 50), {.retries = 7}}, quick), "the sample");
        QCOMPARE(blamed_for(3000, {wave(24, 50), {.retries = 150}}, quick),
                 "The store failed many requests, which took 150 retries.");
    }

    void aSilenceIsAStallOnAnyLinkAndTellsNoLimit() {
        const Traffic slow = wave(72, 4000);
        QCOMPARE(blamed_for(9000, {wave(20, 12000), silence(20, 9000)}, slow, true),
                 "From the store, no byte came for 9.00 s, with 20 requests open.");
        QCOMPARE(blamed_for(9000, {wave(1, 9000), silence(1, 9000)}, slow), "the sample");
        QCOMPARE(blamed_for(9000, {wave(1, 9000), silence(1, 9000)}, slow, true),
                 "From the store, no byte came for 9.00 s, with 1 request open.");

        EpochRecord epoch = epoch_with(50, 48, 200);
        *epoch.traffic += silence(10, 200);
        QCOMPARE(said_of(epoch), "bandwidth: it is used up at 122 MiB/s.");
        *epoch.traffic += silence(10, 200);
        QCOMPARE(said_of(epoch), "unknown: no byte came for 0.400 s in all, in 2 stretches.");
    }

    void aLongWaitForASlowStoreIsNoStall() {
        // On a full link, requests take long whether or not they end in the step that waited.
        QCOMPARE(blamed_for(1100, {wave(4, 1100)}, wave(72, 500)), "nothing");
        // While few are in flight they are quick, and bring no more.
        QCOMPARE(blamed_for(1100, {wave(24, 1100)}, wave(2, 90)), "nothing");
        Traffic shard = wave(1, 2000);
        shard.bytes = 100 * kMiB;
        QCOMPARE(blamed_for(2000, {shard}, wave(72, 50), true), "nothing");
    }

    void aLaterEpochsFirstWaitForAStoreIsNoStartUp() {
        const auto start_up_ms = [](std::int64_t first_step, Stage stage, std::optional<Traffic> traffic) {
            EpochTotals totals(1);
            PerStage<double> blame;
            blame[stage] = 1;
            for (std::int64_t step = 0; step < 12; ++step)
                totals.add({.step = first_step + step, .wait_ms = step == 0 ? 1000.0 : 1.0}, 1, blame,
                           {.traffic = traffic});
            return totals.record().startup_wait_ms;
        };
        QCOMPARE(start_up_ms(12, Stage::Read, Traffic()), 0);
        QCOMPARE(start_up_ms(0, Stage::Read, Traffic()), 1000);
        QCOMPARE(start_up_ms(12, Stage::Decode, Traffic()), 1000);
        QCOMPARE(start_up_ms(12, Stage::Read, std::nullopt), 1000);
    }

    void theSimulatedStoreIsHeldByItsTurnsOrByHowFarAheadItReads() {
        const auto ms_a_step = [](double turn_ms, double request_ms, std::size_t ahead) {
            const std::vector<BatchWork> batches(400, {.rows = {{1e5}}, .fetching = 1e6 * turn_ms});
            const Crew crew{.cores = 2, .request_time = 1e6 * request_ms, .batches_fetched_ahead = ahead};
            const Autotuner fixed({.workers = 2, .prefetch = 2}, {2, 1, 0});
            return std::round(simulate(batches, crew, fixed).back().ended / 400 / 1e6);
        };
        QCOMPARE(ms_a_step(5, 50, 100), 5);
        QCOMPARE(ms_a_step(1, 100, 8), 10);
    }

    void thePriceOfShrinkingIsCounted() {
        const std::vector<PictureSize> pictures{
            {0, 3000, 4000}, {1, 3000, 4000}, {2, 4000, 3000}, {3, 480, 640}};
        const Pipeline crops = cropping("{op = 'random_resized_crop', size = 224}");
        QCOMPARE(least_harmless_side(crops, pictures), 448);
        QCOMPARE(
            resolution_text(crops, std::span(pictures).first(1), 512),
            "It changes the pixels: all of the 1 picture measured shrink, a typical one from 4000×3000 to "
            "682×512. A typical crop of that is 434 pixels across in place of 2,546, and is scaled to 224; "
            "7% "
            "of the crops have to be enlarged, against none now.");
        QVERIFY(resolution_text(crops, pictures, 512)
                    .starts_with("It changes the pixels: 75% of the 4 pictures"));
        QCOMPARE(least_harmless_side(cropping("{op = 'resize', size = 256}"), pictures), 256);
        QVERIFY(!least_harmless_side(cropping("{op = 'resize', size = 512}"), std::span(pictures).last(1)));
        QVERIFY(!scales_any_picture(cropping("{op = 'center_crop', size = 224}")));
    }
};

FEEDSCOPE_TEST(StoreLimitTest);

}  // namespace feedscope::test

#include "store_limit_test.moc"
