#pragma once
#include <map>

#include "feedscope/chart/listing.h"
#include "feedscope/pages/data/data_check.h"

namespace feedscope {

// A part of the data that the grid can be narrowed to.
struct DataFilter {
    enum class Kind { All, Unreadable, NonFinite, Duplicates, Class };

    std::string title;
    Kind kind = Kind::All;
    std::int64_t label = 0;
};

// Every number and sentence of the Data page.
struct DataPanels {
    std::string verdict;
    std::string detail;
    Listing findings;
    Listing classes;
    Listing sizes;
    Listing levels;
    std::vector<DataFilter> filters;
    std::map<std::int64_t, std::string_view> flags;  // what is wrong with a sample, in a word or two
};

DataPanels data_panels(const DataCheck& check, const std::string& source_path);

// For any filter but All. Duplicates come group by group.
std::vector<std::int64_t> samples_in(const DataCheck& check, const DataFilter& filter);

}  // namespace feedscope
