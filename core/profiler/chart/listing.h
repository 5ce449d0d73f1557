#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "feedscope/chart/chart.h"

// A table as data. Like a Chart, it leaves nothing to compute or word.
namespace feedscope {

// An origin without the folder that all of its source's have in common.
std::string short_origin(const std::string& origin, const std::string& source_path);

// A part of a bar, from 0 to 1 along it.
struct Stretch {
    double from = 0;
    double to = 0;
    Ink ink = Ink::Text;
    std::string label;  // written inside, if it fits

    bool operator==(const Stretch&) const = default;
};

// End to end and filling the bar, each as long as its `to` was.
std::vector<Stretch> stacked(std::vector<Stretch> amounts);

struct Cell {
    std::string text;
    Ink ink = Ink::Text;
    std::optional<Ink> key;    // a legend's key, before the text
    std::vector<Stretch> bar;  // in place of text
    std::string note;          // a quiet second line

    bool operator==(const Cell&) const = default;
};

struct ListingRow {
    std::vector<Cell> cells;
    std::optional<Link> link;
    // Its thumbnail leads the first cell, and its origin is that cell's note.
    std::optional<std::int64_t> sample;
    bool strong = false;
    bool is_current = false;  // marked, as if it led to the selection

    bool operator==(const ListingRow&) const = default;
};

struct ListingColumn {
    std::string title;  // without any, there is no header
    int width = 0;      // in pixels; those with 0 share what is left
    bool is_number = false;

    bool operator==(const ListingColumn&) const = default;
};

struct Listing {
    Heading heading;
    std::string why_empty;  // shown if there are no rows
    std::vector<ListingColumn> columns;
    std::vector<ListingRow> rows;

    bool operator==(const Listing&) const = default;
};

// With its cells. Nothing happens if there is no such column.
void drop_column(Listing& listing, std::string_view title);
// For a listing that must share its row. Other columns keep their widths.
void set_widths(Listing& listing, std::initializer_list<std::pair<std::string_view, int>> widths);

}  // namespace feedscope
