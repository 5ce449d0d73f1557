#pragma once
#include <cstdint>
#include <span>
#include <string>

#include "feedscope/block/dtype.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope {

// How the tokens lie in a file.
struct TokenFile {
    // A .npy or llm.c header overrules `dtype`. Throws DataError unless the file holds whole tokens, and
    // ConfigError.
    static TokenFile of(const OpenFile& file, const std::string& dtype);

    Dtype dtype = Dtype::UInt16;
    std::int64_t header_bytes = 0;
    std::int64_t tokens = 0;

    // False if the file no longer has them.
    bool read(const OpenFile& file, std::int64_t first, std::span<std::int64_t> out,
              std::vector<std::byte>& scratch) const;

    // What the first tokens of a file without a header suggest, where `dtype` seems too narrow or too wide.
    Dtype likely_dtype(const OpenFile& file) const;
};

}  // namespace feedscope
