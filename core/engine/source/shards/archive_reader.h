#pragma once
#include <functional>
#include <memory>
#include <optional>

#include "feedscope/source/files/scratch_file.h"

struct archive;

namespace feedscope {

// A file in an archive.
struct ArchiveMember {
    std::string name;
    std::int64_t bytes = 0;
    std::optional<std::int64_t> offset;  // in the archive's file, if it lies there as it is
    std::string link;                    // if it is one, the name that its target would have as a member
};

// One pass over a plain tar file or a zip file. Every fault of the file is a DataError that names it.
class ArchiveReader {
public:
    enum class Format { Tar, Zip, Compressed };

    // `file` must outlive it.
    ArchiveReader(const OpenFile& file, ByteRange range, Format format);

    // The next file or link, leaving out hidden ones and what archivers leave behind.
    std::optional<ArchiveMember> next();

    // Both read that member to its end, and so check the checksum that a zip file has.
    void verify(const ArchiveMember& member);
    // Returns where it starts in `scratch`.
    std::int64_t unpack(const ArchiveMember& member, ScratchFile& scratch);

    // Once next() has come to the end of a tar file: whether its writer marked the end.
    bool end_is_marked() const;
    // Likewise: the first run of zeros, in place of members, that is not the end of an archive.
    const std::optional<ByteRange>& hole() const noexcept { return hole_; }
    // Likewise: how often another archive seemed to follow the end of one.
    std::int64_t joins() const noexcept { return joins_; }

    // If the file is compressed as a whole, adds what it holds to `scratch`, and checks its checksums.
    static std::optional<ByteRange> decompress(const OpenFile& file, std::optional<ScratchFile>& scratch);

private:
    struct Callbacks;

    std::int64_t read_member(const std::function<void(std::span<const std::byte>)>& take);
    void look_for_hole(bool is_at_end);
    bool lies_as_it_is() const;
    [[noreturn]] void refuse() const;

    const OpenFile& file_;
    ByteRange range_;
    std::int64_t position_ = 0;  // in the range
    Format format_;
    std::vector<std::byte> input_;
    std::unique_ptr<archive, int (*)(archive*)> archive_;
    std::string last_name_;
    std::vector<std::byte> chunk_;
    std::optional<ByteRange> hole_;
    std::int64_t archive_start_ = 0;  // after the last join
    std::int64_t joins_ = 0;
};

}  // namespace feedscope
