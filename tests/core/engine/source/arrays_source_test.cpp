#include "feedscope/base/machine.h"
#include "feedscope/block/npy_writer.h"
#include "source_helpers.h"
#include "support/pictures.h"
#include "support/test_registry.h"

// What NumPy itself writes is tested from the command line.
namespace feedscope::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& elements) {
    return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::string npy_of_bytes(const Shape& shape, const std::string& elements) {
    return npy_bytes({Dtype::UInt8, shape}, elements.data());
}

}  // namespace

class ArraysSourceTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void rowsAreNativeWhateverTheFileIs() {
        const Scratch scratch;
        // Python 2's sizes, other quotes, another order of keys, and no extension.
        scratch.write("rows", npy(R"({"shape":(2L,2L,3L), "fortran_order":True, "descr":">u2"})",
                                  "AaGgDdJjBbHhEeKkCcIiFfLl"));
        const auto source = open_source({.path = scratch / "rows"});
        QCOMPARE(source->layout().fields[0].name, "data");
        QCOMPARE(source->layout().fields[0].type.to_string(), "2×3 uint16");
        QCOMPARE(in_bulk(*source, {1, 0}), padded("gGhHiIjJkKlL") + padded("aAbBcCdDeEfF"));
        QCOMPARE(one_by_one(*source, {1, 0}), in_bulk(*source, {1, 0}));
        QCOMPARE(source->origin(1), (scratch / "rows[1]").string());

        fs::resize_file(scratch / "rows", fs::file_size(scratch / "rows") - 1);
        QCOMPARE(in_bulk(*source, {0}), padded("aAbBcCdDeEfF"));
        VERIFY_CONTAINS(message_of<DataError>([&] { in_bulk(*source, {1}); }),
                        "rows[1]: the file has shrunk");
    }

    void aHugeFileIsNotLoaded() {
        const Scratch scratch;
        const ArrayType type{Dtype::Float32, {5'000'000, 1000}};
        scratch.write("huge.npy", npy_header(type));
        fs::resize_file(scratch / "huge.npy", npy_header(type).size() + type.bytes());
        const std::int64_t before = process_memory();
        const auto source = open_source({.path = scratch / "huge.npy"});
        QCOMPARE(source->size(), 5'000'000);
        QCOMPARE(in_bulk(*source, {4'999'999, 0}), std::string(8000, '\0'));
        QCOMPARE_LT(process_memory() - before, 16 * kMiB);
    }

    void damageIsExplained() {
        const Scratch scratch;
        const auto refusal = [&](const std::string& bytes) {
            scratch.write("a.npy", bytes);
            return refusal_of({.path = scratch / "a.npy"});
        };
        const auto of_shape = [&](const std::string& shape, const std::string& elements = "") {
            return refusal(npy("{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + "}", elements));
        };
        VERIFY_CONTAINS(refusal(""), "a.npy: expected a .npy file, found an empty one");
        VERIFY_CONTAINS(refusal("<html></html>"), "expected a .npy file, found something else");
        VERIFY_CONTAINS(refusal("\x93NUMPY\4\0"s), "found 4.0");
        VERIFY_CONTAINS(refusal("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s), "expected a header of at most 64");
        VERIFY_CONTAINS(refusal(npy("{'descr': '|u1'}", "")), "it lacks descr, fortran_order or shape");
        VERIFY_CONTAINS(refusal(npy("{'descr", "")), "its header is damaged");
        VERIFY_CONTAINS(of_shape("(2, x)"), "expected a size, found \"x)}\"");
        VERIFY_CONTAINS(of_shape("(-1,)"), "negative or too large");
        VERIFY_CONTAINS(of_shape("(9999999999, 9999999999)"), "negative or too large");
        VERIFY_CONTAINS(of_shape("(1, 9999999999)"), "cut short");
        fs::resize_file(scratch / "a.npy", fs::file_size(scratch / "a.npy") + 9'999'999'999);
        VERIFY_CONTAINS(refusal_of({.path = scratch / "a.npy"}), "expected rows of at most");
        VERIFY_CONTAINS(of_shape("(2, 3)", "abcde"), "cut short: expected 6 bytes for 2×3 uint8, found 5");
        VERIFY_CONTAINS(of_shape("(2, 3)", "abcdefg"), "there is data after the array");

        const std::string whole = npy_of_bytes({2}, "ab");
        for (std::size_t size = 6; size < whole.size(); ++size)
            VERIFY_CONTAINS(refusal(whole.substr(0, size)), "a.npy: the file is cut short");
    }

    void damagedSafetensorsAreExplained() {
        const Scratch scratch;
        const auto refusal = [&](const std::string& bytes) {
            scratch.write("a.safetensors", bytes);
            return refusal_of({.path = scratch / "a.safetensors"});
        };
        const auto with_header = [&](const std::string& header) {
            return refusal(padded({static_cast<char>(header.size())}) + header + "abcd");
        };
        const auto of_array = [&](const char* dtype, const char* shape, const char* offsets) {
            return with_header(R"({"x":{"dtype":")"s + dtype + R"(","shape":)" + shape +
                               R"(,"data_offsets":)" + offsets + "}}");
        };
        QCOMPARE(of_array("BF16", "[2]", "[0,4]"), "nothing was thrown");
        VERIFY_CONTAINS(refusal(""), "found an empty one");
        VERIFY_CONTAINS(refusal("version https://git-lfs"), "found something else");
        VERIFY_CONTAINS(refusal(std::string(8, '\xFF') + "{"), "expected a header of at most 16");
        VERIFY_CONTAINS(refusal(padded("\x20") + "{"), "cut short inside its header");
        VERIFY_CONTAINS(with_header("{,}"), "it is not JSON");
        VERIFY_CONTAINS(with_header("{}"), "expected arrays in it, found none");
        VERIFY_CONTAINS(with_header(R"({"x":7})"), R"(array "x": )");
        VERIFY_CONTAINS(of_array("F8_E4M3", "[4]", "[0,4]"), R"(found an array of dtype "F8_E4M3")");
        VERIFY_CONTAINS(of_array("U8", "[-4]", "[0,4]"), "expected a list of sizes as shape");
        VERIFY_CONTAINS(of_array("U8", "[9999999999,9999999999]", "[0,4]"), "too large");
        VERIFY_CONTAINS(of_array("U8", "[3]", "[0,4]"), "data_offsets do not span the 3 bytes");
        VERIFY_CONTAINS(of_array("U8", "[4]", "[2,6]"), "cut short: it ends 2 bytes before");

        scratch.write("b.npz", "");
        VERIFY_CONTAINS(refusal_of({.path = scratch.path()}), R"("b.npz"; set source.path to one)");
    }

    void aFolderGivesAFieldForEachFile() {
        const Scratch scratch;
        scratch.write("x.npy", npy_of_bytes({2, 3}, "abcdef"));
        scratch.write("label.npy",
                      npy("{'descr': '>i2', 'fortran_order': False, 'shape': (2,)}", "\1\2\0\5"s));
        scratch.write("._x.npy", "");
        scratch.write("other.npz", "");
        const auto source = open_source({.path = scratch.path()});
        QCOMPARE(source->layout().fields[0].name, "x");
        QCOMPARE(source->layout().fields[1].type.to_string(), "scalar int16");
        QCOMPARE(in_bulk(*source, {1, 0}), padded("def") + padded("\5") + padded("abc") + padded("\2\1"));
        QCOMPARE(source->class_count(), 259);
        QCOMPARE(source->origin(1), (scratch / "x.npy[1]").string());
        QCOMPARE(source->identity().name, scratch.path().string());
        QCOMPARE(open_source({.path = scratch.path()})->identity().version, source->identity().version);

        scratch.write("label.npy", npy_of_bytes({2}, "\1\1"));
        QVERIFY(open_source({.path = scratch.path()})->identity().version != source->identity().version);
        scratch.write("label.npy", npy_of_bytes({3}, "\1\1\1"));
        VERIFY_CONTAINS(refusal_of({.path = scratch.path()}),
                        R"(label.npy: expected 2 rows, as "x" has, found 3)");
        scratch.write("keys.npy", npy_of_bytes({2}, "ab"));
        VERIFY_CONTAINS(refusal_of({.path = scratch.path()}), "keys.npy: a field cannot have the name");
    }

    void anArrayBesidePicturesIsNotTheData() {
        const Scratch scratch;
        scratch.write("mean.npy", npy_of_bytes({1}, "a"));
        write_picture(scratch / "cats/1.png", wavy_picture(2, 2));
        QCOMPARE(source_kind({.path = scratch.path()}), "images");
        VERIFY_CONTAINS(refusal_of({.path = scratch / "cats", .kind = "arrays"}), ".npy files");
    }
};

FEEDSCOPE_TEST(ArraysSourceTest);

}  // namespace feedscope::test

#include "arrays_source_test.moc"
