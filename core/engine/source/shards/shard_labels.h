#pragma once
#include "feedscope/source/labels.h"
#include "feedscope/source/shards/shard_index.h"

namespace feedscope {

struct ShardLabels {
    std::optional<Labels> labels;                          // by the sample's place in `samples`
    std::unordered_map<std::int64_t, std::string> faults;  // likewise
    std::string extension;                                 // of the members that had them
};

// From the samples' .cls members, or else a key of their .json members, or else the folders that they lie in.
// `samples` are numbers in the index.
ShardLabels read_shard_labels(Reading& reading, const ShardIndex& index,
                              std::span<const std::int64_t> samples);

}  // namespace feedscope
