#pragma once
#include <memory>
#include <optional>

#include "feedscope/source/scratch_file.h"

struct archive;

namespace feedscope {

// A file in an archive.
struct ArchiveMember {
    std::string name;
    std::int64_t bytes = 0;
    std::optional<std::int64_t> offset;  // in the archive's file, if it lies there as it is
    std::string same_as;                 // for a hard link, the earlier member that has its bytes
};

// One pass over a tar file, compressed or not, or a zip file. Every fault of the file is a DataError that
// names it.
class ArchiveReader {
public:
    enum class Format { Tar, Zip };

    // `file` must outlive it, and has not been read but by position.
    ArchiveReader(const OpenFile& file, Format format);

    // The next regular file, leaving out hidden ones and what archivers leave behind.
    std::optional<ArchiveMember> next();

    // Adds the bytes of that member to `scratch`, and returns where they start.
    std::int64_t unpack(const ArchiveMember& member, ScratchFile& scratch);

    // Once next() has come to the end of a tar file: whether its writer marked the end.
    bool end_is_marked() const;

    // Likewise: the first run of zeros, in place of members, that is too long to be padding.
    const std::optional<ByteRange>& hole() const noexcept { return hole_; }

private:
    void look_for_hole(bool is_at_end);
    bool lies_as_it_is() const;
    [[noreturn]] void refuse() const;

    const OpenFile& file_;
    std::int64_t file_size_;
    Format format_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::string last_name_;
    std::vector<std::byte> chunk_;
    std::optional<ByteRange> hole_;
};

}  // namespace feedscope
