#include "feedscope/source/decode_picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "feedscope/base/error.h"
#include "feedscope/resample/filter.h"
#include "feedscope/source/orientation.h"
#include "feedscope/source/picture_decoder.h"

namespace feedscope {
namespace {

using namespace std::string_view_literals;

constexpr int kPlanes = 3;
constexpr std::int64_t kMostPixels = std::int64_t{1} << 28;

struct PictureFormat {
    std::string_view name;
    std::size_t signature_at;
    std::string_view signature;
    decltype(&open_jpeg) open;  // null: known only so that an error can name it
};

constexpr std::array<PictureFormat, 10> kFormats{{
    {"JPEG", 0, "\xFF\xD8\xFF", open_jpeg},
    {"PNG", 0, "\x89PNG", open_png},
    {"WebP", 8, "WEBP", nullptr},
    {"BMP", 0, "BM", nullptr},
    {"GIF", 0, "GIF8", nullptr},
    {"TIFF", 0, "II*\0"sv, nullptr},
    {"TIFF", 0, "MM\0*"sv, nullptr},
    {"HEIC", 4, "ftyphei", nullptr},
    {"AVIF", 4, "ftypavi", nullptr},
    {"Git LFS pointer", 0, "version https://git-lfs", nullptr},
}};

std::unique_ptr<PictureDecoder> decoder_for(std::span<const std::byte> file, const std::string& origin) {
    if (file.empty()) throw DataError(origin, "the file is empty");
    const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
    for (const PictureFormat& format : kFormats) {
        if (!bytes.substr(std::min(format.signature_at, bytes.size())).starts_with(format.signature))
            continue;
        if (format.open != nullptr) return format.open(file, origin);
        throw DataError(origin, fmt::format("expected a JPEG or PNG picture, found {} data", format.name));
    }
    throw DataError(origin, "expected a JPEG or PNG picture, found something else");
}

std::int64_t bytes_of(Extent extent) {
    return std::int64_t{kPlanes} * extent.height * extent.width;
}

// Everything about a decode that the header decides. The extents are before turning.
struct Plan {
    Extent stored;
    Extent wanted;
    int reduction = 1;
    Orientation orientation;

    Extent decoded() const {
        return {static_cast<std::int32_t>(divide_up(stored.height, reduction)),
                static_cast<std::int32_t>(divide_up(stored.width, reduction))};
    }
};

Plan plan_for(const PictureDecoder& decoder, const std::string& origin, std::int32_t short_side) {
    const Extent stored = decoder.extent();
    if (std::max(stored.height, stored.width) > kLargestResampledSide ||
        std::int64_t{stored.height} * stored.width > kMostPixels) {
        throw DataError(origin, fmt::format("expected at most {} pixels and {} a side, found {}×{}",
                                            format_count(kMostPixels), format_count(kLargestResampledSide),
                                            stored.height, stored.width));
    }
    Plan plan{.stored = stored, .wanted = stored, .orientation = Orientation::from_exif(decoder.exif())};
    const std::int32_t shorter = std::min(stored.height, stored.width);
    if (short_side == 0 || shorter <= short_side) return plan;

    plan.wanted = with_short_side(stored, short_side);
    // The decoder's own shrinking is a poorer filter, so ours is left at least twofold to do.
    while (plan.reduction < decoder.largest_reduction() && shorter / (2 * plan.reduction) >= 2 * short_side) {
        plan.reduction *= 2;
    }
    return plan;
}

// A reduced picture's last pixel may stand for fewer stored ones, so the scale comes from the stored size.
Axis shrinking(std::int32_t stored, std::int32_t decoded, std::int32_t wanted, int reduction) {
    return {decoded, IndexMap::identity(decoded), stored, wanted * reduction, IndexMap::identity(wanted)};
}

}  // namespace

Extent picture_extent(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side) {
    const Plan plan = plan_for(*decoder_for(file, origin), origin, short_side);
    return plan.orientation.upright(plan.wanted);
}

void decode_picture(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side,
                    SampleBuffer& buffer) {
    const std::unique_ptr<PictureDecoder> decoder = decoder_for(file, origin);
    const Plan plan = plan_for(*decoder, origin, short_side);
    const Extent decoded = plan.decoded();
    const bool shrinks = plan.wanted != plan.stored;
    const bool turns = !plan.orientation.is_upright();

    const std::int64_t unshrunk_bytes = shrinks ? bytes_of(decoded) : 0;
    const std::int64_t scratch_bytes = unshrunk_bytes + (turns ? bytes_of(plan.wanted) : 0);
    if (std::ssize(buffer.decoded) < scratch_bytes) buffer.decoded.resize(scratch_bytes);
    auto* scratch = reinterpret_cast<std::uint8_t*>(buffer.decoded.data());
    auto* upright = reinterpret_cast<std::uint8_t*>(buffer.reserve(bytes_of(plan.wanted)));
    std::uint8_t* unturned = turns ? scratch + unshrunk_bytes : upright;

    decoder->decode(plan.reduction, shrinks ? scratch : unturned);
    if (shrinks) {
        resample(shrinking(plan.stored.height, decoded.height, plan.wanted.height, plan.reduction),
                 shrinking(plan.stored.width, decoded.width, plan.wanted.width, plan.reduction), kPlanes,
                 scratch, unturned, buffer.resample);
    }
    if (turns) plan.orientation.turn_planes(kPlanes, plan.wanted, unturned, upright);
    buffer.extent = plan.orientation.upright(plan.wanted);
}

}  // namespace feedscope
