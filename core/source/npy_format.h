#pragma once
#include "feedscope/block/shape.h"
#include "feedscope/source/data_files.h"

namespace feedscope {

// What a .npy file's header says of the elements that follow it.
struct NpyFormat {
    ArrayType type;
    bool big_endian = false;
    bool fortran_order = false;
    std::int64_t header_bytes = 0;
};

bool starts_as_npy(const OpenFile& file);

// Reads versions 1 to 3. Throws DataError for a damaged header, and for a dtype that Feedscope lacks.
NpyFormat read_npy_format(const OpenFile& file);

}  // namespace feedscope
