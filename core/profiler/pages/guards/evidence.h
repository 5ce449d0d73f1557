#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/trace/findings.h"

namespace feedscope {

struct EvidencePicture {
    std::string title;  // "first read"
    std::string scale;  // "-1.20 to 3.40"
    std::string bmp;    // the bytes of a BMP file, which Qt and browsers read
};

// A violation's stored array, with the elements that are at fault picked out. Elements are flat indices
// within one row. Immutable, so any thread may read it.
class Evidence {
public:
    // Scans the whole block. `tolerance` is that of the divergence guard.
    Evidence(const Violation& violation, TensorBlock block, double tolerance);

    // The row's name; or for a pair, those of both answers and then "difference".
    const std::vector<std::string>& layers() const { return layers_; }
    bool is_pair() const { return layers_.size() > 1; }
    const ArrayType& type() const { return type_; }
    std::int64_t count() const { return type_.shape.element_count(); }

    bool is_bad(std::int64_t element) const { return bad_[element]; }
    std::int64_t bad_count() const { return bad_count_; }
    // The one that the guard named, or else the first.
    std::optional<std::int64_t> culprit() const { return culprit_; }
    // Going round at the ends. `direction` is 1 or -1, and there is at least one.
    std::int64_t next_bad(std::int64_t element, int direction) const;
    std::string summary() const;  // "1×8×8 float32 · 1 of 64 not finite"

    // As a table, a line holds the last axis. A vector is wrapped.
    std::int64_t columns() const { return columns_; }
    std::string line_label(std::int64_t line) const;
    std::string text(std::size_t layer, std::int64_t element) const;
    std::string describe(std::int64_t element) const;  // its position, and every layer's value in full

    // One for each layer, or none for a single value. Several planes are tiled. Faults are red at any size.
    std::vector<EvidencePicture> pictures(int longest_side) const;
    // A place in the pictures, from 0 to 1 across and down.
    struct Spot {
        double x = 0;
        double y = 0;
    };
    Spot spot_of(std::int64_t element) const;
    // Of a coloured pixel's elements, a bad one if there is any.
    std::optional<std::int64_t> element_under(const Spot& spot) const;

private:
    // How the elements make a picture: tiles of `channels` planes, `across` of them side by side.
    struct Mosaic {
        std::int64_t channels = 1;
        std::int64_t tile_width = 1;
        std::int64_t tile_height = 1;
        std::int64_t across = 1;
        std::int64_t down = 1;

        std::int64_t plane() const { return tile_width * tile_height; }
        std::int64_t width() const { return tile_width * across; }
        std::int64_t height() const { return tile_height * down; }
    };
    struct Range;
    class Raster;

    void arrange();
    void find_faults(const Violation& violation, double tolerance);
    long double value(std::size_t layer, std::int64_t element) const;
    std::string spell(std::size_t layer, std::int64_t element, int digits) const;
    Range range_of(std::size_t first_layer, std::size_t last_layer) const;
    void shade(Raster& raster, std::size_t layer, const Range& range) const;
    void mark_faults(Raster& raster, const Range& differences) const;

    TensorBlock block_;
    ArrayType type_;
    std::vector<std::string> layers_;
    std::string fault_;
    std::vector<bool> bad_;
    std::int64_t bad_count_ = 0;
    std::optional<std::int64_t> culprit_;
    std::int64_t columns_ = 1;
    bool is_wrapped_ = false;
    Mosaic mosaic_;
};

}  // namespace feedscope
