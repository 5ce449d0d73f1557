#include "feedscope/run/view_records.h"

#include <zlib.h>

#include "feedscope/augment/preview.h"
#include "feedscope/block/npy_writer.h"

namespace feedscope {
namespace {

constexpr int kThumbnailSide = 160;
// Up to here single pixels show when a thumbnail is enlarged, so it is stored without loss.
constexpr int kLargestLosslessArea = 64 * 64;

}  // namespace

std::uint32_t checksum_of(std::span<const std::byte> row) {
    return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(row.data()), row.size()));
}

void add_thumbnails(std::vector<ViewRecord>& views, const Recipe& recipe, const std::byte* rows) {
    const Recipe::Output& field = recipe.outputs()[recipe.main_field()];
    for (ViewRecord& view : views) {
        const std::span row(rows + view.row * field.row.bytes(), field.row.bytes());
        const Picture picture = preview(field.row, row.data(), field.chain, kThumbnailSide);
        const bool is_small = picture.height * picture.width <= kLargestLosslessArea;
        view.origin = recipe.reader().origin(view.key.sample);
        view.checksum = checksum_of(row);
        view.format = is_small ? "png" : "jpeg";
        view.thumbnail = is_small ? encode_png(picture) : encode_jpeg(picture);
    }
}

void add_evidence(Violation& violation, const Recipe::Output& field, const std::byte* row) {
    violation.evidence = npy_bytes(field.row, row);
    violation.thumbnail = encode_png(preview(field.row, row, field.chain, kThumbnailSide));
}

}  // namespace feedscope
