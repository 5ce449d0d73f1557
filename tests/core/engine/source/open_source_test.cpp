#include "feedscope/source/open_source.h"

#include <cmath>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "support/helpers.h"
#include "support/pictures.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

namespace fs = std::filesystem;

template <class Element>
std::vector<Element> field_of(const SampleReader& source, std::int64_t index, std::size_t field) {
    SampleBuffer buffer;
    source.read(index, buffer);
    std::vector<Element> elements(source.layout().fields[field].type.shape.element_count());
    std::memcpy(elements.data(), &buffer.bytes[source.layout().offset_of(field, {})],
                elements.size() * sizeof(Element));
    return elements;
}

std::int64_t label_of(const SampleReader& source, std::int64_t index) {
    return field_of<std::int64_t>(source, index, 1).front();
}

std::string failure_of(const SourceSettings& settings) {
    return message_of<DataError>([&] { open_source(settings); });
}

}  // namespace

class OpenSourceTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void theKindIsToldFromTheData() {
        const Scratch scratch;
        write_picture(scratch / "photos/cats/deep/1.jpg", wavy_picture(2, 2));
        write_picture(scratch / "digits/sheet.png", wavy_picture(2, 2));
        write_idx(scratch / "digits/train-images-idx3-ubyte", {1, 1, 1}, "a");
        write_idx(scratch / "images.bin.gz", {1, 1, 1}, "a");
        QCOMPARE(source_kind({.path = scratch / "photos"}), "images");
        QCOMPARE(source_kind({.path = scratch / "digits"}), "idx");
        QCOMPARE(source_kind({.path = scratch / "images.bin.gz"}), "idx");
        QCOMPARE(source_kind({.kind = "synthetic"}), "synthetic");
    }

    void aPathWithoutDataIsNamed() {
        const Scratch scratch;
        write_file(scratch / "rows.parquet", "PAR1");
        VERIFY_CONTAINS(failure_of({}), "source.path");
        VERIFY_CONTAINS(failure_of({.path = scratch / "Rows.PARQUET"}),
                        "rows.parquet differs only in letter case");
        for (const char* kind : {"auto", "images", "idx"}) {
            VERIFY_CONTAINS(failure_of({.path = scratch / "gone", .kind = kind}),
                            "gone: there is no such file");
            VERIFY_CONTAINS(failure_of({.path = scratch.path(), .kind = kind}), scratch.path().string());
        }
        VERIFY_CONTAINS(failure_of({.path = scratch / "rows.parquet"}), "rows.parquet: this is Parquet");
        scratch.write("rows.xyz", "");
        VERIFY_CONTAINS(failure_of({.path = scratch / "rows.xyz"}), "the kinds are idx");
        VERIFY_CONTAINS(message_of<ConfigError>([] { open_source({.kind = "video"}); }), "found \"video\"");
    }

    void idxPrefersTheTrainingFiles() {
        const Scratch scratch;
        write_idx(scratch / "t10k-images.idx3-ubyte", {1, 1, 2}, "yz");
        write_idx(scratch / "t10k-labels.idx1-ubyte", {1}, "\1");
        write_idx(scratch / "train-images-idx3-ubyte.gz", {2, 2, 3}, "abcdefghijkl");
        write_idx(scratch / "train-labels-idx1-ubyte", {2}, "\7\3");

        const auto source = open_source({.path = scratch.path()});
        QCOMPARE(source->size(), 2);
        QCOMPARE(source->class_count(), 8);
        QCOMPARE(source->layout().fields[0].type.to_string(), "1×2×3 uint8");
        QVERIFY(!source->layout().varies_in_size());
        QCOMPARE(field_of<char>(*source, 1, 0), (std::vector{'g', 'h', 'i', 'j', 'k', 'l'}));
        QCOMPARE(label_of(*source, 1), 3);
        QCOMPARE(source->origin(1), (scratch / "train-images-idx3-ubyte.gz[1]").string());
        QCOMPARE(label_of(*open_source({.path = scratch / "t10k-images.idx3-ubyte"}), 0), 1);
    }

    void idxFaultsAreExplained() {
        const Scratch scratch;
        const fs::path images = scratch / "a-images-idx3-ubyte.gz";
        const fs::path labels = scratch / "a-labels-idx1-ubyte";
        write_idx(images, {3, 1, 2}, "abcdef");
        VERIFY_CONTAINS(failure_of({.path = images}), "expected a-labels-idx1-ubyte beside it");
        write_idx(labels, {2}, "\1\1");
        VERIFY_CONTAINS(failure_of({.path = images}), "a-labels-idx1-ubyte: expected 3 labels");
        VERIFY_CONTAINS(failure_of({.path = labels}), "this is a labels file");
        write_idx(labels, {3}, "\1\1\1");

        const std::string whole = read_file(images);
        write_file(images, whole.substr(0, whole.size() - 3));
        VERIFY_CONTAINS(failure_of({.path = images}), "cut short");
        write_file(images, std::string(whole).replace(whole.size() - 8, 4, "oops"));
        VERIFY_CONTAINS(failure_of({.path = images}), "its gzip data is damaged");
        write_file(images, "<html>");
        VERIFY_CONTAINS(failure_of({.path = images}), "expected an IDX file");
        write_idx(images, {3, 1, 2}, "abc");
        VERIFY_CONTAINS(failure_of({.path = images}), "cut short: expected 3 rows, found 1");
        write_idx(images, {3, 1, 2}, "abcdefg");
        VERIFY_CONTAINS(failure_of({.path = images}), "more data than the header's 3 rows");
        write_idx(images, {3, 4'000'000'000, 4'000'000'000}, "");
        VERIFY_CONTAINS(failure_of({.path = images}), "pixels a side");
    }

    void syntheticSamplesDependOnTheIndexAlone() {
        const auto few = open_source({.kind = "synthetic", .samples = 20, .shape = {3, 5}});
        const auto many = open_source({.kind = "synthetic", .samples = 1'000'000'000, .shape = {3, 5}});
        QCOMPARE(few->layout().fields[0].type.to_string(), "3×5 float32");
        QCOMPARE(field_of<float>(*few, 17, 0), field_of<float>(*many, 17, 0));
        QVERIFY(field_of<float>(*few, 17, 0) != field_of<float>(*few, 18, 0));
        QCOMPARE(few->origin(17), "synthetic[17]");
    }

    void syntheticClassesCanBeLearned() {
        const auto source = open_source({.kind = "synthetic", .shape = {64}, .classes = 3});
        std::map<std::int64_t, std::vector<float>> examples;
        for (int i = 0; i < 30; ++i) examples[label_of(*source, i)] = field_of<float>(*source, i, 0);
        QCOMPARE(examples.size(), 3U);

        int right = 0;
        for (int i = 100; i < 200; ++i) {
            const std::vector<float> data = field_of<float>(*source, i, 0);
            std::map<double, std::int64_t> by_distance;
            for (const auto& [label, example] : examples) {
                double distance = 0;
                for (std::size_t j = 0; j < data.size(); ++j) distance += std::pow(data[j] - example[j], 2);
                by_distance[distance] = label;
            }
            right += by_distance.begin()->second == label_of(*source, i) ? 1 : 0;
        }
        QCOMPARE_GE(right, 90);
    }

    void syntheticFaultsArePlanted() {
        const auto source =
            open_source({.kind = "synthetic", .samples = 6, .decode_ms = 0.5, .nan_at = {5, 2}});
        for (int i = 0; i < 6; ++i) {
            const std::vector<float> data = field_of<float>(*source, i, 0);
            QCOMPARE(std::count_if(data.begin(), data.end(), [](float value) { return std::isnan(value); }),
                     i == 2 || i == 5 ? 1 : 0);
        }
        SampleBuffer buffer;
        source->read(0, buffer);
        QCOMPARE_GT(buffer.decode_time, 0);
    }

    void syntheticRefusesWhatCannotWork() {
        const auto refusal = [](const SourceSettings& settings) {
            return message_of<ConfigError>([&] { open_source(settings); });
        };
        VERIFY_CONTAINS(refusal({.kind = "synthetic", .samples = 6, .nan_at = {6}}), "from 0 to 5, found 6");
        VERIFY_CONTAINS(refusal({.kind = "synthetic", .shape = {100'000, 100'000}}), "source.shape");
    }
};

FEEDSCOPE_TEST(OpenSourceTest);

}  // namespace feedscope::test

#include "open_source_test.moc"
