#include "feedscope/codec/picture_decoder.h"

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/resample/filter.h"

namespace feedscope {
namespace {

using namespace std::string_view_literals;

struct PictureFormat {
    std::string_view name;
    std::size_t signature_at;
    std::string_view signature;
    decltype(&open_jpeg) open;  // null: known only so that an error can name it
};

constexpr auto kFormats = std::to_array<PictureFormat>({
    {"JPEG", 0, "\xFF\xD8\xFF", open_jpeg},
    {"PNG", 0, "\x89PNG", open_png},
    {"WebP", 8, "WEBP", open_webp},
    {"BMP", 0, "BM", open_bmp},
    {"GIF", 0, "GIF8", open_gif},
    {"TIFF", 0, "II*\0"sv, open_tiff},
    {"TIFF", 0, "MM\0*"sv, open_tiff},
    {"BigTIFF", 0, "II+\0"sv, open_tiff},
    {"BigTIFF", 0, "MM\0+"sv, open_tiff},
    {"AVIF", 4, "ftypavi", open_avif},
    {"AVIF", 4, "ftypmif1", open_avif},
    {"HEIC", 4, "ftyphei", nullptr},
    {"JPEG XL", 0, "\xFF\x0A", nullptr},
    {"JPEG XL", 4, "JXL ", nullptr},
    {"JPEG 2000", 4, "jP  ", nullptr},
    {"Git LFS pointer", 0, "version https://git-lfs", nullptr},
});
constexpr PictureFormat kNetpbm{"Netpbm", 0, "", open_netpbm};

const PictureFormat* format_of(std::span<const std::byte> file) {
    const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
    for (const PictureFormat& format : kFormats) {
        if (bytes.substr(std::min(format.signature_at, bytes.size())).starts_with(format.signature))
            return &format;
    }
    const bool is_netpbm = bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' &&
                           bytes.find_first_of(" \t\r\n") == 2;
    return is_netpbm ? &kNetpbm : nullptr;
}

}  // namespace

bool starts_as_picture(std::span<const std::byte> start) {
    const PictureFormat* const format = format_of(start);
    if (format == nullptr || format == &kFormats.back()) return false;
    if (format->open != open_bmp && format != &kNetpbm) return true;
    // Text may begin with their two letters too.
    try {
        return format->open(start, {}) != nullptr;
    } catch (const DataError&) {
        return false;
    }
}

std::unique_ptr<PictureDecoder> open_picture(std::span<const std::byte> file, const std::string& origin) {
    constexpr std::int64_t kMostPixels = std::int64_t{1} << 28;
    if (file.empty()) throw DataError(origin, "the file is empty");
    const PictureFormat* const format = format_of(file);
    if (format == nullptr || format->open == nullptr) {
        throw DataError(
            origin,
            fmt::format("expected a JPEG, PNG, WebP, BMP, GIF, TIFF, Netpbm or AVIF picture, found {}",
                        format == nullptr ? "something else" : fmt::format("{} data", format->name)));
    }
    std::unique_ptr<PictureDecoder> decoder = format->open(file, origin);
    const auto [height, width] = decoder->extent();
    if (std::max(height, width) <= kLargestResampledSide && std::int64_t{height} * width <= kMostPixels)
        return decoder;
    throw DataError(
        origin, fmt::format("expected at most {} pixels and {} a side, found {}×{}",
                            format_count(kMostPixels), format_count(kLargestResampledSide), height, width));
}

}  // namespace feedscope
