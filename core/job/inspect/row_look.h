#pragma once
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/chart/chart.h"
#include "feedscope/inspect/view_sight.h"
#include "feedscope/trace/records.h"

// A row of a watched loader, as far as its stored thumbnail and facts show it.
namespace feedscope {

struct TokenRun {
    enum class Kind { Plain, Target, Context, Padding };

    std::string text;
    Kind kind = Kind::Plain;
    std::int64_t tokens = 0;
};

// Places are fractions of the picture's width and height, from 0 to 1.
struct Overlays {
    struct Box {
        double left = 0;
        double top = 0;
        double right = 0;
        double bottom = 0;
        std::string name;
    };
    struct MaskRun {
        std::int64_t label = 0;
        std::int64_t end = 0;  // counted in pixels, row by row
    };

    std::vector<Box> boxes;
    std::vector<std::array<double, 2>> points;
    std::int64_t outside = 0;  // boxes and points that lie wholly off the picture, and are not among those
    Extent mask_size;
    std::vector<MaskRun> mask;

    // The class at a place; 0 where there is none.
    std::int64_t mask_at(double x, double y) const;
};

// Any part may be missing.
struct RowLook {
    std::string title;  // of a stage
    std::string thumbnail;
    std::string dtype;
    std::vector<std::int64_t> shape;
    std::optional<FiniteRange> range;
    std::string label;
    std::string drawn;
    std::string note;
    Overlays overlays;
    std::vector<TokenRun> text;  // a run of padding is folded to its count
    std::vector<FiniteRange> wave;

    // Text and sound take the thumbnail's place, and need a line's width.
    bool is_wide() const { return !text.empty() || !wave.empty(); }

    std::string type() const;          // "3×224×224 float32"
    std::string range_text() const;    // "-2.12 to 2.64"
    std::string token_counts() const;  // "17 in the loss, 7 outside, 40 padding"
    // What is on or in it: its token_counts(), or "3 boxes, 17 keypoints, a mask of classes 1, 15".
    std::string contents() const;
    // Whether the loss mask is known for the whole row, and leaves nothing of it.
    bool has_nothing_to_learn() const;
    // The start of its text.
    std::string excerpt() const;
};

// Never throws for what a damaged session holds, and takes no more than a small multiple of its room.
RowLook look_of(const ViewRecord& view);

// The runs in about so many bytes. The longest lose their middles, so that each run stays in sight.
std::vector<TokenRun> abridged(std::span<const TokenRun> runs, std::size_t bytes);

// The entry for a kind other than Plain.
LegendEntry legend_of(TokenRun::Kind kind);

}  // namespace feedscope
