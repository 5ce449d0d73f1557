#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "feedscope/base/clock.h"
#include "feedscope/resample/resample.h"
#include "feedscope/source/sample_layout.h"

namespace feedscope {

// One thread's reusable memory for reading samples. The vectors only ever grow.
struct SampleBuffer {
    std::vector<std::byte> bytes;  // starts with the sample, as its SampleLayout says
    Extent extent;
    Nanoseconds decode_time = 0;  // the part of read() that was computing, not fetching

    std::vector<std::byte> encoded;  // for the reader's own use
    std::vector<std::byte> decoded;  // likewise
    ResampleScratch resample;        // likewise

    std::byte* reserve(std::int64_t size) {
        if (std::ssize(bytes) < size) bytes.resize(size);
        return bytes.data();
    }
};

// A source of samples, each a pure function of its index. Any thread may call it without locking.
class SampleReader {
public:
    virtual ~SampleReader() = default;

    virtual std::int64_t size() const noexcept = 0;
    virtual const SampleLayout& layout() const noexcept = 0;

    // One more than the largest label; 0 without a "label" field.
    virtual std::int64_t class_count() const noexcept { return 0; }

    // Where a user finds the sample: a picture's path, or "file[row]".
    virtual std::string origin(std::int64_t index) const = 0;

    // The extent that read() will give, without decoding. Throws DataError.
    virtual Extent extent(std::int64_t /*index*/) const { return {}; }

    // Sets the buffer's bytes, extent and decode_time. Throws DataError.
    virtual void read(std::int64_t index, SampleBuffer& buffer) const = 0;
};

}  // namespace feedscope
