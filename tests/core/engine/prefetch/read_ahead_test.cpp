#include "feedscope/prefetch/read_ahead.h"

#include <set>

#include "feedscope/base/files.h"
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/residency/keep_rule.h"
#include "feedscope/source/decode_picture.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

// Grey pictures of 64 × 64 in local storage, whose fetches sleep.
class SleepyPictures final : public SampleReader, public StoredSamples {
public:
    SleepyPictures(std::string file, std::chrono::milliseconds sleep)
        : file_(std::move(file)), sleep_(sleep) {
        write_file(file_, "P5 64 64 255 " + std::string(std::size_t{64} * 64, 'x'));
    }

    std::int64_t size() const noexcept override { return 64; }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return std::to_string(index); }
    Extent extent(std::int64_t /*index*/) const override { return {64, 64}; }
    void read(std::int64_t index, SampleBuffer& buffer) const override { fetch_and_decode(index, buffer); }

    const StoredSamples* stored() const noexcept override { return this; }
    bool is_remote() const noexcept override { return false; }
    std::vector<Piece> pieces_of(std::int64_t index) const override {
        std::this_thread::sleep_for(sleep_);
        const auto file = std::make_shared<OpenFile>(file_);
        const std::lock_guard lock(mutex_);
        located_.insert(index);
        return {{file, {0, file->size()}}};
    }
    DataError fault_in(std::int64_t /*index*/, std::size_t /*piece*/, const DataError& error) const override {
        return error;
    }
    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        decode_picture(sample.piece(0), origin(index), 0, buffer);
    }

    std::multiset<std::int64_t> located() const {
        const std::lock_guard lock(mutex_);
        return located_;
    }

private:
    std::string file_;
    std::chrono::milliseconds sleep_;
    SampleLayout layout_{{{"image", {Dtype::UInt8, {3}}, true}}};
    mutable std::mutex mutex_;
    mutable std::multiset<std::int64_t> located_;
};

}  // namespace

class ReadAheadTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void localFilesAreAnnouncedOnceReadsSleep() {
        const QTemporaryDir folder;
        const SleepyPictures pictures(folder.filePath("grey.pgm").toStdString(), {});
        const Schedule schedule({.samples = 64, .batch_size = 4, .shuffle = false});
        Planner planner(schedule, {.budgets = {{0, 1000, 0, 0}}});
        planner.place(13, 8, 0, 0);
        ReadAhead read_ahead({.stored = &pictures, .picks_ahead = 8}, schedule, planner, nullptr, 1, true);

        BatchJob first{.step = 0};
        read_ahead.note_reads(kAWhile, 100 * kAWhile);
        read_ahead.open(first, false);
        QTest::qWait(50);
        QVERIFY(pictures.located().empty());
        BatchJob second{.step = 1};
        read_ahead.note_reads(kAWhile, kAWhile);
        read_ahead.open(second, false);
        QTRY_COMPARE(pictures.located().count(15), std::size_t{1});
        QTRY_COMPARE(pictures.located().count(11), std::size_t{1});
        // A tier has 13, and 16 is too far on.
        for (const std::int64_t sample : {13, 16}) QCOMPARE(pictures.located().count(sample), std::size_t{0});
        QCOMPARE(pictures.located().count(8), std::size_t{1});
    }

    void slowLocalFilesAreKeptAsStoredWhereOnlyTheyFit() {
        const QTemporaryDir folder;
        const auto pictures = std::make_shared<SleepyPictures>(folder.filePath("grey.pgm").toStdString(),
                                                               std::chrono::milliseconds(5));
        LoaderParts parts{pictures};
        parts.settings.loader.device = "cpu";
        parts.settings.loader.batch_size = 16;
        parts.settings.tiers.disk = {};
        parts.settings.tiers.ram = Budget::parse("400KiB").value_or(Budget());
        ArrayLoader loader(parts);
        for (const std::uint64_t epoch : {0, 1}) {
            ArrayLoader::Epoch batches = loader.epoch(epoch);
            std::int64_t hits = 0;
            while (const std::optional<ArrayBatch> batch = batches.next())
                hits += std::ranges::count(batch->trace.picks, Tier::Ram, &PickTrace::served);
            QCOMPARE(hits, epoch == 0 ? 0 : 64);
        }
    }

    void pixelsAreKeptUnlessFetchingCostsMoreThanDecoding() {
        KeepFacts facts{1000, 600'000, 100'000, {{0, 200'000'000, 0, 0}}, 50'000'000, 1'000'000};
        QCOMPARE(facts.choice(), Keep::Encoded);
        facts.budgets[Tier::Vram] = 400'000'000;
        QCOMPARE(facts.choice(), Keep::Decoded);
        facts.budgets[Tier::Vram] = 0;
        facts.fetch = 0;
        QCOMPARE(facts.choice(), Keep::Decoded);
        // As with large photos that are shrunk.
        facts.fetch = 50'000'000;
        facts.stored_bytes = 4'000'000;
        QCOMPARE(facts.choice(), Keep::Decoded);
    }

private:
    static constexpr Nanoseconds kAWhile = 1'000'000'000;
};

FEEDSCOPE_TEST(ReadAheadTest);

}  // namespace feedscope::test

#include "read_ahead_test.moc"
