#include "feedscope/source/shards/shard_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/codec/picture_decoder.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"

namespace feedscope {
namespace {

// Stands for the extension of a picture that has none.
constexpr std::string_view kBarePicture = "/";

MemberKind kind_of(std::string_view extension) {
    const std::string dotted = "." + lower_case(extension);
    if (dotted.ends_with(".cls")) return MemberKind::Label;
    if (dotted == ".json") return MemberKind::Json;
    if (dotted.ends_with(".npy")) return MemberKind::Array;
    if (!named_as_picture(dotted)) return MemberKind::Other;
    return dotted.starts_with(".mask.") ? MemberKind::Mask : MemberKind::Picture;
}

// Where a name's key ends, as WebDataset has it.
std::size_t first_dot_in(std::string_view name) {
    return std::min(name.find('.', name.rfind('/') + 1), name.size());
}

std::string_view after(std::string_view name, std::size_t dot) {
    return name.substr(std::min(dot + 1, name.size()));
}

}  // namespace

// Gathers one shard's members by key. They need not lie together, as they do not when tar is given a folder.
class ShardIndex::ShardPass {
public:
    ShardPass(ShardIndex& index, Reading& reading, ShardSupply& supply, std::string path)
        : index_(index), reading_(reading), supply_(supply), path_(std::move(path)) {}

    void read() {
        const ShardSupply::Shard shard = supply_.next();
        index_.shards_.push_back({path_, (shard.lasting ? shard.lasting : shard.whole)->version(),
                                  shard.lasting ? 0 : shard.whole->modified(), shard.lasting, index_.size()});
        if (!shard.whole) return take_up(shard.kept);
        const std::size_t remarks = index_.damage_.size() + reading_.notes.warnings.size();
        pass_over(*shard.whole);
        if (!shard.lasting || std::ranges::any_of(entries_, &Member::is_unpacked, &Entry::member)) return;
        const std::vector<KeptMember> kept = as_kept(*shard.whole);
        if (remarks == index_.damage_.size() + reading_.notes.warnings.size()) keep_index(*shard.whole, kept);
        if (shard.lasting != shard.whole) take_up(kept);
    }

    void finish() {
        follow_links();
        const bool is_loose = reading_.settings.columns.empty() && has_numbered_pictures();
        for (Entry& entry : entries_) {
            const std::size_t first = first_dot_in(entry.name);
            const std::size_t dot = is_loose && first < entry.name.size()
                                        ? entry.name.rfind('.', entry.name.find('?', first))
                                        : first;
            entry.member.extension = index_.extension_number(
                std::string(entry.is_bare_picture ? kBarePicture : after(entry.name, dot)));
            add_to_group(entry.name.substr(0, dot), entry);
        }
        for (const Group& group : groups_) {
            index_.members_.insert(index_.members_.end(), group.members.begin(), group.members.end());
            index_.keys_ += group.key;
            index_.samples_.push_back({std::ssize(index_.members_), std::ssize(index_.keys_),
                                       static_cast<std::uint32_t>(index_.shards_.size() - 1)});
        }
    }

private:
    struct Entry {
        std::string name;
        std::string link;
        Member member;
        bool is_bare_picture = false;
    };

    struct Group {
        std::string key;
        std::vector<Member> members;
    };

    void pass_over(const OpenFile& packed) {
        const std::optional<ByteRange> unpacked = ArchiveReader::decompress(packed, supply_.scratch());
        const OpenFile& file = unpacked ? *supply_.scratch(path_).file() : packed;
        ArchiveReader archive(file, unpacked.value_or(ByteRange{0, packed.size()}),
                              ArchiveReader::Format::Tar);
        while (std::optional<ArchiveMember> stored = archive.next()) {
            Member member{.range = {stored->offset.value_or(0), stored->bytes},
                          .is_unpacked = unpacked.has_value()};
            if (!stored->offset && stored->link.empty())
                member = {.range = {archive.unpack(*stored, supply_.scratch(path_)), stored->bytes},
                          .is_unpacked = true};
            bool is_bare_picture = false;
            if (first_dot_in(stored->name) == stored->name.size() && stored->link.empty()) {
                const OpenFile& holder = member.is_unpacked ? *supply_.scratch(path_).file() : packed;
                std::vector<std::byte> start;
                is_bare_picture = starts_as_picture(
                    holder.read({member.range.offset, std::min(member.range.bytes, kKiB)}, start));
            }
            entries_.push_back({std::move(stored->name), std::move(stored->link), member, is_bare_picture});
        }
        note_damage(archive);
    }

    std::vector<KeptMember> as_kept(const OpenFile& whole) const {
        std::vector<KeptMember> kept;
        for (const Entry& entry : entries_) {
            KeptMember& member = kept.emplace_back(
                KeptMember{entry.name, entry.link, entry.member.range, entry.is_bare_picture});
            if (const std::string extension = feedscope::extension_of(entry.name);
                extension == ".cls" || extension == ".json")
                whole.read_at(member.range.offset,
                              std::as_writable_bytes(std::span(member.label.emplace(member.range.bytes))));
        }
        return kept;
    }

    // Labels are all read on opening, so they go to the scratch file.
    void take_up(const std::vector<KeptMember>& kept) {
        entries_.clear();
        std::vector<std::uint8_t> labels;
        ScratchFile& scratch = supply_.scratch(path_);
        for (const KeptMember& each : kept) {
            Member member{.range = each.range, .is_unpacked = each.label.has_value()};
            if (each.label) {
                member.range.offset = scratch.size() + std::ssize(labels);
                labels.insert(labels.end(), each.label->begin(), each.label->end());
            }
            entries_.push_back({each.name, each.link, member, each.is_bare_picture});
        }
        scratch.append(std::as_bytes(std::span(labels)));
    }

    void note_damage(const ArchiveReader& archive) {
        if (const std::optional<ByteRange>& hole = archive.hole()) {
            const std::string reason = fmt::format(
                "{} of zeros from byte {} on are not a tar file's padding, so samples are missing, as "
                "after an unfinished download or copy",
                format_bytes(hole->bytes), hole->offset);
            if (reading_.settings.on_error == OnError::Stop) throw DataError(path_, reason);
            index_.damage_.push_back({path_, reason});
        } else if (!archive.end_is_marked()) {
            index_.damage_.push_back({path_, "it lacks a tar file's end mark, so it may be cut short"});
        } else if (archive.joins() > 0) {
            reading_.notes.warnings.push_back(fmt::format(
                "{}: it is {} tar files end to end, or else zeros have taken the place of some members",
                path_, archive.joins() + 1));
        }
    }

    void follow_links() {
        if (std::ranges::all_of(entries_, &std::string::empty, &Entry::link)) return;
        const auto plain = [](const std::string& name) {
            return std::filesystem::path(name).lexically_normal().native();
        };
        std::unordered_map<std::string, const Entry*> by_name;
        for (const Entry& entry : entries_) by_name.try_emplace(plain(entry.name), &entry);
        for (Entry& entry : entries_) {
            constexpr int kMostLinks = 8;
            const Entry* target = &entry;
            for (int links = 0; target != nullptr && !target->link.empty(); ++links) {
                const auto found = by_name.find(plain(target->link));
                target = found == by_name.end() || links == kMostLinks ? nullptr : found->second;
            }
            if (target != &entry) entry.member = target != nullptr ? target->member : Member{.is_lost = true};
        }
    }

    // As in cat.0.jpg and cat.1.jpg, with nothing else that belongs to "cat".
    bool has_numbered_pictures() const {
        constexpr std::size_t kMostViews = 8;
        std::set<std::string_view> extensions;
        std::size_t numbered = 0;
        for (const Entry& entry : entries_) {
            const std::string_view extension = after(entry.name, first_dot_in(entry.name));
            const MemberKind kind = kind_of(extension);
            const bool is_numbered = extension.find('.') != std::string_view::npos &&
                                     extension.find_first_not_of("0123456789") == extension.find('.');
            if (!is_numbered &&
                (kind == MemberKind::Mask || kind == MemberKind::Array || kind == MemberKind::Label))
                return false;
            if (kind != MemberKind::Picture || extension.find('.') == std::string_view::npos ||
                !extensions.insert(extension).second)
                continue;
            numbered += is_numbered ? 1 : 0;
            if (extensions.size() > kMostFields) break;
        }
        return numbered > 1 || extensions.size() > kMostViews;
    }

    // A name that comes again starts another sample, as where shards were joined end to end.
    void add_to_group(std::string key, const Entry& entry) {
        const auto [latest, is_new] = latest_.try_emplace(key, groups_.size());
        if (is_new || std::ranges::count(groups_[latest->second].members, entry.member.extension,
                                         &Member::extension) > 0) {
            latest->second = groups_.size();
            groups_.push_back({std::move(key)});
        }
        Group& group = groups_[latest->second];
        if (group.members.size() == kMostFields) {
            throw DataError(
                path_, fmt::format("expected at most {} members with the key {:?}, found more, such as {}; "
                                   "a key ends at the first dot of the base name",
                                   kMostFields, group.key, entry.name));
        }
        group.members.push_back(entry.member);
    }

    ShardIndex& index_;
    Reading& reading_;
    ShardSupply& supply_;
    std::string path_;
    std::vector<Entry> entries_;
    std::vector<Group> groups_;
    std::unordered_map<std::string, std::size_t> latest_;  // the group of each key
};

ShardIndex::ShardIndex(const std::vector<std::string>& shards, Reading& reading, ShardSupply& supply) {
    for (const std::string& path : shards) {
        ShardPass pass(*this, reading, supply, path);
        try {
            pass.read();
        } catch (const DataError& error) {
            // What was unpacked is under the first shard's name.
            if (reading.settings.on_error == OnError::Stop) throw DataError(path, error.reason());
            damage_.push_back(
                {path, fmt::format("{}; the samples that cannot be trusted are left out", error.reason())});
        }
        pass.finish();
    }
    if (supply.scratch()) scratch_ = supply.scratch()->file();
    for (std::int64_t sample = 0; sample < size() && !is_remote_; ++sample)
        is_remote_ = shard(sample).lasting && shard(sample).lasting->remote() != nullptr &&
                     !std::ranges::all_of(members_of(sample), &Member::is_unpacked);
}

std::span<const ShardIndex::Member> ShardIndex::members_of(std::int64_t sample) const {
    const std::int64_t begin = sample > 0 ? samples_[sample - 1].members_end : 0;
    return std::span(members_).subspan(begin, samples_[sample].members_end - begin);
}

std::string_view ShardIndex::key_of(std::int64_t sample) const {
    const std::int64_t begin = sample > 0 ? samples_[sample - 1].key_end : 0;
    return std::string_view(keys_).substr(begin, samples_[sample].key_end - begin);
}

std::string ShardIndex::name_of(std::int64_t sample, const Member& member) const {
    const std::string& extension = extension_of(member).text;
    return fmt::format("{}{}{}", key_of(sample), extension.empty() ? "" : ".", extension);
}

const std::shared_ptr<const OpenFile>& ShardIndex::file_of(std::int64_t sample, const Member& member,
                                                           std::shared_ptr<const OpenFile>& shard) const {
    if (member.is_lost)
        throw DataError(shard_of(sample),
                        "it is a link to a file outside the shard; make the shard with tar -h");
    if (member.is_unpacked) return scratch_;
    const Shard& own = shards_[samples_[sample].shard];
    if (own.lasting) return own.lasting;
    if (shard) return shard;
    const auto opened = std::make_shared<const OpenFile>(own.path);
    if (opened->modified() != own.modified)
        throw DataError(own.path, "the shard has changed since it was indexed");
    return shard = opened;
}

std::int64_t ShardIndex::place_of(std::int64_t sample) const {
    return shard(sample).lasting ? sample - shard(sample).first_sample
                                 : members_of(sample).front().range.offset;
}

std::uint32_t ShardIndex::extension_number(const std::string& text) {
    const auto [known, is_new] = extension_numbers_.try_emplace(text, extensions_.size());
    if (is_new)
        extensions_.push_back(text == kBarePicture ? Extension{"", MemberKind::Picture}
                                                   : Extension{text, kind_of(text)});
    return known->second;
}

}  // namespace feedscope
