#pragma once
#include "feedscope/source/listed_source.h"

// Which file is each picture's mask. That of ROOT/a/b/c.jpg is the first there is of a/b/c, b/c and c in the
// folder of masks, with any picture's extension. What all pictures or all masks have before or after their
// stems does not count, as in c_leftImg8bit.png and c_gtFine_labelIds.png.
namespace feedscope {

// How many of the pictures, which lie below `root`, have any mask in the folder.
std::int64_t count_masked(const std::string& folder, const std::string& root,
                          std::span<const std::string> pictures);

// Sets the list's masks, from `source.masks`, and the faults of the pictures without one to themselves.
// Refuses where none has a mask, or where each has several kinds.
void add_masks(Reading& reading, const std::string& root, SampleList& list);

// Where masks lie among the pictures, as c_mask.png beside c.png, takes them out of `pictures`, and sets
// `masks` and `mask_suffix`.
void set_aside_masks(Reading& reading, std::vector<std::string>& pictures);

}  // namespace feedscope
