#include <future>
#include <numeric>

#include "feedscope/pick/rng.h"
#include "feedscope/source/fixed_stride_records.h"
#include "source_helpers.h"
#include "support/pictures.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string noise(std::int64_t bytes, std::uint64_t seed) {
    Rng rng(seed);
    std::string text(bytes, '\0');
    for (char& byte : text) byte = static_cast<char>(rng.below(256));
    return text;
}

// Of this thread, as the kernel counts them; -1 where it does not.
std::int64_t read_calls() {
    if (!fs::exists("/proc/thread-self/io")) return -1;
    const std::string counts = read_file("/proc/thread-self/io");
    return std::stoll(counts.substr(counts.find("syscr:") + 6));
}

std::string cifar_record(const std::string& labels, char pixel) {
    return labels + std::string(3071, pixel) + "$";
}

std::string cifar_sample(char label, char pixel) {
    return cifar_record("", pixel) + padded({label});
}

}  // namespace

class RecordSourcesTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void recordsAreReadInAnyOrderFromManyThreads() {
        const Scratch scratch;
        for (const std::int64_t bytes : {1, 24, 3000}) {
            constexpr std::int64_t kRecords = 400;
            const std::string content = noise(kRecords * bytes, bytes);
            scratch.write("records", "header" + content);
            const FixedStrideRecords records(scratch / "records", bytes, 6);
            QCOMPARE(records.size(), kRecords);
            QCOMPARE(records.read(7).back(), static_cast<std::byte>(content[8 * bytes - 1]));

            const auto reads_right = [&](std::uint64_t seed) {
                Rng rng(seed);
                for (int trial = 0; trial < 30; ++trial) {
                    // Runs, repeats and jumps.
                    std::vector<std::int64_t> indices(rng.below(300));
                    const double jumps = rng.f64() * rng.f64();
                    std::uint64_t index = 0;
                    for (std::int64_t& each : indices) {
                        index = rng.bernoulli(jumps) ? rng.below(kRecords) : (index + 1) % kRecords;
                        each = static_cast<std::int64_t>(index);
                    }
                    const std::int64_t offset = trial % 3 == 0 ? bytes / 2 : 0;
                    const std::string gap(trial % 2, '?');
                    std::string expected;
                    for (const std::int64_t each : indices)
                        expected.append(content, each * bytes + offset, bytes - offset).append(gap);
                    std::string found(expected.size(), '?');
                    records.read_parts(indices, {offset, bytes - offset},
                                       reinterpret_cast<std::byte*>(found.data()),
                                       bytes - offset + std::ssize(gap));
                    if (found != expected) return false;
                }
                return true;
            };
            std::vector<std::future<bool>> threads(4);
            for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, reads_right, i);
            for (std::future<bool>& thread : threads) QVERIFY(thread.get());
        }
    }

    void adjacentRecordsTakeOneRead() {
        if (read_calls() < 0) QSKIP("this kernel does not count reads");
        const Scratch scratch;
        scratch.write("records", std::string(400 * 4000, 'x'));
        const FixedStrideRecords records(scratch / "records", 4000);
        std::vector<std::byte> out(400 * 4000);
        const auto calls_for = [&](const std::vector<std::int64_t>& indices) {
            const std::int64_t before = read_calls();
            records.read_many(indices, out.data(), 4000);
            return read_calls() - before;
        };
        std::vector<std::int64_t> all(400);
        std::iota(all.begin(), all.end(), 0);
        const std::int64_t counting = calls_for({});
        QCOMPARE(calls_for(all) - counting, 1);
        QCOMPARE(calls_for({5, 90, 3, 4, 91}) - counting, 2);
    }

    void aPartialRecordIsRefusedWithTheSizes() {
        const Scratch scratch;
        scratch.write("a.bin", std::string(25, 'x'));
        const auto refusal = [&](std::int64_t header) {
            return message_of<DataError>([&] { FixedStrideRecords(scratch / "a.bin", 10, header); });
        };
        VERIFY_CONTAINS(
            refusal(2),
            "a.bin: expected whole records of 10 bytes after a header of 2 bytes, found a file of "
            "25 bytes: 2 records and 3 bytes more");
        VERIFY_CONTAINS(refusal(35), "expected a header of 35 bytes, found a file of 25 bytes");
        QVERIFY_THROWS_EXCEPTION(ConfigError, FixedStrideRecords(scratch / "a.bin", 0));
        QVERIFY_THROWS_EXCEPTION(std::out_of_range, FixedStrideRecords(scratch / "a.bin", 5).read(5));
    }

    void aFileThatShrinksIsADataError() {
        const Scratch scratch;
        scratch.write("a.bin", "\1a\2b\3c\4d");
        const auto source = open_source(
            {.path = scratch / "a.bin", .kind = "records", .fields = {{"label", "uint8"}, {"x", "uint8"}}});
        fs::resize_file(scratch / "a.bin", 5);
        QCOMPARE(in_bulk(*source, {1}), padded("\2") + padded("b"));
        VERIFY_CONTAINS(message_of<DataError>([&] {
                            in_bulk(*source, {0, 1, 2, 3});
                        }),
                        "a.bin[2]: the file has shrunk since it was opened: expected 8 bytes, found 5 bytes");
        QCOMPARE(source->class_count(), 0);
    }

    void declaredFieldsArePaddedWithZeros() {
        const Scratch scratch;
        scratch.write("a.bin",
                      "HEAD"
                      "\4\1abcdefghi\0\7"
                      "\2\0jklmnopqr\1\0"s);
        const auto source = open_source(
            {.path = scratch / "a.bin",
             .kind = "records",
             .header_bytes = 4,
             .fields = {{"label", "int16"}, {"image", "uint8", {1, 3, 3}}, {"flags", "bool", {2}}}});
        QCOMPARE(source->layout().fields[1].type.to_string(), "1×3×3 uint8");
        const std::string expected = padded("\2") + padded("jklmnopqr") + padded("\1") + padded("\4\1") +
                                     padded("abcdefghi") + padded("\0\1"s);
        QCOMPARE(one_by_one(*source, {1, 0}), expected);
        QCOMPARE(in_bulk(*source, {1, 0}), expected);
        QCOMPARE(source->origin(1), (scratch / "a.bin[1]").string());
        QCOMPARE(source->class_count(), 261);
    }

    void classesAreCountedOnceWhenFirstAskedFor() {
        const Scratch scratch;
        const auto labelled = [&](const std::string& bytes, const RecordField& field) {
            scratch.write("a.bin", bytes);
            return open_source({.path = scratch / "a.bin", .kind = "records", .fields = {field}});
        };
        QCOMPARE(labelled("\xFF\3", {"label", "int8"})->class_count(), 4);
        QCOMPARE(labelled("\xFF\xF0", {"label", "int8"})->class_count(), 0);
        QCOMPARE(labelled("\xFF\3", {"label", "uint8"})->class_count(), 256);
        QCOMPARE(labelled("\xFF\xFF\xFF\xFF", {"label", "uint32"})->class_count(), 4 * kGiB);
        QCOMPARE(labelled(std::string(7, '\xFF') + "\x7F", {"label", "int64"})->class_count(), INT64_MAX);
        QCOMPARE(labelled("abcd", {"label", "float32"})->class_count(), 0);
        QCOMPARE(labelled("ab", {"label", "uint8", {2}})->class_count(), 0);
        QCOMPARE(labelled("ab", {"other", "uint8"})->class_count(), 0);

        const auto source = labelled(std::string(20'000, '\1'), {"label", "uint8"});
        scratch.write("a.bin", std::string(19'999, '\1') + "\5");
        QCOMPARE(source->class_count(), 6);
        scratch.write("a.bin", "");
        QCOMPARE(source->class_count(), 6);
    }

    void recordsRefuseWhatCannotWork() {
        const Scratch scratch;
        scratch.write("a.bin", "");
        SourceSettings settings{.path = scratch / "a.bin", .kind = "records"};
        VERIFY_CONTAINS(refusal_of<ConfigError>(settings), "source.fields is missing");
        settings.fields = {{"x", "uint9"}};
        VERIFY_CONTAINS(refusal_of<ConfigError>(settings), "did you mean \"uint8\"");
        settings.fields = {{"x", "float64", {1 << 30}}};
        VERIFY_CONTAINS(refusal_of<ConfigError>(settings), "expected a record of at most");
        settings.fields = {{"x", "uint8"}};
        VERIFY_CONTAINS(refusal_of(settings), "a.bin: expected records of 1 byte, found none");
        settings.path = scratch.path();
        VERIFY_CONTAINS(refusal_of(settings), "expected a file, found a folder");
    }

    void aCifarFolderGivesItsTrainingBatchesInOrder() {
        const Scratch scratch;
        scratch.write("test_batch.bin", cifar_record("\1", 't'));
        QCOMPARE(in_bulk(*open_source({.path = scratch.path()}), {0}), cifar_sample(1, 't'));
        scratch.write("data_batch_10.bin", cifar_record("\4", 'd'));
        scratch.write("data_batch_2.bin", cifar_record("\7", 'b') + cifar_record("\3", 'c'));
        scratch.write("data_batch_1.bin", cifar_record("\2", 'a'));

        const auto source = open_source({.path = scratch.path()});
        QCOMPARE(source->size(), 4);
        QCOMPARE(source->class_count(), 8);
        QCOMPARE(source->layout().fields[0].type.to_string(), "3×32×32 uint8");
        QCOMPARE(source->origin(2), (scratch / "data_batch_2.bin[1]").string());
        const std::string expected =
            cifar_sample(4, 'd') + cifar_sample(7, 'b') + cifar_sample(3, 'c') + cifar_sample(2, 'a');
        QCOMPARE(in_bulk(*source, {3, 1, 2, 0}), expected);
        QCOMPARE(one_by_one(*source, {3, 1, 2, 0}), expected);
    }

    void cifar100GivesTheFineLabel() {
        const Scratch scratch;
        scratch.write("test.bin", cifar_record("\1\1", 't'));
        scratch.write("train.bin", cifar_record("\x13\x63", 'a'));
        const auto source = open_source({.path = scratch.path()});
        QCOMPARE(in_bulk(*source, {0}), cifar_sample(99, 'a'));
        QCOMPARE(source->class_count(), 100);
    }

    void cifarIsToldByNameSizeOrContent() {
        const Scratch scratch;
        const auto samples = [&](const std::string& name, const std::string& start, std::int64_t bytes) {
            scratch.write(name, start);
            fs::resize_file(scratch / name, bytes);
            return open_source({.path = scratch / name})->size();
        };
        constexpr std::int64_t kEither = 3073 * 3074;
        QCOMPARE(samples("some.bin", "", 2 * 3073), 2);
        QCOMPARE(samples("some.bin", "", 3 * 3074), 3);
        QCOMPARE(samples("some.bin", "\1\xC8", kEither), 3074);
        QCOMPARE(samples("some.bin", "\x13\1", kEither), 3073);
        QCOMPARE(samples("data_batch_1.bin", "", kEither), 3074);
        QCOMPARE(samples("train.bin", "", kEither), 3073);

        const auto refusal = [&](const std::string& name, const std::string& start, std::int64_t bytes) {
            return message_of<DataError>([&] { samples(name, start, bytes); });
        };
        VERIFY_CONTAINS(refusal("some.bin", "", kEither), "some.bin: neither its size nor its labels tell");
        samples("train.bin", "tokens", 3074);
        QCOMPARE(source_kind({.path = scratch / "train.bin"}), "tokens");
        VERIFY_CONTAINS(refusal("cifar.bin", "", 5000), "(CIFAR-10) or 3,074 (CIFAR-100), found 5,000 bytes");
        VERIFY_CONTAINS(refusal("data_batch_1.bin", "", 3074), "expected whole records of 3,073 bytes");
        VERIFY_CONTAINS(refusal("data_batch_1.bin", "", 0), "found an empty file");
        scratch.write("pickled/data_batch_1", "");
        VERIFY_CONTAINS(refusal_of({.path = scratch / "pickled", .kind = "cifar"}), "binary version");
    }

    void anIdentityFollowsEveryFileAndSetting() {
        const Scratch scratch;
        const auto version = [](const SourceSettings& settings) {
            return open_source(settings)->identity().version;
        };
        scratch.write("cifar/data_batch_1.bin", cifar_record("\1", 'a'));
        scratch.write("cifar/data_batch_2.bin", cifar_record("\1", 'a'));
        write_idx(scratch / "a-images-idx3-ubyte", {1, 1, 1}, "a");
        write_idx(scratch / "a-labels-idx1-ubyte", {1}, "\1");
        scratch.write("a.bin", "abcd");
        const SourceSettings records{
            .path = scratch / "a.bin", .kind = "records", .fields = {{"x", "int16"}}};

        for (const auto& [settings, file] : std::vector<std::pair<SourceSettings, std::string>>{
                 {{.path = scratch / "cifar"}, "cifar/data_batch_2.bin"},
                 {{.path = scratch / "a-images-idx3-ubyte"}, "a-images-idx3-ubyte"},
                 {{.path = scratch / "a-images-idx3-ubyte"}, "a-labels-idx1-ubyte"},
                 {records, "a.bin"}}) {
            const SourceIdentity before = open_source(settings)->identity();
            QCOMPARE(before.name, settings.path.string());
            QCOMPARE(version(settings), before.version);
            fs::copy_file(scratch / file, scratch / "new");
            fs::rename(scratch / "new", scratch / file);
            QVERIFY2(version(settings) != before.version, file.c_str());
        }
        SourceSettings changed = records;
        changed.header_bytes = 2;
        QVERIFY(version(changed) != version(records));
        changed = records;
        changed.fields[0].dtype = "uint8";
        QVERIFY(version(changed) != version(records));
    }
};

FEEDSCOPE_TEST(RecordSourcesTest);

}  // namespace feedscope::test

#include "record_sources_test.moc"
