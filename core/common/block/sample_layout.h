#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/base/units.h"
#include "feedscope/block/shape.h"

namespace feedscope {

// A picture's own size, in a source whose pictures may differ. Other sources leave it at zero.
struct Extent {
    std::int32_t height = 0;
    std::int32_t width = 0;

    bool operator==(const Extent&) const = default;
};

struct Window {
    std::int32_t top = 0;
    std::int32_t left = 0;
    Extent size;
};

// The same proportions with the shorter side at `short_side`. The longer is rounded down, as torchvision
// does.
Extent with_short_side(Extent extent, std::int32_t short_side) noexcept;

struct Field {
    std::string name;
    ArrayType type;
    // If set, `type.shape` lacks its last two dimensions, which each sample's Extent gives.
    bool has_extent = false;

    ArrayType type_at(Extent extent) const;
    std::int64_t bytes_at(Extent extent) const noexcept {
        return has_extent ? type.bytes() * extent.height * extent.width : type.bytes();
    }
};

// How a sample lies in one run of bytes, which is what the tiers keep: its fields in order, each
// dense (pictures as planes) and starting at a multiple of kAlignment.
struct SampleLayout {
    static constexpr std::int64_t kAlignment = 8;

    std::vector<Field> fields;

    std::int64_t offset_of(std::size_t field, Extent extent) const noexcept {
        std::int64_t offset = 0;
        for (std::size_t i = 0; i < field; ++i) offset += round_up(fields[i].bytes_at(extent), kAlignment);
        return offset;
    }
    std::int64_t bytes_at(Extent extent) const noexcept { return offset_of(fields.size(), extent); }

    bool varies_in_size() const noexcept;
    std::optional<std::size_t> find(std::string_view name) const noexcept;

    // What steps act on by default, models train on and views show: "image", or else the first.
    std::size_t main_field() const noexcept { return find("image").value_or(0); }
};

}  // namespace feedscope
