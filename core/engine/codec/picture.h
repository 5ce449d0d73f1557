#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace feedscope {

// Something to look at: grey or RGB, with interleaved channels.
struct Picture {
    int channels = 0;
    int height = 0;
    int width = 0;
    std::vector<std::uint8_t> pixels;
};

// The bytes of a file.
std::string encode_png(const Picture& picture);
std::string encode_jpeg(const Picture& picture);

}  // namespace feedscope
