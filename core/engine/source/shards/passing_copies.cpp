#include "feedscope/source/shards/passing_copies.h"

#include <algorithm>

#include "feedscope/pick/shardwise_sampler.h"

namespace feedscope {

void PassingCopies::add(std::size_t shard, std::shared_ptr<const OpenFile> copy) {
    constexpr std::int64_t kGroup = ShardwiseSampler::kShardsAtATime;
    if (room_ == 0) return;
    const std::lock_guard lock(mutex_);
    const auto is_first_left_behind = [&] {
        return std::ssize(copies_) > kGroup && std::any_of(copies_.begin() + kGroup, copies_.end(),
                                                           [](const Copy& each) { return each.is_used; });
    };
    while (bytes_ + copy->size() > room_ && is_first_left_behind()) {
        if (copies_.front().file) bytes_ -= copies_.front().file->size();
        copies_.pop_front();
    }
    // One without room keeps its place, so that its use shows how far the reading is.
    if (bytes_ + copy->size() > room_) copy.reset();
    if (copy) bytes_ += copy->size();
    copies_.push_back({shard, std::move(copy)});
}

std::shared_ptr<const OpenFile> PassingCopies::find(std::size_t shard) const {
    if (room_ == 0) return nullptr;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(copies_, shard, &Copy::shard);
    return found != copies_.end() ? found->file : nullptr;
}

void PassingCopies::note_use(std::size_t shard) {
    if (room_ == 0) return;
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(copies_, shard, &Copy::shard); found != copies_.end())
        found->is_used = true;
}

}  // namespace feedscope
