#pragma once
#include "feedscope/source/files/damaged_files.h"
#include "feedscope/source/reading.h"
#include "feedscope/source/shards/shard_supply.h"

namespace feedscope {

// A remote shard gives no sample.
class LostShard : public DataError {
public:
    using DataError::DataError;
};

class IndexedShards : public SampleReader, public DamagedFiles {
public:
    // Each sample's; empty unless the labels are classes.
    virtual std::span<const std::int64_t> classes() const noexcept = 0;
};

// Indexes them all, as `supply` gives them.
std::shared_ptr<IndexedShards> open_indexed_shards(Reading& reading, const std::vector<std::string>& shards,
                                                   ShardSupply& supply);

// Indexes each when its samples are first wanted. That takes remote shards of which the first can
// speak for all; otherwise the result is null.
std::shared_ptr<SampleReader> open_streamed_shards(Reading& reading, const std::vector<std::string>& shards);

}  // namespace feedscope
