#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "feedscope/source/sample_reader.h"

// From a file's bytes, whatever its name, to upright RGB planes. A picture whose shorter side exceeds
// `short_side` is shrunk to it, unless that is 0. Both functions throw DataError, naming `origin`.
namespace feedscope {

// `file` may be only the start of one; too little of it is an error, never a different answer.
Extent picture_extent(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side);

// Sets the buffer's extent and the start of its bytes. `file` may lie in its `encoded`.
void decode_picture(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side,
                    SampleBuffer& buffer);

}  // namespace feedscope
