#pragma once
#include <deque>
#include <mutex>

#include "feedscope/store/open_file.h"

namespace feedscope {

// Where the disk has no room for all remote shards: the downloads of the few that the first epoch is at, so
// that their samples are not fetched again. Any thread may call it.
class PassingCopies {
public:
    // Before it is shared.
    void set_room(std::int64_t bytes) noexcept { room_ = bytes; }

    // To make room it drops those that the reading has left behind. If that is not enough, it drops this one.
    void add(std::size_t shard, std::shared_ptr<const OpenFile> copy);
    // Null if it has none.
    std::shared_ptr<const OpenFile> find(std::size_t shard) const;
    // A sample of that shard is being decoded.
    void note_use(std::size_t shard);

private:
    struct Copy {
        std::size_t shard = 0;
        std::shared_ptr<const OpenFile> file;
        bool is_used = false;
    };

    std::int64_t room_ = 0;
    mutable std::mutex mutex_;
    std::deque<Copy> copies_;  // in the order of their coming
    std::int64_t bytes_ = 0;
};

}  // namespace feedscope
