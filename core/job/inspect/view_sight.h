#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/augment/chain.h"
#include "feedscope/chart/chart.h"
#include "feedscope/codec/picture.h"

// Any array as something to look at.
namespace feedscope {

// How an array's elements lie on a screen. The planes of one that is no picture lie one under another.
struct ArrayGrid {
    explicit ArrayGrid(const Shape& shape);

    std::int64_t channels = 1;  // 3 for a colour picture
    std::int64_t planes = 1;
    std::int64_t height = 1;  // of one plane
    std::int64_t width = 1;

    std::int64_t rows() const { return planes * height; }
    std::int64_t cells() const { return rows() * width; }
};

struct FiniteRange {
    double least = 0;
    double greatest = 0;
};

// Of the elements from `first` up to `end`. Adds those that are not finite to `non_finite`.
std::optional<FiniteRange> range_of(Dtype dtype, const std::byte* array, std::int64_t first, std::int64_t end,
                                    std::int64_t& non_finite);

struct Sight {
    enum class Form { Picture, HeatMap, Plot, Text };

    Form form = Form::Text;
    ArrayType type;
    Picture picture;                   // for a Picture or a HeatMap; NaN and Inf are pure red
    Picture masked;                    // if it is not empty, it is shown in place of `picture`
    Chart plot;                        // for a Plot; NaN and Inf are its marks
    std::string text;                  // for Text
    std::optional<FiniteRange> range;  // not sought in a picture of uint8
    std::int64_t non_finite = 0;
};

// A picture has at most `longest_side` pixels a side, unless that is 0; a plot about as many columns.
Sight sight_of(const ArrayType& type, const std::byte* array, const Chain& chain_that_made_it,
               int longest_side);

// The colour that a class has on pictures.
Ink tint_of(std::int64_t label);
// As 0xRRGGBB, for one pixel of a mask. Class 0 stays clear, and 255 is hatched.
std::optional<std::uint32_t> mask_colour(std::int64_t label, std::int64_t x, std::int64_t y);

// Tints a picture by the classes of an H×W mask of the same size.
Sight with_mask(Sight sight, const ArrayType& type, const std::byte* mask);

// From 0 to `count` elements or pixels.
ChartAxis index_axis(std::int64_t count, int intervals);

// "120", "-0.921", "NaN"
std::string format_element(Dtype dtype, const std::byte* array, std::int64_t index);

// Figures by channel.
struct ChannelTable {
    struct Row {
        std::string title;
        std::vector<std::string> cells;  // one for each channel, or a single remark
    };

    std::vector<std::string> channels;
    std::vector<Row> rows;
};

std::vector<std::string> channel_names(const ArrayGrid& grid);

struct ViewHistogram {
    static constexpr int kBins = 64;

    std::string caption;
    ChartAxis values;
    std::vector<std::vector<double>> shares;  // by channel and bin, from 0 to 1
    ChannelTable figures;                     // mean, std and the shares at either end

    std::string hover(int bin) const;
};

ViewHistogram histogram_of(const Sight& sight, const std::byte* array);

}  // namespace feedscope
