#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/arrays/npy_format.h"
#include "feedscope/source/arrays/stored_array.h"
#include "feedscope/source/shards/archive_reader.h"

namespace feedscope {
namespace {

// Empty for any other member.
std::string array_name(const ArchiveMember& member) {
    constexpr std::string_view kExtension = ".npy";
    if (!lower_case(member.name).ends_with(kExtension)) return {};
    return member.name.substr(0, member.name.size() - kExtension.size());
}

// A member's name has no checksum, but the directory at the end has it again, and libarchive does not compare
// them.
void check_against_directory(const OpenFile& file, const std::vector<std::string>& names) {
    constexpr std::size_t kLengthAt = 28;
    constexpr std::size_t kNameAt = 46;
    std::string tail(std::min(file.size(), 128 * kKiB), '\0');
    file.read_at(file.size() - std::ssize(tail), std::as_writable_bytes(std::span(tail)));
    for (std::size_t at = 0;
         (at = tail.find("PK\1\2", at + 1)) != std::string::npos && at + kNameAt < tail.size();) {
        const std::string name =
            array_name({tail.substr(at + kNameAt, static_cast<unsigned char>(tail[at + kLengthAt]))});
        const bool is_plain =
            std::ranges::all_of(name, [](char c) { return c >= ' ' && c != '/' && c != '.'; });
        if (!name.empty() && is_plain && std::ranges::count(names, name) == 0)
            throw DataError(
                file.name(),
                fmt::format(
                    "the file is damaged: its directory has the array {:?}, but no member has that name",
                    name));
    }
}

}  // namespace

std::vector<StoredArray> arrays_in_npz(const std::shared_ptr<const OpenFile>& file,
                                       const ArrayChoice& choose) {
    const ByteRange whole{0, file->size()};
    std::vector<std::string> names;
    ArchiveReader listing(*file, whole, ArchiveReader::Format::Zip);
    while (const std::optional<ArchiveMember> member = listing.next()) {
        if (std::string name = array_name(*member); !name.empty()) names.push_back(std::move(name));
        if (names.size() > kMostFields)
            throw DataError(file->name(), fmt::format("expected at most {} arrays, found more", kMostFields));
    }
    check_against_directory(*file, names);
    const std::vector<std::string> chosen = choose(names);

    std::vector<StoredArray> arrays;
    std::optional<ScratchFile> scratch;
    ArchiveReader archive(*file, whole, ArchiveReader::Format::Zip);
    while (std::optional<ArchiveMember> member = archive.next()) {
        const std::string name = array_name(*member);
        if (std::ranges::count(chosen, name) == 0) continue;
        StoredArray& array = arrays.emplace_back(StoredArray{name, array_origin(*file, name), {}, file});
        if (member->offset) {
            archive.verify(*member);
        } else {
            if (!scratch) scratch.emplace(file->name());
            member->offset = archive.unpack(*member, *scratch);
            array.file = std::make_shared<OpenFile>(*file, scratch->file(), ByteRange{0, scratch->size()});
        }
        array.format = read_npy_format(*array.file, {*member->offset, member->bytes}, array.origin);
        array.format.header_bytes += *member->offset;
    }
    return arrays;
}

}  // namespace feedscope
