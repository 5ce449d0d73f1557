#pragma once
#include <cstddef>

#include "feedscope/augment/chain.h"
#include "feedscope/block/shape.h"
#include "feedscope/codec/picture.h"

namespace feedscope {

// A delivered row as something to look at, shrunk to `longest_side` unless that is 0; never enlarged.
// A picture (H×W, or C×H×W with 1 or 3 channels) that was stored as uint8 has the chain's normalisation
// undone, unless it has an expression. Anything else is stretched from its least to its greatest finite
// value, and a vector is wrapped to a near-square. NaN and Inf are pure red at any size.
Picture preview(const ArrayType& type, const std::byte* row, const Chain& chain_that_made_it,
                int longest_side);

}  // namespace feedscope
