#include "feedscope/source/shards/shard_outlook.h"

#include <algorithm>
#include <set>

#include "feedscope/pick/shardwise_sampler.h"
#include "feedscope/residency/keep_rule.h"
#include "feedscope/source/shards/kept_index.h"
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace {

// False if some answers are still to come.
bool look_up_briefly(RemoteStore& store, const std::vector<std::string>& shards) {
    constexpr Nanoseconds kBrief = 2'000'000'000;
    try {
        const GiveUp give_up([deadline = now() + kBrief] { return now() > deadline; });
        store.look_up(shards);
        return true;
    } catch (const GaveUp&) {
        GiveUp::check(shards.back());
        return false;
    }
}

}  // namespace

bool has_classes_in_runs(std::span<const std::int64_t> classes) {
    constexpr std::size_t kFewestSamples = 16;
    constexpr std::size_t kShortestMeanRun = 4;
    std::set<std::int64_t> seen;
    for (std::size_t sample = 0; sample < classes.size(); ++sample) {
        const bool starts_run = sample == 0 || classes[sample] != classes[sample - 1];
        if (starts_run && !seen.insert(classes[sample]).second) return false;
    }
    return classes.size() >= std::max(kFewestSamples, kShortestMeanRun * seen.size());
}

bool have_classes_apart(std::span<const std::int64_t> first, std::span<const std::int64_t> second) {
    const std::set own(first.begin(), first.end());
    return std::ranges::count_if(std::set(second.begin(), second.end()),
                                 [&](std::int64_t each) { return own.contains(each); }) <= 1;
}

DownloadPlan plan_downloads(RemoteStore& store, const std::vector<std::string>& shards, bool may_be_missing) {
    const bool have_answered = look_up_briefly(store, shards);
    std::int64_t to_come = 0;
    std::int64_t largest = 0;
    double all = 0;
    double first_group = 0;
    for (std::int64_t number = 0; const std::string& shard : shards) {
        const bool is_in_first_group = number++ < ShardwiseSampler::kShardsAtATime;
        if (!store.known_facts(shard) && (may_be_missing || !have_answered)) {
            to_come += largest;
            continue;
        }
        const OpenFile file(shard);
        largest = std::max(largest, file.size());
        all += static_cast<double>(file.size());
        if (is_in_first_group) first_group = all;
        if (!has_kept_index(file) && !store.copy_of(shard, {0, file.size()})) to_come += file.size();
    }
    // Those being read, those being read ahead, and those that are on their way.
    const std::int64_t window = 3 * ShardwiseSampler::kShardsAtATime * largest + 2 * kReadAheadBytes;
    const std::int64_t passing = to_come > store.disk_room() ? std::min(window, store.disk_room()) : 0;
    store.set_disk_aside(to_come > store.disk_room() ? 0 : to_come, passing);
    // The latest download needs room before an earlier one gives way.
    return {std::max<std::int64_t>(passing - largest, 0),
            have_answered && first_group > 0 ? all / first_group : 0};
}

}  // namespace feedscope
