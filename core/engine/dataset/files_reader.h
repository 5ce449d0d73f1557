#pragma once
#include <memory>
#include <string>
#include <vector>

#include "feedscope/source/sample_reader.h"

namespace feedscope {

// For a dataset of picture files and int64 labels that Pillow's convert("RGB") decodes, such as an
// ImageFolder. It decodes the JPEG, PNG and WebP files of 8 bits itself, and does not turn them by EXIF. Any
// other, and any that it finds fault with, is left to `dataset`, whose pixels or exception are then the
// result. Throws ConfigError unless that gives an RGB picture and a label.
std::shared_ptr<const SampleReader> files_reader_of(std::vector<std::string> files,
                                                    std::vector<std::int64_t> labels,
                                                    std::shared_ptr<const SampleReader> dataset);

}  // namespace feedscope
