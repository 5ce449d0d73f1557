#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "feedscope/base/error.h"

namespace feedscope {

struct CsvRow {
    std::int64_t line = 0;           // where it starts, from 1
    std::vector<std::string> cells;  // in UTF-8, without quotes or space around them

    // Leaves out the empty cells at the end.
    std::size_t used_width() const;
};

// Quotes that make no sense with this separator. Another may suit the file.
class CsvQuoteError : public DataError {
public:
    using DataError::DataError;
};

// Visits the rows that are not empty, until `visit` returns false. A space as the separator stands for any
// run of spaces and tabs. A first line such as "sep=;", which spreadsheets write, changes `separator`. Throws
// DataError with the line and column.
void for_each_row(const std::string& file, char& separator, const std::function<bool(CsvRow&)>& visit);

}  // namespace feedscope
