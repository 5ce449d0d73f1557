#pragma once
#include <cstdint>
#include <memory>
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

// The rows of a file in UTF-8, or in the encoding of its byte order mark, read a piece at a time.
class CsvReader {
public:
    // A first line such as "sep=;", which spreadsheets write, overrules `separator`.
    CsvReader(const std::string& file, char separator);
    CsvReader(const CsvReader&) = delete;
    CsvReader& operator=(const CsvReader&) = delete;
    ~CsvReader();

    // False at the end. Passes over rows whose cells are all empty. Throws DataError with the line and
    // column.
    bool next(CsvRow& row);

    // Both are as of the last row.
    char separator() const;
    std::int64_t bytes_read() const;

private:
    class Parser;
    std::unique_ptr<Parser> parser_;
};

}  // namespace feedscope
