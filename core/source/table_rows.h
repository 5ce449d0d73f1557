#pragma once
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "feedscope/source/table_labels.h"

namespace feedscope {

// A whole table, parsed. It has either features or pictures.
struct TableRows {
    // `label` names the label column; if it is empty, that is the one called "label", if any.
    // Throws DataError or ConfigError for what spoils the whole table.
    static TableRows of(const std::string& file, const std::string& label);

    struct Picture {
        std::string path;  // as written, but with forward slashes
        std::int64_t line = 0;
    };

    std::int64_t size = 0;
    std::int64_t width = 0;
    std::deque<float> features;  // `width` for each row; a deque grows without a second copy
    std::vector<Picture> pictures;
    std::optional<TableLabels> labels;
    std::unordered_map<std::int64_t, std::string>
        faults;  // why a row is unreadable, with its line and column
    std::vector<std::string> warnings;
};

}  // namespace feedscope
