#include "feedscope/source/shard_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/picture_files.h"

namespace feedscope {
namespace {

MemberKind kind_of(std::string_view extension) {
    const std::string dotted = "." + lower_case(extension);
    if (dotted == ".cls") return MemberKind::Label;
    if (dotted == ".mask.png") return MemberKind::Mask;
    if (dotted.ends_with(".npy")) return MemberKind::Array;
    return named_as_picture(dotted) ? MemberKind::Picture : MemberKind::Other;
}

}  // namespace

std::int64_t read_shard_label(const OpenFile& file, ByteRange range, const std::string& origin) {
    constexpr std::int64_t kLongestLabel = 64;
    std::string text(std::min(range.bytes, kLongestLabel), '\0');
    file.read_at(range.offset, std::as_writable_bytes(std::span(text)));
    const std::string_view digits = trimmed(text);
    std::int32_t label = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), label);
    if (problem == std::errc() && end == digits.end() && range.bytes <= kLongestLabel) return label;
    throw DataError(origin, fmt::format("expected a class number, found {:?}", digits));
}

// Gathers one shard's members by key. They need not lie together, as they do not when tar is given a folder.
class ShardIndex::ShardPass {
public:
    explicit ShardPass(ShardIndex& index) : index_(index) {}

    void read(const std::string& path, OnError on_error) {
        const OpenFile file(path);
        index_.shards_.push_back({path, file_version(path), file.modified()});
        ArchiveReader archive(file, ArchiveReader::Format::Tar);
        while (const std::optional<ArchiveMember> member = archive.next()) add(file, archive, *member);
        if (const std::optional<ByteRange>& hole = archive.hole()) {
            const std::string reason = fmt::format(
                "{} of zeros from byte {} on are more than a tar file's padding, so samples are missing, as "
                "after an unfinished download or copy",
                format_bytes(hole->bytes), hole->offset);
            if (on_error == OnError::Stop) throw DataError(path, reason);
            index_.damage_.push_back({path, reason});
        } else if (!archive.end_is_marked()) {
            index_.damage_.push_back({path, "it lacks a tar file's end mark, so it may be cut short"});
        }
    }

    void finish() {
        for (const Group& group : groups_) {
            index_.members_.insert(index_.members_.end(), group.members.begin(), group.members.end());
            index_.keys_ += group.key;
            index_.samples_.push_back({std::ssize(index_.members_), std::ssize(index_.keys_),
                                       static_cast<std::uint32_t>(index_.shards_.size() - 1)});
        }
    }

private:
    struct Group {
        std::string key;
        std::vector<Member> members;
    };

    // Where a name's key ends; npos if it has no extension.
    static std::size_t dot_in(const std::string& name) { return name.find('.', name.rfind('/') + 1); }

    void add(const OpenFile& file, ArchiveReader& archive, const ArchiveMember& stored) {
        const std::size_t dot = dot_in(stored.name);
        if (dot == std::string::npos) return;
        const std::uint32_t extension = index_.extension_number(stored.name.substr(dot + 1));
        const MemberKind kind = index_.extensions_[extension].kind;
        Member member;
        if (kind != MemberKind::Other)
            member = stored.same_as.empty() ? located(file, archive, stored) : linked(stored.same_as);
        member.extension = extension;
        if (kind == MemberKind::Label)
            count_label(member.is_unpacked ? *index_.scratch_->file() : file, member);

        Group& group = group_for(stored.name.substr(0, dot), extension);
        if (group.members.size() == kMostFields) {
            throw DataError(
                file.name(),
                fmt::format("expected at most {} members with the key {:?}, found more, such as {}; "
                            "a key ends at the first dot of the base name",
                            kMostFields, group.key, stored.name));
        }
        group.members.push_back(member);
    }

    Member located(const OpenFile& file, ArchiveReader& archive, const ArchiveMember& stored) {
        if (stored.offset) return {.range = {*stored.offset, stored.bytes}};
        if (!index_.scratch_) index_.scratch_.emplace(file.name());
        return {.range = {archive.unpack(stored, *index_.scratch_), stored.bytes}, .is_unpacked = true};
    }

    // Empty if the target is no member that is read.
    Member linked(const std::string& target) const {
        const std::size_t dot = dot_in(target);
        const auto group = latest_.find(target.substr(0, dot));
        if (dot == std::string::npos || group == latest_.end()) return {};
        for (const Member& member : groups_[group->second].members) {
            if (index_.extension_of(member).text == target.substr(dot + 1)) return member;
        }
        return {};
    }

    void count_label(const OpenFile& file, const Member& member) {
        try {
            index_.class_count_ = std::max(index_.class_count_, read_shard_label(file, member.range, "") + 1);
        } catch (const DataError&) {
            return;  // reading its sample will say so
        }
    }

    // A name that comes again starts another sample, as where shards were joined end to end.
    Group& group_for(std::string key, std::uint32_t extension) {
        const auto [latest, is_new] = latest_.try_emplace(key, groups_.size());
        if (!is_new) {
            Group& group = groups_[latest->second];
            const auto is_same = [&](const Member& other) { return other.extension == extension; };
            if (std::none_of(group.members.begin(), group.members.end(), is_same)) return group;
            latest->second = groups_.size();
        }
        return groups_.emplace_back(Group{std::move(key)});
    }

    ShardIndex& index_;
    std::vector<Group> groups_;
    std::unordered_map<std::string, std::size_t> latest_;  // the group of each key
};

ShardIndex::ShardIndex(const std::vector<std::string>& shards, OnError on_error) {
    for (const std::string& path : shards) {
        ShardPass pass(*this);
        try {
            pass.read(path, on_error);
        } catch (const DataError& error) {
            if (on_error == OnError::Stop) throw;
            damage_.push_back(
                {path, fmt::format("{}; the samples from there on are left out", error.reason())});
        }
        pass.finish();
    }
}

std::span<const ShardIndex::Member> ShardIndex::members_of(std::int64_t sample) const {
    const std::int64_t begin = sample > 0 ? samples_[sample - 1].members_end : 0;
    return std::span(members_).subspan(begin, samples_[sample].members_end - begin);
}

std::string ShardIndex::name_of(std::int64_t sample, const Member& member) const {
    const std::int64_t begin = sample > 0 ? samples_[sample - 1].key_end : 0;
    return keys_.substr(begin, samples_[sample].key_end - begin) + "." + extension_of(member).text;
}

const OpenFile& ShardIndex::file_of(std::int64_t sample, const Member& member,
                                    std::optional<OpenFile>& shard) const {
    if (member.is_unpacked) return *scratch_->file();
    if (!shard && shard.emplace(shard_of(sample)).modified() != shards_[samples_[sample].shard].modified)
        throw DataError(shard_of(sample), "the shard has changed since it was indexed");
    return *shard;
}

std::uint32_t ShardIndex::extension_number(const std::string& text) {
    const auto [known, is_new] = extension_numbers_.try_emplace(text, extensions_.size());
    if (is_new) extensions_.push_back({text, kind_of(text)});
    return known->second;
}

}  // namespace feedscope
