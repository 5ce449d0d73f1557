#include "feedscope/source/sample_reader.h"

#include <algorithm>

namespace feedscope {

std::string SourceChoice::to_string() const {
    if (key.empty()) return reason;
    return "source." + key + " = " + value + (reason.empty() ? "" : " (" + reason + ")");
}

void SampleReader::read_many(std::span<const std::int64_t> indices, std::byte* samples,
                             SampleBuffer& scratch) const {
    const std::int64_t bytes = layout().bytes_at({});
    for (const std::int64_t index : indices) {
        read(index, scratch);
        samples = std::copy_n(scratch.bytes.data(), bytes, samples);
    }
}

}  // namespace feedscope
