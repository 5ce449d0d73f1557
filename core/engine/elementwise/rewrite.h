#pragma once
#include "feedscope/elementwise/graph.h"

namespace feedscope::skeleton {

// Our log2, exp and sqrt may differ from LibTorch's in the last bits. This marks those where the rest of the
// expression could make more than 1e-6 of that, so that LibTorch's own are used there. It comes before
// folding.
void mark_sensitive(Graph& graph);

// Joins chains of scalar additions and multiplications, in ways that change no bit of any result: not by
// rounding, overflow or underflow. The vertices that were taken in stay, with no user.
void fold_scalars(Graph& graph);

}  // namespace feedscope::skeleton
