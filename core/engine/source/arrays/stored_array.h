#pragma once
#include <functional>
#include <memory>

#include "feedscope/source/arrays/array_format.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope {

// An array whose elements, all of them, can be read by position.
struct StoredArray {
    std::string name;
    std::string origin;  // for messages: the file, and the name if that has several
    ArrayFormat format;  // its header_bytes count from the start of the file
    std::shared_ptr<const OpenFile> file;
};

// Is given the names of a file's arrays, and returns those that are wanted.
using ArrayChoice = std::function<std::vector<std::string>(const std::vector<std::string>& names)>;

// The chosen arrays of one file, in its order; the others are not looked into. Each format has a file that
// defines one of these, and a line in arrays_source.cpp. They throw DataError.
std::vector<StoredArray> arrays_in_npy(const std::shared_ptr<const OpenFile>& file,
                                       const ArrayChoice& choose);
std::vector<StoredArray> arrays_in_npz(const std::shared_ptr<const OpenFile>& file,
                                       const ArrayChoice& choose);
std::vector<StoredArray> arrays_in_safetensors(const std::shared_ptr<const OpenFile>& file,
                                               const ArrayChoice& choose);

inline std::string array_origin(const OpenFile& file, const std::string& name) {
    return file.name() + ", array \"" + name + "\"";
}

}  // namespace feedscope
