#include <algorithm>

#include "feedscope/tier/cached_source.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kSamples = 40;
constexpr std::int64_t kBytes = 1000;
constexpr std::int64_t kStaged = kBytes + 96;  // with its record

// Each sample is one byte over and over, which is also its version.
class Repeated final : public SampleReader {
public:
    Repeated() {
        for (int value = 1; value <= kSamples; ++value) values.push_back(static_cast<char>(value));
    }

    std::int64_t size() const noexcept override { return std::ssize(values); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return "file " + std::to_string(index); }
    SourceIdentity identity() const override { return name; }
    std::string version_of(std::int64_t index) const override { return {values[index]}; }
    void read(std::int64_t index, SampleBuffer& buffer) const override {
        ++reads;
        std::fill_n(buffer.reserve(kBytes), kBytes, static_cast<std::byte>(values[index]));
    }

    std::string values;
    SourceIdentity name{"repeated", "1"};
    mutable std::int64_t reads = 0;

private:
    SampleLayout layout_{{{"data", {Dtype::UInt8, {kBytes}}}}};
};

struct Sweep : Findings {
    std::int64_t reads = 0;
    std::vector<MissReason> misses;
};

// A folder, and runs over it.
struct Runs {
    Scratch folder;
    std::shared_ptr<Repeated> source = std::make_shared<Repeated>();
    std::int64_t budget = kMiB;

    std::unique_ptr<CachedSource> open() const {
        return std::make_unique<CachedSource>(source,
                                              DiskCache::Options{folder.path(), Budget::bytes(budget)});
    }

    // Throws if a sample is wrong or the folder is over its budget.
    Sweep read_all(const CachedSource& cached) const {
        Sweep sweep{cached.cache().findings()};
        source->reads = 0;
        SampleBuffer buffer;
        for (std::int64_t sample = 0; sample < source->size(); ++sample) {
            sweep.misses.push_back(cached.fetch({sample}, buffer, sweep));
            if (std::count(buffer.bytes.begin(), buffer.bytes.end(),
                           static_cast<std::byte>(source->values[sample])) != kBytes)
                throw std::logic_error("a wrong sample");
            if (bytes() > budget) throw std::logic_error("over budget");
        }
        sweep.reads = source->reads;
        return sweep;
    }
    Sweep run() const { return read_all(*open()); }

    std::vector<fs::path> files(const std::string& extension) const {
        std::vector<fs::path> found;
        for (const fs::path& file : fs::directory_iterator(folder.path())) {
            if (file.extension() == extension) found.push_back(file);
        }
        std::sort(found.begin(), found.end());
        return found;
    }

    std::int64_t bytes() const {
        std::int64_t sum = 0;
        for (const char* extension : {".blocks", ".index"}) {
            for (const fs::path& file : files(extension)) sum += static_cast<std::int64_t>(file_size(file));
        }
        return sum;
    }
};

void flip_byte(const fs::path& file, std::size_t offset) {
    std::string bytes = read_file(file);
    bytes.at(offset) ^= 0x10;
    write_file(file, bytes);
}

}  // namespace

class DiskCacheTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLaterRunReadsNoSource() {
        const Runs runs;
        QCOMPARE(runs.run().misses, std::vector(kSamples, MissReason::FirstUse));
        const Sweep second = runs.run();
        QCOMPARE(second.reads, 0);
        QCOMPARE(second.misses, std::vector(kSamples, MissReason::None));
        QVERIFY(second.warnings.empty() && second.violations.empty());
        VERIFY_CONTAINS(second.decisions.at(0).reason, "earlier runs left 40 of the 40 samples");
        QCOMPARE(runs.bytes(), kSamples * kStaged);
    }

    // Later releases must read what this one wrote.
    void theFormatIsFrozen() {
        Runs runs;
        runs.source->values = "A";
        runs.run();
        VERIFY_CONTAINS(runs.files(".index").at(0).filename().string(),
                        "feedscope-stage1-dd13795d0e0b52c8-d4277929a20d0855-");
        QCOMPARE(Cid::of(read_file(runs.files(".index").at(0))).to_string(),
                 "bafkreid7jvcq436mzt7dbatdiyzumdxv2utv5diezl6wf45tvkhxv2fooi");
        QCOMPARE(read_file(runs.files(".blocks").at(0)), std::string(kBytes, 'A'));
    }

    void equalSamplesShareABlock() {
        const Runs runs;
        runs.source->values = "aabab";
        runs.run();
        QCOMPARE(runs.bytes(), 5 * kStaged - 3 * kBytes);
        runs.source->values[0] = 'c';
        QCOMPARE(runs.run().reads, 1);
        QCOMPARE(runs.run().reads, 0);
    }

    void aDamagedBlockIsReportedAndHealed() {
        const Runs runs;
        runs.run();
        flip_byte(runs.files(".blocks").at(0), 7 * kBytes + 5);
        const Sweep healing = runs.run();
        QCOMPARE(healing.reads, 1);
        QCOMPARE(healing.violations.size(), 1U);
        const Violation& violation = healing.violations[0];
        QVERIFY(violation.guard == "integrity" && violation.origin == "file 7" && violation.was_healed());
        QVERIFY(violation.evidence && violation.evidence->bytes()[5] == std::byte{8 ^ 0x10});
        const Sweep healed = runs.run();
        QVERIFY(healed.reads == 0 && healed.violations.empty());
    }

    void damagedFilesCostOnlyReads() {
        Runs runs;
        runs.budget = 64 * kMiB;
        runs.run();
        for (std::size_t offset = 0; offset < 96; offset += 5) {
            flip_byte(runs.files(".index").at(0), (offset / 5) * 96 + offset);
            const Sweep sweep = runs.run();
            QCOMPARE(sweep.reads, 1);
            VERIFY_CONTAINS(sweep.warnings.at(0), "1 damaged record");
        }
        CacheSegment(SegmentFiles::list(runs.folder.path()).at(0), DiskSlots::Open::Existing)
            .write_record(30, {.offset = kGiB, .bytes = kBytes});
        VERIFY_CONTAINS(runs.run().warnings.at(0), "1 damaged record");
        const fs::path blocks = runs.files(".blocks").at(0);
        resize_file(blocks, file_size(blocks) - 1);
        VERIFY_CONTAINS(runs.run().violations.at(0).message, "no longer matches");
        QCOMPARE(runs.run().reads, 0);
        remove(runs.files(".blocks").at(0));
        QCOMPARE(runs.run().reads, kSamples);
        QCOMPARE(runs.run().reads, 0);
    }

    void aChangedSampleIsDroppedAndNamed() {
        const Runs runs;
        runs.run();
        runs.source->values[3] = 'x';
        const Sweep sweep = runs.run();
        QCOMPARE(sweep.reads, 1);
        QCOMPARE(sweep.misses[3], MissReason::Evicted);
        QCOMPARE(sweep.warnings,
                 std::vector<std::string>{
                     "file 3 has changed since it was cached, so it is read from the source again"});
        QVERIFY(runs.run().warnings.empty());
    }

    void changedSettingsDropEverything() {
        const Runs runs;
        runs.run();
        runs.source->name.version = "2";
        const Sweep sweep = runs.run();
        QCOMPARE(sweep.reads, kSamples);
        VERIFY_CONTAINS(sweep.warnings.at(0), "repeated or its decode settings changed");
        QCOMPARE(runs.bytes(), kSamples * kStaged);
    }

    void theSpaceOfDroppedEntriesComesBack() {
        const Runs runs;
        runs.run();
        for (int round = 1; round < 6; ++round) {
            for (std::int64_t sample = 0; sample < kSamples; sample += 2)
                runs.source->values[sample] = static_cast<char>(40 * round + sample + 1);
            const Sweep sweep = runs.run();
            QCOMPARE(sweep.reads, kSamples / 2);
            QCOMPARE(sweep.warnings.size(), 4U);
            QCOMPARE(runs.run().reads, 0);
            QVERIFY(runs.bytes() <= kSamples * kStaged * 4 / 3);
        }
    }

    void theBudgetHoldsAndOnlyOurFilesAreRemoved() {
        Runs runs;
        runs.folder.write("feedscope-stage1-photo.blocks.jpg", "mine");
        runs.budget = 10 * kStaged + 500;
        const std::unique_ptr<CachedSource> cached = runs.open();
        runs.read_all(*cached);
        const Sweep again = runs.read_all(*cached);
        QCOMPARE(again.reads, kSamples - 10);
        QCOMPARE(again.misses.back(), MissReason::NoRoom);

        // Another source gets no room while a run has these open.
        runs.source = std::make_shared<Repeated>();
        runs.source->name.name = "another";
        runs.run();
        QCOMPARE(runs.run().reads, kSamples);
        QCOMPARE(read_file(runs.folder / "feedscope-stage1-photo.blocks.jpg"), "mine");
    }

    void otherSourcesAndALowerBudgetMakeRoom() {
        Runs runs;
        runs.budget = 50 * kStaged;
        runs.run();
        runs.source->name.name = "another";
        VERIFY_CONTAINS(runs.run().warnings.at(0), "what other sources cached");
        QCOMPARE(runs.run().reads, 0);
        runs.budget = 20 * kStaged;
        const Sweep lowered = runs.run();
        QCOMPARE(lowered.reads, 20);
        VERIFY_CONTAINS(lowered.warnings.back(), "is removed, to stay within tiers.disk");
        runs.budget = kBytes;
        const std::unique_ptr<CachedSource> cached = runs.open();
        runs.read_all(*cached);
        QCOMPARE(runs.read_all(*cached).misses, std::vector(kSamples, MissReason::TooLarge));
    }

    void runsThatFillAFolderTogetherShareItsBudget() {
        Runs runs;
        runs.budget = 70 * kStaged;
        const std::array cached{runs.open(), runs.open(), runs.open()};
        SampleBuffer buffer;
        for (std::int64_t turn = 0; turn < 3 * kSamples; ++turn) {
            cached[turn % 3]->read(turn / 3, buffer);
            QVERIFY(runs.bytes() <= runs.budget);
        }
        QVERIFY(runs.bytes() >= 66 * kStaged);
    }

    void twoRunsShareAFolder() {
        const Runs runs;
        {
            const std::unique_ptr<CachedSource> first = runs.open();
            const std::unique_ptr<CachedSource> second = runs.open();
            runs.read_all(*first);
            runs.read_all(*second);
            QCOMPARE(runs.run().reads, 0);
            QCOMPARE(runs.read_all(*first).reads + runs.read_all(*second).reads, 0);
        }
        QCOMPARE(runs.run().reads, 0);
        QCOMPARE(runs.bytes(), kSamples * kStaged);
    }
};

FEEDSCOPE_TEST(DiskCacheTest);

}  // namespace feedscope::test

#include "disk_cache_test.moc"
