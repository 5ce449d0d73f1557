#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/pick/rng.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/open_source.h"
#include "support/helpers.h"
#include "support/pictures.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Pixels = std::vector<std::uint8_t>;

// Also checks that extent() foretells what read() gives.
Picture read_picture(const SampleReader& source, std::int64_t index) {
    SampleBuffer buffer;
    source.read(index, buffer);
    if (source.extent(index) != buffer.extent) throw Error("extent() and read() differ");
    Picture picture{3, buffer.extent.height, buffer.extent.width};
    const int area = picture.height * picture.width;
    for (int i = 0; i < 3 * area; ++i)
        picture.pixels.push_back(std::to_integer<std::uint8_t>(buffer.bytes[i % 3 * area + i / 3]));
    return picture;
}

Picture decoded(const std::string& bytes, int short_side = 0) {
    const Scratch scratch;
    write_file(scratch / "a.JPEG", bytes);
    return read_picture(*open_source({.path = scratch.path(), .short_side = short_side}), 0);
}

int largest_difference(const Pixels& left, const Pixels& right) {
    int largest = left.size() == right.size() ? 0 : 256;
    for (std::size_t i = 0; largest < 256 && i < left.size(); ++i)
        largest = std::max(largest, std::abs(left[i] - right[i]));
    return largest;
}

// "path=label" for each sample, in order.
std::string listing(const fs::path& folder) {
    const auto source = open_source({.path = folder});
    std::string text;
    SampleBuffer buffer;
    for (std::int64_t i = 0; i < source->size(); ++i) {
        text += (i > 0 ? " " : "") + fs::path(source->origin(i)).lexically_relative(folder).string();
        if (!source->layout().find("label")) continue;
        source->read(i, buffer);
        std::int64_t label = 0;
        std::memcpy(&label, &buffer.bytes[source->layout().offset_of(1, buffer.extent)], sizeof label);
        text += "=" + std::to_string(label);
    }
    return text;
}

void write_pictures(const Scratch& scratch, std::initializer_list<const char*> names) {
    for (const char* name : names) write_picture(scratch / name, wavy_picture(3, 5));
}

}  // namespace

class ImagesSourceTest : public QObject {
    Q_OBJECT
private Q_SLOTS:
    void classesAreSubfoldersInByteOrder() {
        const Scratch scratch;
        write_pictures(scratch,
                       {"2/b.jpg", "2/a.PNG", "10/deep/er/c.Jpeg", "ant/d.png", "Zebra/e.jpg", "beside.jpg",
                        ".ipynb_checkpoints/f.jpg", "__MACOSX/2/g.jpg", "2/._a.jpg", "2/notes.txt"});
        QCOMPARE(listing(scratch.path()),
                 "10/deep/er/c.Jpeg=0 2/a.PNG=1 2/b.jpg=1 Zebra/e.jpg=2 ant/d.png=3");
        QCOMPARE(open_source({.path = scratch.path()})->class_count(), 4);
    }

    void splitsNumberTheirClassesAsTrainingDoes() {
        const Scratch scratch;
        write_pictures(scratch, {"Train/a/1.jpg", "Train/b/1.jpg", "Train/c/1.jpg", "val/a/1.jpg",
                                 "val/c/1.jpg", "dev/y/1.jpg", "dev/z/1.jpg"});
        QCOMPARE(listing(scratch / "val"), "a/1.jpg=0 c/1.jpg=2");
        QCOMPARE(open_source({.path = scratch / "val"})->class_names(), (std::vector{"a"s, "b"s, "c"s}));
        QCOMPARE(listing(scratch / "dev"), "y/1.jpg=0 z/1.jpg=1");
    }

    void anEmptyClassKeepsItsNumber() {
        const Scratch scratch;
        write_pictures(scratch, {"a/1.jpg", "b/notes.txt", "c/2.jpg"});
        QCOMPARE(listing(scratch.path()), "a/1.jpg=0 c/2.jpg=2");
    }

    void withoutClassesThereIsNoLabel() {
        const Scratch scratch;
        write_pictures(scratch, {"b.jpg", "a.png", "annotations/a.xml"});
        QCOMPARE(listing(scratch.path()), "a.png b.jpg");
        QCOMPARE(open_source({.path = scratch.path()})->class_count(), 0);
        QCOMPARE(open_source({.path = scratch / "b.jpg"})->size(), 1);
    }

    void linksAreFollowedButNotInCircles() {
        const Scratch scratch;
        write_pictures(scratch, {"elsewhere/1.jpg", "data/a/2.jpg"});
        fs::create_symlink(scratch / "elsewhere/1.jpg", scratch / "data/a/3.jpg");
        fs::create_symlink(scratch / "elsewhere", scratch / "data/b");
        fs::create_symlink(scratch / "data", scratch / "data/a/up");
        QCOMPARE(listing(scratch / "data"), "a/2.jpg=0 a/3.jpg=0 b/1.jpg=1");

        fs::remove(scratch / "elsewhere/1.jpg");
        VERIFY_CONTAINS(message_of<DataError>([&] { listing(scratch / "data"); }), "3.jpg: cannot open it");
    }

    void equalSamplesAreEqualBytesInAUsedBuffer() {
        const Scratch scratch;
        write_pictures(scratch, {"a/1.png"});
        const auto source = open_source({.path = scratch.path()});
        SampleBuffer fresh;
        SampleBuffer used{.bytes = std::vector(56, std::byte{0xEE})};
        source->read(0, fresh);
        source->read(0, used);
        QCOMPARE(used.bytes, fresh.bytes);
    }

    void contentDecidesTheDecoder() {
        const Picture picture = wavy_picture(37, 53);
        QCOMPARE(decoded(encode_png(picture)).pixels, picture.pixels);
        QCOMPARE_LE(largest_difference(decoded(encode_jpeg(picture)).pixels, picture.pixels), 10);
    }

    void everyKindOfPngBecomesRgb() {
        QCOMPARE(decoded(png_row(2, 2, 0, "\x70")).pixels, (Pixels{85, 85, 85, 255, 255, 255}));
        QCOMPARE(decoded(png_row(1, 8, 4, "\x09\0"s)).pixels, (Pixels{9, 9, 9}));
        QCOMPARE(decoded(png_row(1, 8, 6, "\1\2\3\0"s)).pixels, (Pixels{1, 2, 3}));
        const std::string palette = png_chunk("PLTE", "\1\2\3\4\5\6") + png_chunk("tRNS", "\0\0"s);
        QCOMPARE(decoded(png_row(2, 1, 3, "\x80", palette)).pixels, (Pixels{4, 5, 6, 1, 2, 3}));
    }

    void everyKindOfJpegBecomesRgb() {
        QCOMPARE(decoded(encode_jpeg({1, 1, 1, {128}})).pixels, (Pixels{128, 128, 128}));
        QCOMPARE(decoded(cmyk_jpeg(1, 1, {255, 100, 0, 200}, false)).pixels, (Pixels{200, 78, 0}));
        QCOMPARE_LE(
            largest_difference(decoded(cmyk_jpeg(1, 1, {255, 100, 0, 200}, true)).pixels, {200, 78, 0}), 1);
    }

    void exifTurnsPicturesUpright() {
        const std::string jpeg = encode_jpeg(wavy_picture(70, 90));
        // For orientations 1 to 8, the stored corners that end up top left and top right, numbered in
        // reading order.
        const std::vector<std::pair<int, int>> corners{{0, 1}, {1, 0}, {3, 2}, {2, 3},
                                                       {0, 2}, {2, 0}, {3, 1}, {1, 3}};
        const auto corner = [](const Picture& picture, int number) {
            const int pixel =
                number / 2 * (picture.height - 1) * picture.width + number % 2 * (picture.width - 1);
            return Pixels(picture.pixels.begin() + 3 * pixel, picture.pixels.begin() + 3 * pixel + 3);
        };
        for (const int short_side : {0, 30}) {
            const Picture stored = decoded(jpeg, short_side);
            for (int orientation = 1; orientation <= 8; ++orientation) {
                const Picture upright = decoded(with_orientation(jpeg, orientation), short_side);
                QCOMPARE(upright.height, orientation < 5 ? stored.height : stored.width);
                QCOMPARE(corner(upright, 0), corner(stored, corners[orientation - 1].first));
                QCOMPARE(corner(upright, 1), corner(stored, corners[orientation - 1].second));
            }
        }
        QCOMPARE(decoded(with_orientation(jpeg, 9)).pixels, decoded(jpeg).pixels);
    }

    void exifIsFoundBehindALongHeader() {
        const std::string jpeg = with_orientation(encode_jpeg(wavy_picture(20, 40)), 6);
        const std::string comment = "\xFF\xFE\xFF\xFF" + std::string(0xFFFF - 2, 'x');
        QCOMPARE(decoded(jpeg.substr(0, 2) + comment + comment + comment + jpeg.substr(2)).height, 40);

        const std::string tiff = jpeg.substr(12, 26);
        const std::string chunks = png_chunk("juNk", std::string(9000, 'x')) + png_chunk("eXIf", tiff);
        QCOMPARE(decoded(png_row(3, 8, 0, "abc", chunks)).height, 3);
    }

    void shortSideShrinksButNeverEnlarges() {
        const Picture picture = wavy_picture(401, 603);
        const std::string jpeg = encode_jpeg(picture);
        const std::string png = encode_png(picture);
        QCOMPARE(decoded(png, 500).pixels, picture.pixels);
        // These take the JPEG decoder through each of its scales; PNG has none.
        for (const int short_side : {300, 100, 50, 20}) {
            const Picture small = decoded(jpeg, short_side);
            QCOMPARE(small.height, short_side);
            QCOMPARE(small.width, 603 * short_side / 401);
            QCOMPARE_LE(largest_difference(small.pixels, decoded(png, short_side).pixels), 5);
        }
    }

    void oddButWholeJpegsAreRead() {
        const std::string jpeg = encode_jpeg(wavy_picture(40, 40));
        const Pixels pixels = decoded(jpeg).pixels;
        QCOMPARE(decoded(std::string(jpeg).insert(20, "stray")).pixels, pixels);
        QCOMPARE(decoded(std::string(jpeg).replace(11, 1, "\7")).pixels, pixels);  // JFIF 7.01
        QCOMPARE(decoded(jpeg + "trailer").pixels, pixels);
    }

    void aWindowOfAJpegHasTheWholeOnesPixels() {
        int partial = 0;
        for (int seed = 0; seed < 1500; ++seed) {
            Rng rng(seed);
            const auto up_to = [&](int most) { return static_cast<int>(1 + rng.below(most)); };
            const JpegStyle style{std::array{1, 2, 2, 4}[rng.below(4)], up_to(2), rng.bernoulli(0.2),
                                  3 * (up_to(2) - 1)};
            const int channels = style.across == 4 ? 3 : std::array{1, 3, 3, 3, 4}[rng.below(5)];
            const std::string jpeg = noise_jpeg(up_to(150), up_to(150), channels, style);
            const int short_side = rng.bernoulli(0.3) ? up_to(30) : 0;
            SampleBuffer whole;
            decode_picture(as_bytes(std::span(jpeg)), "a", short_side, whole);

            const auto [height, width] = whole.extent;
            Window window{up_to(height) - 1, up_to(width) - 1};
            window.size = {up_to(height - window.top), up_to(width - window.left)};
            SampleBuffer part{.wanted = [&](std::size_t, Extent) { return window; },
                              .is_known_sound = seed % 2 == 0};
            decode_picture(as_bytes(std::span(jpeg)), "a", short_side, part);
            partial += part.bytes != whole.bytes ? 1 : 0;
            for (int row = 0; row < 3 * window.size.height; ++row) {
                const int at = (row % 3 * height + window.top + row / 3) * width + window.left;
                QVERIFY2(std::memcmp(&part.bytes[at], &whole.bytes[at], window.size.width) == 0,
                         ("case " + std::to_string(seed)).c_str());
            }
        }
        QCOMPARE_GT(partial, 750);
    }

    void damageBeyondAWindowIsStillFound() {
        const std::string half = noise_jpeg(200, 200, 3, {2, 2}).substr(0, 12'000);
        const auto decode_corner = [](const std::string& jpeg, bool is_known_sound) {
            SampleBuffer part{.wanted =
                                  [](std::size_t, Extent) {
                                      return Window{0, 0, {8, 8}};
                                  },
                              .is_known_sound = is_known_sound};
            return message_of<DataError>([&] { decode_picture(as_bytes(std::span(jpeg)), "a", 0, part); });
        };
        VERIFY_CONTAINS(decode_corner(half + "\xFF\xD9", false), "cannot decode the JPEG file");
        VERIFY_CONTAINS(decode_corner(half, false), "cut short");
        VERIFY_CONTAINS(decode_corner(half, true), "cut short");
    }

    void aBrokenFileIsNamedWithItsFault() {
        const std::string jpeg = encode_jpeg(wavy_picture(90, 90));
        const std::string png = encode_png(wavy_picture(90, 90));
        const std::size_t frame = jpeg.find("\xFF\xC0");
        const std::vector<std::pair<std::string, std::string>> cases{
            {"", "the file is empty"},
            {"<html>", "expected a JPEG, PNG, WebP, BMP, GIF, TIFF, Netpbm or AVIF picture, found something"},
            {"GIF89a", "cannot decode the GIF file (it is cut short)"},
            {"RIFF1234WEBPVP8 ", "the WebP file is cut short"},
            {"BM and so on", "the BMP file is cut short"},
            {jpeg.substr(0, 30), "the JPEG file is cut short"},
            {jpeg.substr(0, jpeg.size() / 2), "the JPEG file is cut short"},
            {jpeg.substr(0, jpeg.size() / 2) + std::string(50'000, '\0'), "the JPEG file is cut short"},
            {jpeg.substr(0, jpeg.size() / 2) + "\xFF\xD9", "cannot decode the JPEG file"},
            {std::string(jpeg).replace(frame + 5, 4, "\xF0\1\xF0\1"), "expected at most 268,435,456 pixels"},
            {png.substr(0, png.size() / 2), "the PNG file is cut short"},
            {std::string(png).replace(png.size() / 2, 4, "oops"), "cannot decode the PNG file"},
            {png_row(2'000'000, 8, 0, ""), "expected at most"},
        };
        for (const auto& [bytes, reason] : cases) {
            const auto decode = [&file = bytes] { decoded(file); };
            VERIFY_CONTAINS(message_of<DataError>(decode), "/a.JPEG: " + reason);
        }
    }

    void formatsWithoutADecoderAreNotLostSilently() {
        const Scratch scratch;
        write_pictures(scratch, {"a/1.jpg"});
        write_file(scratch / "a/2", "....ftypheic and so on");
        VERIFY_CONTAINS(message_of<DataError>([&] { listing(scratch.path()); }), "found HEIC data");
    }
};

FEEDSCOPE_TEST(ImagesSourceTest);

}  // namespace feedscope::test

#include "images_source_test.moc"
