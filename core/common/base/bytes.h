#pragma once
#include <algorithm>
#include <cstddef>
#include <span>

namespace feedscope {

// Returns the end of the copy. GCC 12's std::ranges::copy moves const bytes one at a time.
inline std::byte* copy_bytes(std::span<const std::byte> bytes, std::byte* out) noexcept {
    return std::copy_n(bytes.data(), bytes.size(), out);
}

}  // namespace feedscope
