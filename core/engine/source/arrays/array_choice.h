#pragma once
#include "feedscope/source/arrays/stored_array.h"
#include "feedscope/source/reading.h"

// Which of a file's or a folder's arrays are delivered, and as what.
namespace feedscope {

// `source.arrays` and the label, or else the training split's if they are named for splits, or else all.
std::vector<std::string> choose_arrays(Reading& reading, const std::vector<std::string>& names);

// Names the label, and puts the arrays in the order of their fields.
void arrange_as_fields(Reading& reading, std::vector<StoredArray>& arrays);

}  // namespace feedscope
