#pragma once
#include <span>
#include <string>
#include <vector>

#include "feedscope/store/remote_store.h"

// What can be told of remote shards before they have come.
namespace feedscope {

// Whether each class's samples lie together in the first shard, with enough of them for that to mean
// something.
bool has_classes_in_runs(std::span<const std::int64_t> classes);
// Whether at most one class, which may straddle their border, is in both.
bool have_classes_apart(std::span<const std::int64_t> first, std::span<const std::int64_t> second);

// Asks for all their sizes, but waits only briefly. Throws DataError for one that is missing, unless it
// `may_be_missing`. Sets part of the store's disk budget aside for those that are still to be downloaded:
// room for all, or else for PassingCopies, which is the result. The first has been seen.
std::int64_t plan_downloads(RemoteStore& store, const std::vector<std::string>& shards, bool may_be_missing);

}  // namespace feedscope
