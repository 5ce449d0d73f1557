#include "support/datasets.h"
#include "support/faulty_device.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// 48 samples of 4 MiB fill three slabs.
DataLoader::Builder large_samples(const std::shared_ptr<FaultyDevice>& device) {
    const auto get = [](std::int64_t index) { return std::vector{at::full({kMiB}, index, at::kInt)}; };
    return loader_of(48, get).batch_size(2).device(device).ram({}).disk({}).vram(Budget::percent(100));
}

// Holds the batches to their keys, and returns what their traces say.
Findings run_epoch(DataLoader& loader, std::uint64_t epoch, std::int64_t first_step = 0) {
    Findings all;
    std::int64_t position = first_step * 2;
    for (Batch& batch : loader.epoch(epoch, first_step)) {
        for (const std::int64_t row : {0, 1}) {
            const PickKey due = loader.schedule().key_at(epoch, position++);
            if (batch.keys()[row] != due || batch[0][row][kMiB - 1].item<std::int64_t>() != due.sample)
                throw std::logic_error("a wrong row");
        }
        all.take_from(batch.trace());
    }
    if (position != loader.schedule().steps() * 2) throw std::logic_error("a short epoch");
    return all;
}

std::string said(const Findings& findings) {
    std::string text;
    for (const Decision& decision : findings.decisions)
        text += decision.topic + " " + decision.choice + ": " + decision.reason + "\n";
    return text;
}

}  // namespace

class DeviceMemoryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void thePoolGrowsASlabAtATimeAndIsEmptiedOnRequest() {
        const auto device = std::make_shared<FaultyDevice>();
        DataLoader loader = large_samples(device).prefetch(1).build();
        QCOMPARE(device->allocated(), 0);
        QVERIFY(loader.epoch(0).next());
        QCOMPARE(device->allocated(), 64 * kMiB);
        run_epoch(loader, 0);
        QCOMPARE(count_of(Tier::Vram, served_in(loader, 1)), 48);

        DataLoader::Epoch batches = loader.epoch(2);
        QVERIFY(batches.next());
        loader.release_vram();
        QCOMPARE(device->allocated(), 0);
        const Batch after = *batches.begin();
        QCOMPARE(after.keys()[0], loader.schedule().key_at(2, 2));
        QCOMPARE(after.trace().picks[0].miss, MissReason::Evicted);
        run_epoch(loader, 3);
        QCOMPARE(count_of(Tier::Vram, served_in(loader, 4)), 48);
        QCOMPARE(loader.mode(), LoaderMode::Resident);
    }

    void theSecondProbeLeavesTheModelItsPeakAndHeadroom() {
        const auto device = std::make_shared<FaultyDevice>();
        DataLoader loader = large_samples(device).mode(LoaderMode::Resident).build();
        const std::int64_t depth = loader.prefetch();
        QVERIFY(loader.epoch(0).next());
        QCOMPARE(device->allocated(), 192 * kMiB);

        device->taken_by_model = 4 * kGiB - 512 * kMiB - 180 * kMiB;
        const Findings findings = run_epoch(loader, 0, 1);
        QVERIFY(loader.budgets()[Tier::Vram] > 0 && loader.budgets()[Tier::Vram] <= 180 * kMiB);
        QVERIFY(loader.prefetch() < depth);
        QCOMPARE(loader.mode(), LoaderMode::Streaming);
        VERIFY_CONTAINS(said(findings), "prefetch 1: after the first step");
        VERIFY_CONTAINS(said(findings), "mode streaming: the data outgrew tiers.vram");
        QVERIFY(findings.warnings.empty());
        run_epoch(loader, 1);
        QVERIFY(device->memory().free_bytes >= 512 * kMiB);
    }

    void outOfMemoryFreesSlabsAndHalvesTheDepth() {
        const auto device = std::make_shared<FaultyDevice>();
        DataLoader loader = large_samples(device)
                                .sampler(std::make_shared<RandomSampler>(48, 5))
                                .prefetch(4)
                                .end_epoch(1)
                                .build();
        run_epoch(loader, 0);
        device->allocations_to_refuse = 1;
        const Findings findings = run_epoch(loader, 1);
        QCOMPARE(findings.warnings,
                 std::vector<std::string>{"emulated ran out of memory; the run goes on with a VRAM pool of "
                                          "64.0 MiB and a prefetch depth of 2"});
        VERIFY_CONTAINS(said(findings), "mode streaming: emulated ran out of memory");
        QCOMPARE(loader.schedule().key_at(1, 7).sample, RandomSampler(48, 5).pick_at(1, 7));
        QVERIFY(count_of(Tier::Vram, served_in(loader, 2)) >= 16);

        device->allocations_to_refuse = 1000;
        QCOMPARE(message_of<OutOfDeviceMemory>([&] { run_epoch(loader, 3); }).substr(0, 7), "no room");
        QVERIFY(loader.budgets()[Tier::Vram] == 0 && loader.prefetch() == 1 && device->allocated() == 0);
        device->allocations_to_refuse = 0;
        run_epoch(loader, 3);
    }

    void aResidentLoadThatRunsOutGoesOnStreaming() {
        const auto device = std::make_shared<FaultyDevice>();
        DataLoader loader = large_samples(device).mode(LoaderMode::Resident).build();
        device->taken_by_model = 4 * kGiB - 150 * kMiB;
        VERIFY_CONTAINS(said(run_epoch(loader, 0)), "mode streaming: emulated ran out of memory");
    }
};

FEEDSCOPE_TEST(DeviceMemoryTest);

}  // namespace feedscope::test

#include "device_memory_test.moc"
