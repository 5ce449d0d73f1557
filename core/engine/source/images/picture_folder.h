#pragma once
#include "feedscope/source/reading.h"

// How a downloaded dataset of pictures is laid out: its splits, its classes, and what lies beside them.
namespace feedscope {

// Moves `source.path` in to the pictures, and finds their masks. If a table has their labels, the source
// becomes that table.
void settle_picture_folder(Reading& reading);

// In byte order; none unless some have pictures. Masks and annotations are no class, but an empty folder is.
std::vector<std::string> class_folders_of(const std::filesystem::path& folder,
                                          const std::filesystem::path& masks);

// Those of the folder that `split` stands for.
std::vector<std::string> classes_of_split(const std::filesystem::path& split);

}  // namespace feedscope
