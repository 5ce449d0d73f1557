#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/chart/palette.h"
#include "feedscope/chart/selection.h"

// A chart as data. The window and the report each draw it, and neither computes or words anything.
namespace feedscope {

struct LegendEntry {
    std::string label;
    Ink ink = Ink::Text;  // Violation is drawn as a diamond, the others as squares

    bool operator==(const LegendEntry&) const = default;
};

struct Heading {
    std::string title;
    std::string caption;  // the unit, and how the values were merged
    std::vector<LegendEntry> legend;

    bool operator==(const Heading&) const = default;
};

struct Tick {
    double at = 0;
    std::string label;

    bool operator==(const Tick&) const = default;
};

struct ChartAxis {
    double low = 0;
    double high = 1;
    std::vector<Tick> ticks;

    // 0 at the low end and 1 at the high end.
    double share(double value) const { return (value - low) / (high - low); }
    bool operator==(const ChartAxis&) const = default;
};

// The stretch of the x axis that one value of each series stands for.
struct Column {
    double from = 0;
    double to = 0;
    std::string hover;
    std::optional<Link> link;

    bool operator==(const Column&) const = default;
};

struct Series {
    enum class Style { Bars, Area, Line, Range, Limit };  // a Limit is dashed, and moves in steps

    Style style = Style::Line;
    Ink ink = Ink::Text;
    std::vector<std::optional<double>> values;  // one per column, finite; an empty one leaves a gap
    std::vector<double> lows;                   // where a Range's strokes, or labelled Bars, begin
    std::string end_label;                      // written beside the last value
    std::vector<std::string> labels;            // for Bars: written inside those that have room

    std::optional<double> last() const;
    bool operator==(const Series&) const = default;
};

struct Mark {
    enum class Kind { Epoch, Violation, Now, Percentile, Note, Pause };

    Kind kind = Kind::Epoch;
    double x = 0;
    std::string label;   // written where there is room
    std::string detail;  // follows an epoch's or a percentile's label; otherwise the hover text
    std::optional<Link> link;
    double y = 0;       // of a Note, which has a dot there if it has a link
    double length = 0;  // of a Pause, on an axis of time

    // Whether it is a line across the plot, labelled above it.
    bool divides() const { return kind == Kind::Epoch || kind == Kind::Percentile; }

    bool operator==(const Mark&) const = default;
};

struct Chart {
    Heading heading;
    std::string why_empty;  // if set, there is nothing else to draw
    ChartAxis x;
    ChartAxis y;
    std::vector<Column> columns;  // in order
    std::vector<Series> series;   // back to front
    std::vector<Mark> marks;      // in order within each kind
    std::optional<Tick> limit;    // a dashed level

    // Whether violations are few enough for each to get a line down to the axis.
    bool has_stems() const;
    bool operator==(const Chart&) const = default;
};

struct Point {
    double x = 0;
    double y = 0;  // NaN lifts the pen
};

// The path that draws a series, from left to right and cut off at the top of the axis.
// That of Bars or an Area is unbroken, and begins and ends on the baseline.
std::vector<Point> outline(const Chart& chart, const Series& series);

// The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `value` > 0.
double round_step(double value);

// Covers `low` to `high` with at most about `intervals` round steps, none finer than `finest`.
ChartAxis value_axis(double low, double high, int intervals, double finest = 1e-6);

// From 0 to `extent` exactly, with round ticks on the way.
ChartAxis step_axis(std::int64_t extent, int intervals);
ChartAxis time_axis(double seconds, int intervals);

}  // namespace feedscope
