#include "feedscope/tier/cache_segment.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <utility>

#include "feedscope/base/units.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kRecordBytes = 96;
static_assert(sizeof(CacheRecord) == kRecordBytes && std::has_unique_object_representations_v<CacheRecord>);

// The format's version, then the source, its version, the time of making and the limit.
constexpr std::string_view kPrefix = "feedscope-stage1-";
constexpr std::size_t kPartLength = 16;
constexpr std::size_t kStemLength = kPrefix.size() + 4 * (kPartLength + 1) - 1;
constexpr const char* kIndex = ".index";
constexpr const char* kBlocks = ".blocks";

std::string part_of(const std::string& stem, std::size_t part) {
    return stem.substr(kPrefix.size() + part * (kPartLength + 1), kPartLength);
}

std::string name_part(std::string_view text) {
    return fmt::format("{:02x}", fmt::join(fingerprint_of(text), "")).substr(0, kPartLength);
}

std::uint64_t checksum_of(const CacheRecord& record) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(&record), offsetof(CacheRecord, checksum));
}

// A checksum shows that a record is as it was written, not that its writer was sound.
bool is_plausible(const CacheRecord& record, std::int64_t limit) {
    constexpr std::int64_t kBeyondAnyDisk = std::int64_t{1} << 60;
    const auto within = [](std::int64_t value, std::int64_t most) { return 0 <= value && value <= most; };
    return record.extent.height >= 0 &&
           within(record.extent.width, kGiB / std::max(record.extent.height, 1)) &&
           within(record.bytes, kBeyondAnyDisk) &&
           (record.offset == CacheRecord::kElsewhere ||
            within(record.offset, std::min(limit, kBeyondAnyDisk)));
}

std::span<std::byte> bytes_of(CacheRecord& record) {
    return std::as_writable_bytes(std::span(&record, 1));
}

}  // namespace

Fingerprint fingerprint_of(std::string_view text) {
    Fingerprint fingerprint;
    std::copy_n(Cid::of(text).digest.begin(), fingerprint.size(), fingerprint.begin());
    return fingerprint;
}

std::vector<SegmentFiles> SegmentFiles::list(const fs::path& folder) {
    std::map<std::string, SegmentFiles> by_age;
    std::error_code removed;  // by the user, who may at any time
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, removed)) {
        const std::string stem = entry.path().stem();
        if (stem.size() != kStemLength || !stem.starts_with(kPrefix)) continue;
        if (entry.path().extension() != kIndex && entry.path().extension() != kBlocks) continue;
        std::error_code gone;
        const auto bytes = static_cast<std::int64_t>(entry.file_size(gone));
        if (gone) continue;
        const SegmentFiles files{folder / stem, part_of(stem, 0), part_of(stem, 1),
                                 std::strtoll(part_of(stem, 3).c_str(), nullptr, 16)};
        by_age.try_emplace(part_of(stem, 2) + stem, files).first->second.bytes += bytes;
    }
    std::vector<SegmentFiles> segments;
    segments.reserve(by_age.size());
    for (auto& [age, files] : by_age) segments.push_back(std::move(files));
    return segments;
}

SegmentFiles SegmentFiles::invent(const fs::path& folder, std::string_view source, std::string_view version,
                                  std::int64_t limit) {
    SegmentFiles files{.source = name_part(source), .version = name_part(version), .limit = limit};
    files.stem = folder / fmt::format("{}{}-{}-{:016x}-{:016x}", kPrefix, files.source, files.version,
                                      std::chrono::system_clock::now().time_since_epoch().count(), limit);
    return files;
}

std::int64_t SegmentFiles::claimed_bytes() const {
    const DiskSlots blocks(stem.string() + kBlocks, DiskSlots::Open::Existing);
    return blocks.is_open() && !blocks.lock_shared() && errno == EWOULDBLOCK ? std::max(limit, bytes) : bytes;
}

void SegmentFiles::remove() const {
    std::error_code gone;
    for (const char* extension : {kIndex, kBlocks}) fs::remove(stem.string() + extension, gone);
}

bool SegmentFiles::remove_unless_open() const {
    const DiskSlots index(stem.string() + kIndex, DiskSlots::Open::Existing);
    if (index.is_open() ? !index.lock_alone() : errno != ENOENT) return false;
    remove();
    return true;
}

std::unique_ptr<CacheSegment> CacheSegment::open(const SegmentFiles& files, DiskSlots::Open how) {
    auto segment = std::make_unique<CacheSegment>(files, how);
    return segment->index_.is_open() && segment->blocks_.is_open() ? std::move(segment) : nullptr;
}

CacheSegment::CacheSegment(SegmentFiles files, DiskSlots::Open how)
    : files_(std::move(files)),
      index_(files_.stem.string() + kIndex, how),
      blocks_(files_.stem.string() + kBlocks, how) {
    if (index_.is_open()) index_.lock_shared();
}

std::vector<std::optional<CacheRecord>> CacheSegment::read_records(std::int64_t& damaged) const {
    std::vector<CacheRecord> stored(index_.size() / kRecordBytes);
    if (!index_.read(0, std::as_writable_bytes(std::span(stored)))) return {};
    std::vector<std::optional<CacheRecord>> records(stored.size());
    const std::array<std::byte, kRecordBytes> blank{};
    for (std::int64_t number = 0; number < std::ssize(stored); ++number) {
        CacheRecord& record = stored[number];
        if (record.checksum == checksum_of(record) && is_plausible(record, files_.limit)) {
            records[number] = record;
        } else if (!std::equal(blank.begin(), blank.end(), bytes_of(record).begin())) {
            ++damaged;
            index_.write(number * kRecordBytes, blank);
        }
    }
    return records;
}

bool CacheSegment::write_record(std::int64_t number, CacheRecord record) const {
    record.checksum = checksum_of(record);
    return index_.write(number * kRecordBytes, bytes_of(record));
}

void CacheSegment::drop_record(std::int64_t number) const {
    CacheRecord record;
    if (!index_.read(number * kRecordBytes, bytes_of(record)) || record.checksum != checksum_of(record))
        return;
    record.origin = {};
    write_record(number, record);
}

bool CacheSegment::start_appending() {
    if (is_appending_) return true;
    if (!blocks_.lock_alone()) return false;
    is_appending_ = true;
    end_ = {blocks_.size(), index_.size() / kRecordBytes};
    // If the blocks were cut short, the space that records point to is still theirs, to be healed in.
    std::int64_t damaged = 0;
    for (const std::optional<CacheRecord>& record : read_records(damaged)) {
        if (record && record->offset != CacheRecord::kElsewhere)
            end_.offset = std::max(end_.offset, record->offset + record->bytes);
    }
    return true;
}

std::int64_t CacheSegment::room() const noexcept {
    return files_.limit - end_.offset - end_.record * kRecordBytes;
}

CacheSegment::Room CacheSegment::reserve(std::int64_t block_bytes) noexcept {
    return std::exchange(end_, {end_.offset + block_bytes, end_.record + 1});
}

}  // namespace feedscope
