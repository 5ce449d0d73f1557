#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "feedscope/source/files/data_files.h"
#include "feedscope/source/sample_reader.h"

// From a file's bytes, whatever its name, to upright RGB planes. A picture whose shorter side exceeds
// `short_side` is shrunk to it, unless that is 0. All functions throw DataError, naming `origin`.
namespace feedscope {

// `file` may be only the start of one; too little of it is an error, never a different answer.
Extent picture_extent(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side);

// Of the picture in that range, reading as little of it as says so.
Extent picture_extent(const OpenFile& file, ByteRange range, const std::string& origin,
                      std::int32_t short_side);

// Sets the buffer's extent, and the bytes of `field`, from `offset` on. `file` may lie in its `encoded`.
// Returns the upright extent before any shrinking.
Extent decode_picture(std::span<const std::byte> file, const std::string& origin, std::int32_t short_side,
                      SampleBuffer& buffer, std::size_t field = 0, std::int64_t offset = 0);

// The same as uint16. A picture of 8 bits is scaled up.
Extent decode_deep_picture(std::span<const std::byte> file, const std::string& origin,
                           std::int32_t short_side, SampleBuffer& buffer, std::int64_t offset = 0);

// Writes a plane of class numbers of the buffer's extent to `mask`, shrinking by nearest neighbour.
// `unshrunk` is what decode_picture() returned for its picture, and the mask must have that size.
// If it is binary, 255 becomes 1.
void decode_mask(std::span<const std::byte> file, const std::string& origin, Extent unshrunk, bool is_binary,
                 SampleBuffer& buffer, std::byte* mask);

}  // namespace feedscope
