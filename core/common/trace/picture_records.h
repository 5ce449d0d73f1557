#pragma once
#include <cstdint>
#include <vector>

#include "feedscope/base/clock.h"

// What predicting another tiers.keep or source.short_side needs to know of a run's pictures.
namespace feedscope {

// Of one of the first pictures that were decoded, as its file has it.
struct PictureSize {
    std::int64_t sample = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    std::int64_t file_bytes = 0;
};

// The CPU time that one picture took when its sides were divided by `shrink`. Decoding is timed
// only for powers of two.
struct PictureTiming {
    std::int64_t sample = 0;
    std::int64_t shrink = 1;
    std::int64_t pixels = 0;  // then
    Nanoseconds whole = 0;    // decoding all of it
    Nanoseconds crop = 0;     // decoding what a typical row takes of it
    Nanoseconds row = 0;      // the transforms; 0 if they cannot take so small a picture
};

struct PictureRecords {
    std::vector<PictureSize> sizes;
    std::vector<PictureTiming> timings;  // a picture's come together, the least shrunk first
};

}  // namespace feedscope
