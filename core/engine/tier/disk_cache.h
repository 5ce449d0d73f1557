#pragma once
#include <atomic>
#include <deque>
#include <limits>
#include <map>
#include <mutex>

#include "feedscope/base/units.h"
#include "feedscope/residency/tier.h"
#include "feedscope/source/sample_reader.h"
#include "feedscope/tier/cache_segment.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

// One source's samples in a folder that outlasts the run: blocks stored once by content id, and an entry for
// each sample that names its block. Any thread may call it, and find() takes no lock.
//
// The budget covers every segment in the folder, whichever run writes it. Those of other sources give way,
// oldest first, unless a run has them open.
class DiskCache {
public:
    struct Options {
        std::filesystem::path folder;
        Budget budget;
        std::int64_t taken = 0;  // of the budget, by downloads; no more than half is given up
    };

    struct Block {
        explicit Block(const CacheRecord& record) : bytes(record.bytes), cid(record.cid) {}

        const CacheSegment* segment = nullptr;
        std::int64_t offset = 0;
        std::int64_t bytes;
        Cid cid;
        std::atomic<bool> verified = false;  // in this run
        std::atomic<bool> reported = false;
    };

    // It lives as long as the cache, even once dropped.
    struct Entry {
        Fingerprint version;
        Extent extent;
        Block* block;
        const CacheSegment* segment;  // of its record
        std::int64_t record;
    };

    // Takes up what earlier runs left, and gives back the space of what is outdated. `source` must outlive
    // it. Throws ConfigError if it cannot write the folder.
    DiskCache(const Options& options, const SampleReader& source);

    const StageFolder& folder() const noexcept { return folder_; }
    std::int64_t budget() const noexcept { return budget_; }
    std::int64_t used_bytes() const noexcept { return used_; }
    // What was found on opening.
    const Findings& findings() const noexcept { return findings_; }

    const Entry* find(std::int64_t sample) const noexcept { return entry_of_[sample]; }
    // False if it is gone already.
    bool drop(std::int64_t sample, const Entry& entry);

    // None if the sample is now kept; otherwise why not. A failure to write adds a warning.
    MissReason keep(std::int64_t sample, const Fingerprint& version, Extent extent,
                    std::span<const std::byte> bytes, std::vector<std::string>& warnings);

    // Removes this source's files and keeps nothing more, for a source that has proved impure.
    void discard();

private:
    Fingerprint key_of(std::int64_t sample) const;
    bool is_own(const SegmentFiles& files) const noexcept;
    void remove_outdated();
    // Needs the folder's lock. Returns the room that the budget leaves, which may be negative.
    std::int64_t make_room(std::int64_t bytes, std::vector<std::string>& warnings);
    void shrink_to_budget();
    // Returns the segments that are mostly unused, which it leaves out of segments_.
    std::vector<std::unique_ptr<CacheSegment>> load();
    void compact(CacheSegment& segment);
    CacheSegment* segment_with_room(std::int64_t bytes, std::vector<std::string>& warnings);
    void append(std::int64_t sample, CacheRecord record, std::span<const std::byte> bytes, bool is_verified,
                std::vector<std::string>& warnings);

    const SampleReader& source_;
    StageFolder folder_;
    std::string source_name_;
    std::string source_version_;
    SegmentFiles own_;  // any of this source's segments is named like it
    std::int64_t budget_ = 0;

    Findings findings_;
    const std::vector<std::size_t> shared_origins_;
    std::vector<std::atomic<const Entry*>> entry_of_;

    std::mutex mutex_;
    std::atomic<std::int64_t> used_ = 0;
    std::int64_t refused_bytes_ = std::numeric_limits<std::int64_t>::max();  // the least that found no room
    bool has_warned_of_removal_ = false;
    std::vector<std::unique_ptr<CacheSegment>> segments_;
    CacheSegment* appending_ = nullptr;

    std::deque<Block> blocks_;
    std::map<decltype(Cid::digest), Block*> block_of_;
    std::deque<Entry> entries_;
};

}  // namespace feedscope
