#pragma once
#include <map>

#include "feedscope/chart/listing.h"
#include "feedscope/pages/data/data_check.h"

namespace feedscope {

// A sample of another split. Among samples, the one at place i of DataPanels::outsiders is numbered -1 - i.
struct Outsider {
    std::size_t split = 0;
    std::int64_t sample = 0;
};

// A part of the data that the grid can be narrowed to: at most one of these three, or else all of it.
struct DataFilter {
    std::string title;
    std::optional<std::vector<std::int64_t>> samples;  // copies lie side by side
    std::optional<std::int64_t> label;
    std::optional<Extent> size;
};

struct FilterListing {
    Listing listing;
    std::vector<DataFilter> filters;  // by row
};

// Every number and sentence of the Data page.
struct DataPanels {
    std::string verdict;
    std::string detail;
    FilterListing findings;
    FilterListing classes;
    FilterListing sizes;
    FilterListing levels;  // without filters
    std::vector<DataFilter> filters;
    std::vector<Outsider> outsiders;
    std::map<std::int64_t, LegendEntry> flags;  // what is wrong with a sample, in a word or two
};

DataPanels data_panels(const DataCheck& check, const std::string& source_path);

// What was found, in a sentence.
std::string verdict_of(const DataCheck& check);
// What it was compared with, and what could not be compared.
std::vector<std::string> remarks_on(const DataCheck& check);

// Empty for all of them.
std::optional<std::vector<std::int64_t>> samples_in(const DataCheck& check, const DataFilter& filter);

}  // namespace feedscope
