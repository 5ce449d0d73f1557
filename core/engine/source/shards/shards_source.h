#pragma once
#include "feedscope/source/reading.h"
#include "feedscope/source/shards/shard_supply.h"

namespace feedscope {

// Nothing of a remote shard can be read.
class LostShard : public DataError {
public:
    using DataError::DataError;
};

// Indexes them all, as `supply` gives them. The result is DamagedFiles too.
std::shared_ptr<SampleReader> open_indexed_shards(Reading& reading, const std::vector<std::string>& shards,
                                                  ShardSupply& supply);

// Indexes each when its samples are first wanted. That takes remote shards whose sizes a list beside them
// gives, and labels that one shard can number; otherwise the result is null.
std::shared_ptr<SampleReader> open_streamed_shards(Reading& reading, const std::vector<std::string>& shards);

}  // namespace feedscope
