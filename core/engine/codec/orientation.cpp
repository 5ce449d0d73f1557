#include "feedscope/codec/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>

namespace feedscope {
namespace {

int orientation_tag(std::span<const std::uint8_t> exif) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
    if (!data) throw std::bad_alloc();
    exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    std::string block("Exif\0\0", 6);
    block.append(exif.begin(), exif.end());
    exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());

    // The thumbnail's directory may have a tag of its own, which says nothing of the picture.
    const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry == nullptr || entry->components == 0) return 0;
    const ExifByteOrder order = exif_data_get_byte_order(data.get());
    if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
    return entry->format == EXIF_FORMAT_LONG ? static_cast<int>(exif_get_long(entry->data, order)) : 0;
}

}  // namespace

Orientation Orientation::from_exif(std::span<const std::uint8_t> exif) {
    return from_tag(exif.empty() ? 0 : orientation_tag(exif));
}

Orientation Orientation::from_tag(int tag) noexcept {
    switch (tag) {
        case 2: return {.flips_columns = true};
        case 3: return {.flips_rows = true, .flips_columns = true};
        case 4: return {.flips_rows = true};
        case 5: return {.transposes = true};
        case 6: return {.flips_rows = true, .transposes = true};
        case 7: return {.flips_rows = true, .flips_columns = true, .transposes = true};
        case 8: return {.flips_columns = true, .transposes = true};
        default: return {};
    }
}

template <class Level>
void Orientation::turn_planes(int planes, Extent stored, const Level* input, Level* output) const {
    constexpr std::int64_t kStrip = 64;  // output columns whose input rows stay in the cache together
    const std::int64_t area = std::int64_t{stored.height} * stored.width;
    const std::int64_t corner =
        (flips_rows ? area - stored.width : 0) + (flips_columns ? stored.width - 1 : 0);
    std::int64_t down = flips_rows ? -stored.width : stored.width;
    std::int64_t across = flips_columns ? -1 : 1;
    if (transposes) std::swap(down, across);

    const auto [height, width] = upright(stored);
    const std::int64_t strip = transposes ? kStrip : width;
    for (int plane = 0; plane < planes; ++plane, input += area, output += area) {
        for (std::int64_t left = 0; left < width; left += strip) {
            const std::int64_t right = std::min<std::int64_t>(left + strip, width);
            for (std::int64_t y = 0; y < height; ++y) {
                for (std::int64_t x = left; x < right; ++x)
                    output[y * width + x] = input[corner + y * down + x * across];
            }
        }
    }
}

template void Orientation::turn_planes(int, Extent, const std::uint8_t*, std::uint8_t*) const;
template void Orientation::turn_planes(int, Extent, const std::uint16_t*, std::uint16_t*) const;

}  // namespace feedscope
