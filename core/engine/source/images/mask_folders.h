#pragma once
#include "feedscope/source/reading.h"

// Telling folders of masks from those of pictures, by their names and by a look at a few files.
namespace feedscope {

// Those among these subfolders of `parent` that hold masks of the others' pictures.
std::vector<std::string> mask_folders_among(const std::filesystem::path& parent,
                                            const std::vector<std::string>& folders);

// Sets `source.masks` if one folder has the masks of `source.path`, and refuses if several have. They may lie
// in it, or beside it or one of the `levels` folders above it. `known` are such folders, whatever they are
// called.
void find_masks(Reading& reading, int levels, const std::vector<std::filesystem::path>& known);

// Named so, and with pictures that could be masks.
bool looks_like_masks(const std::filesystem::path& folder);

}  // namespace feedscope
