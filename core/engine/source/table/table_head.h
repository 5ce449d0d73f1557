#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

enum class Holds { Nothing, Numbers, Pictures, Text };

Holds holds_of(std::string_view cell);

// What the first thousand rows of a file with separators say of the whole.
struct TableHead {
    // The settings' `label` helps to tell the header from a title. Throws DataError.
    static TableHead of(const SourceSettings& settings);

    char separator = ',';
    std::int64_t header_line = 0;    // 0 without a header
    bool has_title = false;          // above the header
    bool is_doubtful = false;        // whether that row is a header
    bool ends_in_words = false;      // the second column takes the rest of the line, spaces and all
    std::vector<std::string> names;  // one for each column, which may be empty
};

}  // namespace feedscope
