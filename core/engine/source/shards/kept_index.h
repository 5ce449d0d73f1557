#pragma once
#include <optional>

#include "feedscope/store/open_file.h"

// What a pass over a remote shard found, in the user's cache folder, for as long as the shard stays the same.
// An index that cannot be written or read only costs another pass.
namespace feedscope {

struct KeptMember {
    std::string name;
    std::string link;
    ByteRange range;
    bool is_bare_picture = false;
    std::optional<std::vector<std::uint8_t>> label;  // all of one that may hold a label
};

bool has_kept_index(const OpenFile& shard);
std::optional<std::vector<KeptMember>> load_kept_index(const OpenFile& shard);
void keep_index(const OpenFile& shard, std::span<const KeptMember> members);

}  // namespace feedscope
