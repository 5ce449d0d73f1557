#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/archive_reader.h"
#include "feedscope/source/npy_format.h"
#include "feedscope/source/stored_array.h"

namespace feedscope {
namespace {

// Empty for any other member.
std::string array_name(const ArchiveMember& member) {
    constexpr std::string_view kExtension = ".npy";
    if (!lower_case(member.name).ends_with(kExtension)) return {};
    return member.name.substr(0, member.name.size() - kExtension.size());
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
            array.file = scratch->file();
        }
        array.format = read_npy_format(*array.file, {*member->offset, member->bytes}, array.origin);
        array.format.header_bytes += *member->offset;
    }
    return arrays;
}

}  // namespace feedscope
