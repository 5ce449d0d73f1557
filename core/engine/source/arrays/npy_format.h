#pragma once
#include "feedscope/source/arrays/array_format.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope {

bool starts_as_npy(const OpenFile& file);

// Of the .npy file, of version 1 to 3, that is this range of `file`. Throws DataError, naming `origin`, for
// a damaged header, a dtype that Feedscope lacks, and a length other than the header says.
ArrayFormat read_npy_format(const OpenFile& file, ByteRange range, const std::string& origin);
ArrayFormat read_npy_format(std::span<const std::byte> file, const std::string& origin);

}  // namespace feedscope
