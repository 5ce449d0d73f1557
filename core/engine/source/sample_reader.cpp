#include "feedscope/source/sample_reader.h"

#include <algorithm>

namespace feedscope {

std::string SourceChoice::to_string() const {
    if (key.empty()) return reason;
    return "source." + key + " = " + value + (reason.empty() ? "" : " (" + reason + ")");
}

bool SampleReader::has(std::int64_t index) const {
    const ShardCounts* const counts = shards_to_come();
    return index >= 0 && (counts != nullptr ? counts->shard_with(index) < counts->shards() : index < size());
}

bool SampleReader::is_uncounted() const noexcept {
    const ShardCounts* const counts = shards_to_come();
    return counts != nullptr && !counts->is_complete();
}

std::int64_t SampleReader::likely_size() const {
    return shards_to_come() != nullptr ? shards_to_come()->likely_samples() : size();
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
