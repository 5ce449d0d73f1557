#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "feedscope/codec/picture.h"

namespace feedscope::test {

// Smooth RGB waves, which survive JPEG; no two seeds give the same, and none is symmetric.
Picture wavy_picture(int height, int width, std::uint64_t seed = 0);

// Writes a PNG if the name ends in ".png", else a JPEG, and makes the folders above it.
void write_picture(const std::filesystem::path& file, const Picture& picture);

// A JPEG file with an EXIF orientation, from 1 to 8, added.
std::string with_orientation(const std::string& jpeg, int orientation);

struct JpegStyle {
    int across = 1;  // brightness samples for each of colour
    int down = 1;
    bool is_progressive = false;
    int restart_interval = 0;
};

// A JPEG file of random pixels, with 1, 3 or 4 channels.
std::string noise_jpeg(int height, int width, int channels, JpegStyle style);

// A JPEG file of one colour. `inks` are as Adobe stores them, 255 being none.
std::string cmyk_jpeg(int height, int width, const std::vector<std::uint8_t>& inks, bool as_ycck);

// A PNG file of one row, given as the file stores it, with `chunks` before the pixels.
std::string png_row(int width, int bit_depth, int colour_type, const std::string& row,
                    const std::string& chunks = "");
std::string png_chunk(const std::string& type, const std::string& data);

// An IDX file of unsigned bytes; gzipped if its name ends in ".gz".
void write_idx(const std::filesystem::path& file, const std::vector<std::uint32_t>& dims,
               const std::string& bytes);

}  // namespace feedscope::test
