#pragma once
#include <memory>
#include <string>
#include <vector>

#include "feedscope/dataset/array_data.h"

namespace feedscope {

// For a dataset whose field "image" is a uint8 picture, C×H×W, at a size of its own in each sample, which
// the built-in transforms then bring to one. A uint8 "mask", H×W, has the same size. Throws ConfigError or
// LayoutError.
std::shared_ptr<const SampleReader> picture_reader_of(std::shared_ptr<const ArrayData> data,
                                                      const std::vector<std::string>& names);

// So that none that was made to learn its size is delivered in a later epoch. Any other reader is left alone.
void forget_held_pictures(const SampleReader& reader);

}  // namespace feedscope
