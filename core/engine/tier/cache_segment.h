#pragma once
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/block/cid.h"
#include "feedscope/block/sample_layout.h"
#include "feedscope/tier/disk_slots.h"

// The files of a kept disk cache. docs/tiers.md gives the format, which later releases must still read.
namespace feedscope {

// The first half of a text's SHA-256.
using Fingerprint = std::array<std::uint8_t, 16>;
Fingerprint fingerprint_of(std::string_view text);

// One sample in a segment's index, as it lies in the file.
struct CacheRecord {
    static constexpr std::int64_t kElsewhere = -1;

    Fingerprint origin{};  // zeros once the entry is dropped; its block may still serve others
    Fingerprint version{};
    Cid cid;
    std::int64_t offset = kElsewhere;  // in this segment's blocks, unless another record placed this block
    std::int64_t bytes = 0;
    Extent extent;
    std::uint64_t checksum = 0;  // CRC-32 of the members above
};

// A segment as a folder's listing shows it.
struct SegmentFiles {
    std::filesystem::path stem;
    std::string source;  // in hex, as is the version
    std::string version;
    std::int64_t limit = 0;  // that it may grow to
    std::int64_t bytes = 0;

    // Only files that are named as segments are; the oldest first.
    static std::vector<SegmentFiles> list(const std::filesystem::path& folder);
    // Named by the time, so under the folder's lock no other run has the name.
    static SegmentFiles invent(const std::filesystem::path& folder, std::string_view source,
                               std::string_view version, std::int64_t limit);

    // What it takes of the budget: its limit while a run may append to it, and otherwise its bytes.
    std::int64_t claimed_bytes() const;

    // Runs that have it open go on reading it.
    void remove() const;
    bool remove_unless_open() const;
};

// Blocks packed end to end in one file, and their records in another. Both only grow, and a block is never
// replaced by other content, so runs can share a segment. One at a time may append to it.
class CacheSegment {
public:
    // Where a block and its record are to go.
    struct Room {
        std::int64_t offset;
        std::int64_t record;
    };

    // Null on failure, with errno set.
    static std::unique_ptr<CacheSegment> open(const SegmentFiles& files, DiskSlots::Open how);
    CacheSegment(SegmentFiles files, DiskSlots::Open how);

    const SegmentFiles& files() const noexcept { return files_; }
    const DiskSlots& blocks() const noexcept { return blocks_; }

    // By number; empty for one that was never written. One that is damaged is erased, and counted.
    std::vector<std::optional<CacheRecord>> read_records(std::int64_t& damaged) const;
    bool write_record(std::int64_t number, CacheRecord record) const;
    void drop_record(std::int64_t number) const;

    // False if another run is appending. The two after it need it, and one thread at a time.
    bool start_appending();
    std::int64_t room() const noexcept;
    Room reserve(std::int64_t block_bytes) noexcept;

private:
    SegmentFiles files_;
    DiskSlots index_;   // locked shared by each run that has it open
    DiskSlots blocks_;  // locked by the one that appends
    bool is_appending_ = false;
    Room end_{};
};

}  // namespace feedscope
