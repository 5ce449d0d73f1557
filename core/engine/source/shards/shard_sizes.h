#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace feedscope {

struct ShardSizes {
    std::string list;                   // the file that gives them
    std::vector<std::int64_t> samples;  // of each shard; empty if no list has them all
};

// From what open_clip, timm or wids leaves beside shards: sizes.json, _info.json or shardindex.json.
ShardSizes listed_shard_sizes(std::span<const std::string> shards);

}  // namespace feedscope
