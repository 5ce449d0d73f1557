#pragma once
#include "feedscope/source/shards/shard_index.h"

namespace feedscope {

// A member of a sample, under the name of the field that it gives.
struct NamedMember {
    std::string field;
    MemberKind kind;
    const ShardIndex::Member* member;
};

// Its pictures and arrays, or those of them whose extensions are `wanted`: "image" first, and the rest in
// byte order. The picture with a plain extension is "image", or the JPEG if there are several, and "mask.png"
// is "mask". Any other field has its member's extension, in lower case, as its name.
std::vector<NamedMember> named_members(const ShardIndex& index, std::int64_t sample,
                                       std::span<const std::string> wanted);

// The fields of a source are the set that most of its samples have.
struct UsualFields {
    std::vector<std::int64_t> examples;  // the first few samples with that set; none if no sample has a field
    std::vector<std::string> unread;     // the extensions of other members, in byte order
};

UsualFields usual_fields(const ShardIndex& index, std::span<const std::string> wanted);

}  // namespace feedscope
