#pragma once
#include <cstddef>
#include <cstdint>

namespace feedscope {

// Copied to the GPU as it is. The two runs may have any alignment, and do not overlap.
struct CopyRow {
    const std::byte* from;
    std::byte* to;
    std::int64_t bytes;
};

}  // namespace feedscope
