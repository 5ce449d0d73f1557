#pragma once
#include <string>

#include "feedscope/block/shape.h"

// Both throw FileError for a dtype that NumPy lacks.
namespace feedscope {

// What a .npy file holds before its elements. Its length depends on the rank alone, so room can be left for
// it before the number of rows is known.
std::string npy_header(const ArrayType& type);

// One array as a whole .npy file.
std::string npy_bytes(const ArrayType& type, const void* elements);

}  // namespace feedscope
