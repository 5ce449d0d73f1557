#pragma once
#include <cstdint>
#include <span>

#include "feedscope/block/sample_layout.h"

namespace feedscope {

// What turns a stored picture upright: mirroring its rows and columns, then swapping the two.
struct Orientation {
    bool flips_rows = false;
    bool flips_columns = false;
    bool transposes = false;

    // `exif` starts at its TIFF header. Data that is missing or makes no sense means upright.
    static Orientation from_exif(std::span<const std::uint8_t> exif);

    // As EXIF and TIFF number them.
    static Orientation from_tag(int tag) noexcept;

    bool is_upright() const noexcept { return !flips_rows && !flips_columns && !transposes; }
    Extent upright(Extent stored) const noexcept {
        return transposes ? Extent{stored.width, stored.height} : stored;
    }

    // For 8 and 16 bits.
    template <class Level>
    void turn_planes(int planes, Extent stored, const Level* input, Level* output) const;
};

}  // namespace feedscope
