#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/source/archive_reader.h"
#include "feedscope/source/npy_format.h"
#include "feedscope/source/stored_array.h"

namespace feedscope {

std::vector<StoredArray> arrays_in_npz(const std::shared_ptr<const OpenFile>& file) {
    constexpr std::string_view kExtension = ".npy";
    std::vector<StoredArray> arrays;
    std::optional<ScratchFile> scratch;
    ArchiveReader archive(*file, ArchiveReader::Format::Zip);
    while (std::optional<ArchiveMember> member = archive.next()) {
        if (!lower_case(member->name).ends_with(kExtension)) continue;
        if (arrays.size() == kMostFields)
            throw DataError(file->name(), fmt::format("expected at most {} arrays, found more", kMostFields));
        StoredArray& array = arrays.emplace_back();
        array.name = member->name.substr(0, member->name.size() - kExtension.size());
        array.origin = array_origin(*file, array.name);
        array.file = file;
        if (!member->offset) {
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
