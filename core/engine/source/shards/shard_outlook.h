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

struct DownloadPlan {
    std::int64_t passing_bytes = 0;   // for PassingCopies; 0 if all shards may stay
    double all_over_first_group = 0;  // by their bytes; 0 unless all have told theirs
};

// Asks for all their sizes, but waits only briefly. Throws DataError for one that is missing, unless it
// `may_be_missing`. Sets part of the store's disk budget aside for those that are still to be downloaded. The
// first has been seen.
DownloadPlan plan_downloads(RemoteStore& store, const std::vector<std::string>& shards, bool may_be_missing);

}  // namespace feedscope
