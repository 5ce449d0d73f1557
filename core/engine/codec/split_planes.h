#pragma once
#include <cstdint>

namespace feedscope {

// Spreads `count` interleaved RGB pixels over three planes that lie `plane_size` apart.
void split_planes(const std::uint8_t* pixels, std::int64_t count, std::uint8_t* red, std::int64_t plane_size);

}  // namespace feedscope
