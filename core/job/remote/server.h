#pragma once

namespace feedscope {

// `feedscope serve`: answers one other Feedscope on standard input and output, until that goes or falls
// silent.
void serve();

}  // namespace feedscope
