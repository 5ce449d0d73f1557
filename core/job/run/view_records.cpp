#include "feedscope/run/view_records.h"

#include <zlib.h>

#include "feedscope/augment/preview.h"
#include "feedscope/prefetch/array_loader.h"

namespace feedscope {
namespace {

constexpr int kThumbnailSide = 160;
// Up to here single pixels show when a thumbnail is enlarged, so it is stored without loss.
constexpr int kLargestLosslessArea = 64 * 64;

Picture thumbnail_of(const ArrayType& type, const std::byte* row, const Chain* transforms) {
    if (transforms != nullptr) return preview(type, row, *transforms, kThumbnailSide);
    return preview(type, row, Chain({}, SampleLayout{{{"", type}}}, 0), kThumbnailSide);
}

}  // namespace

std::uint32_t checksum_of(std::span<const std::byte> row, std::uint32_t so_far) {
    return static_cast<std::uint32_t>(
        crc32_z(so_far, reinterpret_cast<const Bytef*>(row.data()), row.size()));
}

void add_thumbnails(std::vector<ViewRecord>& views, const Chain* transforms, const ArrayType& row,
                    const std::byte* rows) {
    for (ViewRecord& view : views) {
        const std::span bytes(rows + view.row * row.bytes(), row.bytes());
        const Picture picture = thumbnail_of(row, bytes.data(), transforms);
        const bool is_small = picture.height * picture.width <= kLargestLosslessArea;
        view.checksum = checksum_of(bytes);
        view.format = is_small ? "png" : "jpeg";
        view.thumbnail = is_small ? encode_png(picture) : encode_jpeg(picture);
    }
}

std::string png_of(const TensorBlock& row) {
    return encode_png(thumbnail_of(row.metadata().type, row.bytes().data(), nullptr));
}

void add_thumbnails(std::vector<ViewRecord>& views, const ArrayLoader& loader, const StridedArray& rows) {
    const Recipe& recipe = loader.recipe();
    add_thumbnails(views, loader.has_transform() ? nullptr : &recipe.outputs()[recipe.main_field()].chain,
                   rows.row(0).type, row_major(rows).memory.get());
    for (ViewRecord& view : views) view.origin = recipe.reader().origin(view.key.sample);
}

void add_thumbnail(Violation& violation, const TensorBlock& evidence, const ArrayLoader& loader) {
    if (violation.context == "loss" || violation.context == "stage" || evidence.bytes().empty()) return;
    ArrayType type = evidence.metadata().type;
    if (evidence.metadata().attributes.contains(Violation::kPair))
        type.shape = Shape(std::vector(type.shape.dims().begin() + 1, type.shape.dims().end()));
    const Recipe& recipe = loader.recipe();
    const std::optional<std::size_t> field = recipe.layout().find(violation.field);
    const bool is_of_transforms =
        violation.context == "steps" || (violation.context == "batch" && !loader.has_transform());
    violation.thumbnail =
        encode_png(thumbnail_of(type, evidence.bytes().data(),
                                field && is_of_transforms ? &recipe.outputs()[*field].chain : nullptr));
}

}  // namespace feedscope
