#pragma once
#include <memory>
#include <string>
#include <vector>

#include "feedscope/dataset/array_data.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// Lets the loader read a user's data as it does a built-in source. Sample 0 sets the layout, and `names` may
// be empty for "0", "1" and so on. Throws ConfigError for an empty dataset or the wrong number of names.
std::shared_ptr<const SampleReader> reader_of(std::shared_ptr<const ArrayData> data,
                                              const std::vector<std::string>& names);

}  // namespace feedscope
