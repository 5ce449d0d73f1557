#include "feedscope/block/sample_layout.h"

#include <algorithm>
#include <limits>

namespace feedscope {

Extent with_short_side(Extent extent, std::int32_t short_side) noexcept {
    const std::int64_t shorter = std::max(1, std::min(extent.height, extent.width));
    const auto scaled = [&](std::int64_t side) {
        return static_cast<std::int32_t>(
            std::min<std::int64_t>(side * short_side / shorter, std::numeric_limits<std::int32_t>::max()));
    };
    return {scaled(extent.height), scaled(extent.width)};
}

ArrayType Field::type_at(Extent extent) const {
    if (!has_extent) return type;
    std::vector<std::int64_t> dims = type.shape.dims();
    dims.push_back(extent.height);
    dims.push_back(extent.width);
    return {type.dtype, Shape(std::move(dims))};
}

bool SampleLayout::varies_in_size() const noexcept {
    return std::any_of(fields.begin(), fields.end(), [](const Field& field) { return field.has_extent; });
}

std::optional<std::size_t> SampleLayout::find(std::string_view name) const noexcept {
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (fields[i].name == name) return i;
    }
    return std::nullopt;
}

}  // namespace feedscope
