#include "feedscope/source/shards/shards_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/arrays/npy_format.h"
#include "feedscope/source/channels.h"
#include "feedscope/source/decode_picture.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/files/other_data.h"
#include "feedscope/source/images/picture_survey.h"
#include "feedscope/source/row_reader.h"
#include "feedscope/source/shards/shard_fields.h"
#include "feedscope/source/shards/shard_labels.h"
#include "feedscope/source/shards/shard_paths.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/stored_samples.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Member = ShardIndex::Member;

std::string listed_extensions(std::span<const std::string> extensions) {
    constexpr std::size_t kMostNamed = 8;
    return fmt::format(".{}{}", fmt::join(extensions.first(std::min(extensions.size(), kMostNamed)), ", ."),
                       extensions.size() > kMostNamed ? " and more" : "");
}

// Samples are in the order of their shards, then of their first members.
class ShardsSource final : public IndexedShards, public StoredSamples {
public:
    ShardsSource(Reading& reading, const std::vector<std::string>& shards, ShardSupply& supply)
        : name_(reading.settings.path),
          short_side_(static_cast<std::int32_t>(reading.settings.short_side)),
          wanted_(reading.settings.columns),
          index_(shards, reading, supply),
          usual_(usual_fields(index_, wanted_)) {
        // A key with neither a field nor a label, that of a README.md say, is no sample.
        const auto is_read = [&](const Member& each) {
            return index_.extension_of(each).kind <= MemberKind::Label;
        };
        for (std::int64_t sample = 0; sample < index_.size(); ++sample) {
            if (std::ranges::any_of(index_.members_of(sample), is_read)) samples_.push_back(sample);
        }
        if (usual_.examples.empty()) refuse_as_empty();
        for (const NamedMember& named : members_of(usual_.examples.front())) add_field(reading, named);
        labels_ = read_shard_labels(reading, index_, samples_);
        label_place_ = reading.settings.label;
        if (labels_.labels) layout_.fields.push_back(labels_.labels->field());
        for (const DamagedFile& damaged : index_.damage())
            reading.notes.warnings.push_back(damaged.warning());
        tell_of_unread(reading);
    }

    std::int64_t size() const noexcept override { return std::ssize(samples_); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::int64_t class_count() const noexcept override {
        return labels_.labels ? labels_.labels->class_count : 0;
    }
    std::vector<std::string> class_names() const override {
        return labels_.labels ? labels_.labels->names : std::vector<std::string>();
    }

    std::span<const std::int64_t> classes() const noexcept override {
        return labels_.labels ? labels_.labels->classes : std::span<const std::int64_t>();
    }
    const std::vector<DamagedFile>& damaged_files() const noexcept override { return index_.damage(); }

    std::string origin(std::int64_t index) const override { return origin_of(samples_[index]); }

    Extent extent(std::int64_t index) const override {
        if (pictures_.empty()) return {};
        if (std::vector<std::byte> memory; is_remote()) return extent_of(index, fetch(index, memory));
        const std::int64_t sample = samples_[index];
        const Member& member = *fields_of(sample)[pictures_.front()];
        return as_member(sample, member, [&] {
            std::shared_ptr<const OpenFile> shard;
            return picture_extent(*index_.file_of(sample, member, shard), member.range, name_, short_side_);
        });
    }

    void read(std::int64_t index, SampleBuffer& buffer) const override { fetch_and_decode(index, buffer); }

    const StoredSamples* stored() const noexcept override { return this; }
    bool is_remote() const noexcept override { return index_.is_remote(); }

    std::vector<Piece> pieces_of(std::int64_t index) const override {
        const std::int64_t sample = samples_[index];
        std::shared_ptr<const OpenFile> shard;
        std::vector<Piece> pieces;
        for (const Member* member : fields_of(sample))
            as_member(sample, *member, [&] {
                pieces.push_back({index_.file_of(sample, *member, shard), member->range});
            });
        return pieces;
    }

    DataError fault_in(std::int64_t index, std::size_t piece, const DataError& error) const override {
        return fault_of(samples_[index], *fields_of(samples_[index])[piece], error);
    }

    Extent extent_of(std::int64_t index, StoredSample sample) const override {
        try {
            return pictures_.empty() ? Extent()
                                     : picture_extent(sample.piece(pictures_.front()), name_, short_side_);
        } catch (const DataError& error) {
            throw fault_in(index, pictures_.front(), error);
        }
    }

    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        buffer.extent = {};
        buffer.decode_time = 0;
        Extent unshrunk;
        for (std::size_t field = 0; field < kinds_.size(); ++field) {
            try {
                decode_field(field, sample.piece(field), buffer, unshrunk);
            } catch (const DataError& error) {
                throw fault_in(index, field, error);
            }
            end_field(&buffer.bytes[layout_.offset_of(field, buffer.extent)],
                      layout_.fields[field].bytes_at(buffer.extent));
        }
        if (const auto fault = labels_.faults.find(index); fault != labels_.faults.end())
            throw DataError(origin(index), fault->second);
        if (labels_.labels)
            labels_.labels->write(index, &buffer.bytes[layout_.offset_of(kinds_.size(), buffer.extent)]);
    }

    SourceIdentity identity() const override {
        std::string version = fmt::format("shards, short_side {}", short_side_);
        for (const Field& field : layout_.fields)
            version += fmt::format(", {} {}", field.name, field.type.to_string());
        if (has_binary_masks_) version += ", binary masks";
        if (std::ranges::count(is_moved_, 1) > 0)
            version += fmt::format(", moved {}", fmt::join(is_moved_, " "));
        if (!wanted_.empty()) version += fmt::format(", of {:?}", fmt::join(wanted_, " "));
        if (labels_.labels && label_place_ != "cls") version += ", label " + label_place_;
        return {name_, version};
    }
    std::string version_of(std::int64_t index) const override {
        // A name may come twice in a shard, so the place counts too.
        const std::int64_t sample = samples_[index];
        // The number of a name depends on the other samples.
        const bool is_named = labels_.labels && !labels_.labels->names.empty();
        return fmt::format("{} {} {}{}", index_.shard_version_of(sample), origin_of(sample),
                           index_.place_of(sample),
                           is_named ? fmt::format(" {}", labels_.labels->classes[index]) : "");
    }

private:
    [[noreturn]] void refuse_as_empty() const {
        const bool is_lost = is_url(name_) && samples_.empty();
        if (is_lost && !index_.damage().empty())
            throw LostShard(index_.damage().front().file, index_.damage().front().reason);
        const std::string reason = fmt::format(
            "expected members that are pictures or .npy arrays, found {}{}; if it is no "
            "WebDataset shard, unpack it",
            usual_.unread.empty() ? "none" : "only " + listed_extensions(usual_.unread),
            index_.damage().empty() ? "" : "; " + index_.damage().front().warning());
        if (is_lost) throw LostShard(name_, reason);
        throw DataError(name_, reason);
    }

    std::vector<NamedMember> members_of(std::int64_t sample) const {
        return named_members(index_, sample, wanted_);
    }

    void tell_of_unread(Reading& reading) const {
        std::vector<std::string> unread = usual_.unread;
        std::erase_if(unread, [&](const std::string& extension) {
            return labels_.labels && lower_case(extension) == labels_.extension;
        });
        const auto table = std::ranges::find(
            unread, "table", [](const std::string& extension) { return kind_by_name("." + extension); });
        if (table != unread.end() && !labels_.labels && reading.wants_label()) {
            reading.refuse(fmt::format(
                R"(it has a .{} file, which may hold the labels; unpack it with tar -xf and read the folder, or set )"
                R"(source.label = "none")",
                *table));
        }
        if (std::erase(unread, "") > 0)
            reading.note("left out: members without an extension that are no pictures");
        if (!unread.empty() && wanted_.empty()) {
            reading.warn(
                fmt::format("members that end in {} are not delivered; the fields are the pictures, .npy "
                            "arrays and the label that "
                            "most samples have",
                            listed_extensions(unread)));
        }
    }

    // Of the samples that have it.
    PictureFiles files_of(std::size_t field) const {
        return {size(),
                [this](std::int64_t index) { return origin(index).substr(0, origin(index).size() - 1); },
                [this, field](std::int64_t index, std::vector<std::byte>& memory) {
                    std::shared_ptr<const OpenFile> shard;
                    const Member& member = *fields_of(samples_[index])[field];
                    return index_.file_of(samples_[index], member, shard)->read(member.range, memory);
                }};
    }

    void add_field(Reading& reading, const NamedMember& named) {
        const std::string_view fault =
            layout_.find(named.field) ? "another member gives it" : field_name_fault(named.field);
        if (!fault.empty()) {
            throw DataError(origin_of(usual_.examples.front()),
                            fmt::format("a field cannot have the name {:?}: {}", named.field, fault));
        }
        if (named.kind == MemberKind::Picture || named.kind == MemberKind::Mask)
            pictures_.push_back(layout_.fields.size());
        kinds_.push_back(named.kind);
        const std::size_t number = layout_.fields.size();
        Field& field = layout_.fields.emplace_back(Field{named.field, {}, named.kind != MemberKind::Array});
        if (named.kind == MemberKind::Picture) field.type = {settle_depth(reading, files_of(number)), {3}};
        if (named.kind == MemberKind::Mask) {
            field.type = {Dtype::UInt8, {}};
            has_binary_masks_ = settle_binary_masks(reading, files_of(number));
        }
        if (named.kind == MemberKind::Array) field.type = usual_type(number);
        stored_.push_back(field.type);
        is_moved_.push_back(named.kind == MemberKind::Array && settle_channels(reading, field) ? 1 : 0);
        if (is_moved_.back() != 0) field.type = with_channels_first(field.type);
    }

    // That of most of the first samples, so that one odd array among them does not condemn the rest.
    ArrayType usual_type(std::size_t field) const {
        std::shared_ptr<const OpenFile> unused;
        for (const std::int64_t sample : index_.is_remote() ? usual_.examples : std::vector<std::int64_t>()) {
            const Member& member = *members_of(sample)[field].member;
            if (const RemoteObject* remote =
                    member.is_lost ? nullptr : index_.file_of(sample, member, unused)->remote())
                remote->start(member.range, RemoteStore::Use::Look);
        }
        std::vector<ArrayType> types;
        std::vector<std::byte> memory;
        for (const std::int64_t sample : usual_.examples) {
            const Member& member = *members_of(sample)[field].member;
            try {
                as_member(sample, member, [&] {
                    std::shared_ptr<const OpenFile> shard;
                    const OpenFile& file = *index_.file_of(sample, member, shard);
                    types.push_back(checked(file.remote() != nullptr
                                                ? read_npy_format(file.read(member.range, memory), name_)
                                                : read_npy_format(file, member.range, name_))
                                        .type);
                });
            } catch (const DataError&) {
                if (types.empty() && sample == usual_.examples.back()) throw;
            }
        }
        const auto count = [&](const ArrayType& type) {
            return std::count(types.begin(), types.end(), type);
        };
        return *std::max_element(types.begin(), types.end(),
                                 [&](const ArrayType& a, const ArrayType& b) { return count(a) < count(b); });
    }

    std::string origin_of(std::int64_t sample) const {
        const std::vector<NamedMember> named = members_of(sample);
        return fmt::format("{}[{}]", index_.shard_of(sample),
                           index_.name_of(sample, named.empty() ? index_.members_of(sample).front()
                                                                : *named.front().member));
    }

    DataError fault_of(std::int64_t sample, const Member& member, const DataError& error) const {
        return {origin_of(sample), index_.name_of(sample, member) + ": " + error.reason()};
    }

    template <class Use>
    std::invoke_result_t<Use> as_member(std::int64_t sample, const Member& member, const Use& use) const {
        try {
            return use();
        } catch (const DataError& error) {
            throw fault_of(sample, member, error);
        }
    }

    // The member of each field but the label.
    std::vector<const Member*> fields_of(std::int64_t sample) const {
        const std::vector<NamedMember> named = members_of(sample);
        std::vector<const Member*> members;
        for (const Field& field : std::span(layout_.fields).first(kinds_.size())) {
            const auto found = std::find_if(named.begin(), named.end(), [&](const NamedMember& each) {
                return each.field == field.name;
            });
            if (found == named.end()) refuse_as_lacking(sample, members.size());
            members.push_back(found->member);
        }
        return members;
    }

    [[noreturn]] void refuse_as_lacking(std::int64_t sample, std::size_t field) const {
        std::vector<std::string> names;
        for (const Member& member : index_.members_of(sample))
            names.push_back(index_.name_of(sample, member));
        const Member& usual = *members_of(usual_.examples.front())[field].member;
        throw DataError(origin_of(sample),
                        fmt::format("expected a member with the extension {:?}, as other samples have, found "
                                    "only {}; an extension starts at the first dot of the base name",
                                    index_.extension_of(usual).text, fmt::join(names, ", ")));
    }

    void decode_field(std::size_t field, std::span<const std::byte> bytes, SampleBuffer& buffer,
                      Extent& unshrunk) const {
        const auto place = [&] {
            return buffer.reserve(layout_.bytes_at(buffer.extent)) + layout_.offset_of(field, buffer.extent);
        };
        if (kinds_[field] == MemberKind::Array) return decode_array(field, bytes, buffer, place());

        const Nanoseconds start = now();
        const bool is_first = field == pictures_.front();
        if (kinds_[field] == MemberKind::Mask) {
            if (is_first) {
                unshrunk = picture_extent(bytes, name_, 0);
                buffer.extent = picture_extent(bytes, name_, short_side_);
            }
            decode_mask(bytes, name_, unshrunk, has_binary_masks_, buffer, place());
        } else {
            // No field before the first picture depends on the extent.
            const std::int64_t offset = layout_.offset_of(field, buffer.extent);
            const Extent found = stored_[field].dtype == Dtype::UInt16
                                     ? decode_deep_picture(bytes, name_, short_side_, buffer, offset)
                                     : decode_picture(bytes, name_, short_side_, buffer, field, offset);
            if (!is_first && found != unshrunk) {
                throw DataError(name_,
                                fmt::format("expected {}×{}, as the sample's other pictures are, found {}×{}",
                                            unshrunk.height, unshrunk.width, found.height, found.width));
            }
            unshrunk = found;
            place();
        }
        buffer.decode_time += now() - start;
    }

    ArrayFormat checked(ArrayFormat format) const {
        if (format.type.bytes() > 0 && format.type.bytes() <= RowReader::kLargestSample) return format;
        throw DataError(name_, fmt::format("expected an array of 1 byte to {}, found {}",
                                           format_bytes(RowReader::kLargestSample), format.type.to_string()));
    }

    void decode_array(std::size_t field, std::span<const std::byte> bytes, SampleBuffer& buffer,
                      std::byte* out) const {
        const ArrayFormat format = checked(read_npy_format(bytes, name_));
        const ArrayType& type = stored_[field];
        if (format.type != type) {
            throw DataError(name_, fmt::format("expected an array of {}, as other samples have, found {}",
                                               type.to_string(), format.type.to_string()));
        }
        copy_in_native_form(format, &bytes[format.header_bytes], out);
        if (is_moved_[field] != 0) move_channels_first(type, out, buffer.decoded);
    }

    std::string name_;
    std::int32_t short_side_;
    std::vector<std::string> wanted_;  // extensions
    ShardIndex index_;
    UsualFields usual_;
    std::vector<std::int64_t> samples_;  // their numbers in the index
    ShardLabels labels_;
    std::string label_place_;
    SampleLayout layout_;
    // These three are by field, but for the label.
    std::vector<MemberKind> kinds_;
    std::vector<ArrayType> stored_;
    std::vector<int> is_moved_;  // its channels are stored last
    bool has_binary_masks_ = false;
    std::vector<std::size_t> pictures_;  // the fields that have an extent
};

bool recognises_shards(const fs::path& path) {
    return is_folder(path) ? !tar_files_in(path.string()).empty() : named_as_tar(path.filename().native());
}

// A folder of train-000.tar and val-000.tar stands for the first kind.
std::vector<std::string> shards_of_one_split(Reading& reading) {
    std::vector<std::string> shards = shard_paths(reading.settings.path);
    const auto split = [](const fs::path& shard) { return split_of(shard.filename().native()); };
    const auto is_training = [&](const std::string& shard) { return split(shard) == Split::Training; };
    const auto is_held_out = [&](const std::string& shard) { return split(shard) > Split::Training; };
    if (!is_folder(reading.settings.path) || std::ranges::none_of(shards, is_training)) return shards;
    if (const auto others = static_cast<std::int64_t>(std::erase_if(shards, is_held_out)); others > 0)
        reading.note(
            fmt::format("left out, for being named as validation or test data: {}; a pattern as source.path "
                        "chooses others",
                        format_counted(others, "shard")));
    return shards;
}

std::shared_ptr<SampleReader> open_shards(Reading& reading) {
    const std::vector<std::string> shards = shards_of_one_split(reading);
    std::shared_ptr<SampleReader> source = open_streamed_shards(reading, shards);
    if (!source) {
        std::optional<ScratchFile> scratch;
        ShardSupply supply(shards, scratch);
        source = open_indexed_shards(reading, shards, supply);
    }
    check_for_other_data(reading, reading.settings.path, "shards", source->layout().fields.size() > 1);
    return source;
}

}  // namespace

std::shared_ptr<IndexedShards> open_indexed_shards(Reading& reading, const std::vector<std::string>& shards,
                                                   ShardSupply& supply) {
    return std::make_shared<ShardsSource>(reading, shards, supply);
}

const SourceFormat kShardsFormat{"shards", "WebDataset tar files: one, a folder, a glob or a brace range",
                                 recognises_shards, open_shards};

}  // namespace feedscope
