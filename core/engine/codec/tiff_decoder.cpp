#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "feedscope/base/units.h"
#include "feedscope/block/value_at.h"
#include "feedscope/codec/raster_decoder.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLargestBlock = 2 * kGiB;

// A file in memory, and the first fault that libtiff found in it.
struct TiffStream {
    static TiffStream& of(thandle_t handle) { return *static_cast<TiffStream*>(handle); }

    static tmsize_t read(thandle_t handle, void* out, tmsize_t wanted) {
        TiffStream& self = of(handle);
        const std::span rest = self.file.subspan(std::min<toff_t>(self.position, self.file.size()));
        const std::size_t bytes = std::min<std::size_t>(wanted, rest.size());
        std::memcpy(out, rest.data(), bytes);
        self.position += bytes;
        return static_cast<tmsize_t>(bytes);
    }
    static toff_t seek(thandle_t handle, toff_t offset, int from) {
        TiffStream& self = of(handle);
        return self.position = offset + (from == SEEK_CUR   ? self.position
                                         : from == SEEK_END ? size(handle)
                                                            : 0);
    }
    static toff_t size(thandle_t handle) { return of(handle).file.size(); }
    static int note_fault(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                          va_list values) {
        std::array<char, 200> text{};
        std::vsnprintf(text.data(), text.size(), format, values);
        if (of(handle).fault.empty()) of(handle).fault = text.data();
        return 1;
    }
    // libtiff goes on without a tag that is cut off, be it the palette.
    static int note_warning(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                            va_list /*values*/) {
        of(handle).lacks_a_tag |= std::string_view(format).starts_with("IO error");
        return 1;
    }

    std::span<const std::byte> file;
    toff_t position = 0;
    std::string fault;
    bool lacks_a_tag = false;
};

// Of the first page.
class TiffDecoder final : public RasterDecoder {
public:
    TiffDecoder(std::span<const std::byte> file, const std::string& origin)
        : RasterDecoder("TIFF", origin), stream_{file} {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
        if (!options) throw std::bad_alloc();
        TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kLargestBlock);
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffStream::note_fault, &stream_);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), TiffStream::note_warning, &stream_);
        tiff_.reset(TIFFClientOpenExt(
            "it", "rm", &stream_, TiffStream::read, TiffStream::read, TiffStream::seek,
            [](thandle_t) { return 0; }, TiffStream::size, nullptr, nullptr, options.get()));
        check(tiff_ != nullptr && !stream_.lacks_a_tag);
        set_extent(tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH));
    }

    Orientation orientation() const override { return Orientation::from_tag(tag(TIFFTAG_ORIENTATION)); }
    bool is_deep() const noexcept override { return tag(TIFFTAG_BITSPERSAMPLE) > 8 && has_plain_numbers(); }
    bool is_lossy() const noexcept override {
        return tag(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG || tag(TIFFTAG_COMPRESSION) == COMPRESSION_OJPEG;
    }

private:
    template <class Value = std::uint16_t>
    Value tag(std::uint32_t name) const noexcept {
        Value value = 0;
        TIFFGetFieldDefaulted(tiff_.get(), name, &value);
        return value;
    }

    void check(bool succeeded) const {
        if (!succeeded) refuse(stream_.fault.empty() ? "it is cut short or damaged" : stream_.fault);
    }

    bool has_plain_numbers() const noexcept {
        const int bits = tag(TIFFTAG_BITSPERSAMPLE);
        const int colours = tag(TIFFTAG_PHOTOMETRIC);
        if (colours == PHOTOMETRIC_PALETTE) return bits == 8;
        return (colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_RGB) &&
               (bits == 8 || bits == 16 || bits == 32);
    }

    Raster read() override {
        constexpr std::string_view kAsArrays = "; save such data as .npy";
        const int bands = tag(TIFFTAG_SAMPLESPERPIXEL);
        const int colours = tag(TIFFTAG_PHOTOMETRIC);
        if (tag(TIFFTAG_SAMPLEFORMAT) > SAMPLEFORMAT_INT) refuse(fmt::format("it holds floats{}", kAsArrays));
        if (colours == PHOTOMETRIC_RGB ? bands < 3 || bands > 4 : colours <= PHOTOMETRIC_PALETTE && bands > 2)
            refuse(fmt::format("it has {} bands{}", bands, kAsArrays));
        if (!has_plain_numbers()) return read_as_rgba();

        Raster raster{bands, is_deep() ? 65535 : 255, std::vector<std::uint16_t>(area() * bands)};
        read_blocks(raster);
        std::array<std::uint16_t*, 3> map{};
        if (colours == PHOTOMETRIC_PALETTE &&
            TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]) != 0) {
            raster.palette.resize(256);
            for (std::size_t i = 0; i < 3 * raster.palette.size(); ++i)
                raster.palette[i / 3][i % 3] = static_cast<std::uint8_t>(map[i % 3][i / 3] >> 8);
        }
        return raster;
    }

    // A strip is a tile as wide as the picture.
    void read_blocks(Raster& raster) {
        TIFF* const tiff = tiff_.get();
        const bool is_tiled = TIFFIsTiled(tiff) != 0;
        const auto [height, width] = extent();
        const std::int64_t rows = tag<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
        const std::int64_t columns = is_tiled ? tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : std::int64_t{width};
        const std::int64_t bytes = is_tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
        check(rows > 0 && columns > 0 && bytes > 0 && bytes <= 16 * area() + 16 * kMiB);
        const int together = tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : raster.channels;
        const int bits = tag(TIFFTAG_BITSPERSAMPLE);
        const bool is_signed = tag(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT;
        const Dtype dtype = bits == 8    ? Dtype::UInt8
                            : bits == 32 ? Dtype::Int32
                            : is_signed  ? Dtype::Int16
                                         : Dtype::UInt16;

        std::vector<std::byte> block(bytes);
        const std::int64_t across = divide_up(width, columns);
        const std::int64_t in_plane = across * divide_up(height, rows);
        for (std::uint32_t number = 0; number < in_plane * (raster.channels / together); ++number) {
            check((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, block.data(), bytes) >
                  0);
            const std::int64_t top = number % in_plane / across * rows;
            const std::int64_t left = number % across * columns;
            for (std::int64_t y = 0; y < std::min(rows, height - top); ++y) {
                std::uint16_t* const out =
                    &raster.numbers[((top + y) * width + left) * raster.channels + number / in_plane];
                for (std::int64_t i = 0; i < std::min(columns, width - left) * together; ++i) {
                    const auto value =
                        value_at<std::int64_t>(dtype, block.data(), y * columns * together + i);
                    if (value < 0 || value > 65535)
                        refuse(fmt::format("it has the value {}; save such data as .npy", value));
                    out[i * (raster.channels / together)] = static_cast<std::uint16_t>(value);
                }
            }
        }
    }

    // Asking for the file's own orientation leaves the turning to the caller.
    Raster read_as_rgba() {
        std::vector<std::uint32_t> pixels(area());
        check(TIFFReadRGBAImageOriented(tiff_.get(), extent().width, extent().height, pixels.data(),
                                        tag(TIFFTAG_ORIENTATION), 1) != 0);
        const auto* const levels = reinterpret_cast<const std::uint8_t*>(pixels.data());
        return {.channels = 4, .numbers = {levels, levels + 4 * area()}};
    }

    TiffStream stream_;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

std::unique_ptr<PictureDecoder> open_tiff(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<TiffDecoder>(file, origin);
}

}  // namespace feedscope
