#pragma once
#include "feedscope/source/files/downloads.h"
#include "feedscope/source/shards/kept_index.h"

namespace feedscope {

// Gives some shards in turn, to be indexed. Remote ones whose index has not been kept are downloaded ahead,
// and their copies stay while the store's budget has room.
class ShardSupply {
public:
    struct Shard {
        // A local file to pass over; null if the index was kept.
        std::shared_ptr<const OpenFile> whole;
        std::vector<KeptMember> kept;
        // Of a remote one: where its members are read from now on.
        std::shared_ptr<const OpenFile> lasting;
    };

    // `scratch` gets the copies that stay, and whatever is unpacked. It must outlive this.
    ShardSupply(std::vector<std::string> shards, std::optional<ScratchFile>& scratch);

    // Throws DataError, after which the one after it is next.
    Shard next();
    // The download of the latest shard, if it does not stay.
    std::shared_ptr<const OpenFile> take_passing() { return std::move(passing_); }

    std::optional<ScratchFile>& scratch() noexcept { return scratch_; }
    // Makes it if need be, under that name.
    ScratchFile& scratch(const std::string& name) { return scratch_ ? *scratch_ : scratch_.emplace(name); }

private:
    Shard copied(const std::shared_ptr<const OpenFile>& remote, Downloads& downloads);

    std::vector<std::string> shards_;
    std::optional<ScratchFile>& scratch_;
    std::vector<bool> is_downloaded_;
    Downloads downloads_{{}};
    std::size_t given_ = 0;
    std::shared_ptr<const OpenFile> passing_;
};

}  // namespace feedscope
