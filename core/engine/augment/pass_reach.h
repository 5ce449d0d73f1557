#pragma once
#include "feedscope/augment/canvas.h"
#include "feedscope/augment/pass.h"

namespace feedscope {

// The part of its input on which a pass's result depends; all of it unless the pass crops. It may be empty.
Window reach_of(const Pass& pass);

// Copies that part of `input` to `to`, and makes the pass one that gives the same result from the copy.
// Returns the bytes written, which are narrowed_bytes() and at least those of one pixel.
std::int64_t narrow(Pass& pass, const std::byte* input, std::byte* to);
std::int64_t narrowed_bytes(const Pass& pass);

}  // namespace feedscope
