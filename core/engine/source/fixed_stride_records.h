#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedscope/source/files/data_files.h"

namespace feedscope {

// A file of equal-length records after an optional header, read by position. Any thread may call it without
// locking. The file is read and not mapped, so one that shrinks is a DataError and never a signal.
class FixedStrideRecords {
public:
    // The same bytes of every record.
    struct Part {
        std::int64_t offset = 0;
        std::int64_t bytes = 0;
    };

    // Throws DataError unless the file holds the header and a whole number of records, and ConfigError for a
    // record of no bytes or a header of fewer.
    FixedStrideRecords(const std::filesystem::path& file, std::int64_t record_bytes,
                       std::int64_t header_bytes = 0);
    // The whole records in a range of a file that others may read too.
    FixedStrideRecords(std::shared_ptr<const OpenFile> file, ByteRange range, std::int64_t record_bytes);

    std::int64_t size() const noexcept { return size_; }
    std::int64_t record_bytes() const noexcept { return record_bytes_; }
    const std::string& file() const noexcept { return file_->name(); }
    // Its file_version() when it was opened.
    const std::string& version() const noexcept { return version_; }
    std::string origin(std::int64_t index) const;  // "file[index]"
    Piece piece_of(std::int64_t index) const;

    // These throw DataError, naming the record, and std::out_of_range.
    std::vector<std::byte> read(std::int64_t index) const;
    // Puts the record of indices[i] at out + i × stride. Records that lie together in the file take one read,
    // whatever their order here.
    void read_many(std::span<const std::int64_t> indices, std::byte* out, std::int64_t stride) const;
    void read_parts(std::span<const std::int64_t> indices, Part part, std::byte* out,
                    std::int64_t stride) const;

private:
    void read_from(std::int64_t index, std::int64_t offset, std::span<std::byte> out) const;

    std::shared_ptr<const OpenFile> file_;
    std::string version_;
    std::int64_t record_bytes_;
    std::int64_t header_bytes_;
    std::int64_t size_ = 0;
};

}  // namespace feedscope
