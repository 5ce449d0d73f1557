#pragma once
#include <memory>
#include <optional>
#include <unordered_map>

#include "feedscope/source/files/damaged_files.h"
#include "feedscope/source/reading.h"
#include "feedscope/source/shards/archive_reader.h"
#include "feedscope/source/shards/shard_supply.h"

namespace feedscope {

// What a member of a shard holds, by its extension: all of its base name after the first dot.
enum class MemberKind : std::uint8_t { Picture, Mask, Array, Label, Json, Other };

// Where the members of every sample in some WebDataset shards lie, from one pass over them. What cannot be
// read where it lies is unpacked to one scratch file, and no local shard is kept open. Any thread may call it
// without locking.
class ShardIndex {
public:
    struct Extension {
        std::string text;  // as it is spelled
        MemberKind kind;
    };

    struct Member {
        ByteRange range;
        std::uint32_t extension = 0;
        bool is_unpacked = false;
        bool is_lost = false;  // a link to something outside the shard
    };

    // Throws DataError for a damaged shard. With OnError::Skip it is listed in damage(), and the samples
    // before the damage are kept, unless a checksum failed.
    ShardIndex(const std::vector<std::string>& shards, Reading& reading, ShardSupply& supply);

    std::int64_t size() const noexcept { return std::ssize(samples_); }
    std::span<const Member> members_of(std::int64_t sample) const;
    const Extension& extension_of(const Member& member) const { return extensions_[member.extension]; }
    std::string_view key_of(std::int64_t sample) const;
    std::string name_of(std::int64_t sample, const Member& member) const;
    const std::string& shard_of(std::int64_t sample) const { return shard(sample).path; }
    const std::string& shard_version_of(std::int64_t sample) const { return shard(sample).version; }

    const std::vector<DamagedFile>& damage() const noexcept { return damage_; }

    // The file that the member's range is of. `shard` keeps it open for the sample's other members.
    // Throws DataError if the shard has gone or changed.
    const std::shared_ptr<const OpenFile>& file_of(std::int64_t sample, const Member& member,
                                                   std::shared_ptr<const OpenFile>& shard) const;
    bool is_remote() const noexcept { return is_remote_; }
    // Tells it from a namesake in its shard, in every run.
    std::int64_t place_of(std::int64_t sample) const;

private:
    class ShardPass;

    struct Shard {
        std::string path;
        std::string version;
        std::int64_t modified = 0;
        std::shared_ptr<const OpenFile> lasting;  // of a remote one
        std::int64_t first_sample = 0;
    };

    // Its members and its key start where those of the sample before it end.
    struct Sample {
        std::int64_t members_end = 0;
        std::int64_t key_end = 0;
        std::uint32_t shard = 0;
    };

    const Shard& shard(std::int64_t sample) const { return shards_[samples_[sample].shard]; }
    std::uint32_t extension_number(const std::string& text);

    std::vector<Shard> shards_;
    std::vector<Sample> samples_;
    std::vector<Member> members_;
    std::string keys_;
    std::vector<Extension> extensions_;
    std::unordered_map<std::string, std::uint32_t> extension_numbers_;
    std::shared_ptr<const OpenFile> scratch_;
    bool is_remote_ = false;
    std::vector<DamagedFile> damage_;
};

}  // namespace feedscope
