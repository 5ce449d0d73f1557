#include "feedscope/tier/disk_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "feedscope/base/files.h"
#include "feedscope/tier/budgets.h"

namespace feedscope {
namespace {

constexpr std::int64_t kIndexBytesPerSample = sizeof(CacheRecord);
// Space is given back a segment at a time, and each is two open files.
constexpr std::int64_t kSegmentsPerBudget = 32;
// A segment is rewritten once less than this share of it is in use.
constexpr double kLeastLiveShare = 0.75;

// Blocks are bytes alone, so whatever says how to read them is part of the version.
std::string version_of(const SampleReader& source) {
    std::string version = source.identity().version;
    for (const Field& field : source.layout().fields)
        version += fmt::format("\n{} {} {}", field.name, field.type.to_string(), field.has_extent);
    return version;
}

// The hashes of those that more than one sample has, in order.
std::vector<std::size_t> shared_origins(const SampleReader& source) {
    std::vector<std::size_t> all(source.size());
    for (std::int64_t sample = 0; std::size_t & hash : all)
        hash = std::hash<std::string>()(source.origin(sample++));
    std::ranges::sort(all);
    std::vector<std::size_t> shared;
    for (std::size_t place = 1; place < all.size(); ++place) {
        if (all[place] == all[place - 1]) shared.push_back(all[place]);
    }
    return shared;
}

}  // namespace

DiskCache::DiskCache(const Options& options, const SampleReader& source)
    : source_(source),
      folder_(options.folder),
      source_name_(source.identity().name),
      source_version_(version_of(source)),
      own_(SegmentFiles::invent(folder_.path(), source_name_, source_version_, 0)),
      shared_origins_(shared_origins(source)),
      entry_of_(source.size()) {
    std::unique_ptr<DiskSlots> lock = folder_.lock();
    for (const SegmentFiles& files : SegmentFiles::list(folder_.path())) used_ += files.bytes;
    budget_ =
        resolve_budget(Tier::Disk, options.budget, free_bytes_at(folder_.path()) + used_, findings_.warnings);
    budget_ -= std::min(options.taken, budget_ / 2);
    remove_outdated();
    shrink_to_budget();
    const std::vector<std::unique_ptr<CacheSegment>> sparse = load();
    lock.reset();
    for (const std::unique_ptr<CacheSegment>& segment : sparse) compact(*segment);

    const auto found = std::count_if(entry_of_.begin(), entry_of_.end(),
                                     [](const Entry* entry) { return entry != nullptr; });
    findings_.decisions.push_back(
        {"stage", "kept",
         fmt::format("tiers.disk_dir is {}, where earlier runs left {} of the {}", folder_.path().string(),
                     format_count(static_cast<double>(found)), format_counted(source.size(), "sample"))});
}

// By its origin, an entry outlasts the files that are added before it. Where that does not tell samples
// apart, as for one picture in several rows of a table, the number does.
Fingerprint DiskCache::key_of(std::int64_t sample) const {
    const std::string origin = source_.origin(sample);
    const bool is_shared = std::ranges::binary_search(shared_origins_, std::hash<std::string>()(origin));
    return fingerprint_of(is_shared ? fmt::format("{}{}{}", origin, '\0', sample) : origin);
}

bool DiskCache::is_own(const SegmentFiles& files) const noexcept {
    return files.source == own_.source && files.version == own_.version;
}

void DiskCache::remove_outdated() {
    std::int64_t removed = 0;
    for (const SegmentFiles& files : SegmentFiles::list(folder_.path())) {
        if (files.source == own_.source && !is_own(files) && files.remove_unless_open())
            removed += files.bytes;
    }
    if (removed == 0) return;
    findings_.warnings.push_back(
        fmt::format("{} or its decode settings changed since it was cached; {} of the disk cache is dropped, "
                    "and read from the source again",
                    source_name_, format_bytes(removed)));
}

std::int64_t DiskCache::make_room(std::int64_t bytes, std::vector<std::string>& warnings) {
    const std::vector<SegmentFiles> listed = SegmentFiles::list(folder_.path());
    std::int64_t room = budget_;
    std::int64_t used = 0;
    for (const SegmentFiles& files : listed) {
        room -= files.claimed_bytes();
        used += files.bytes;
    }
    for (const SegmentFiles& files : listed) {
        if (room >= bytes || is_own(files) || !files.remove_unless_open()) continue;
        room += files.bytes;
        used -= files.bytes;
        if (std::exchange(has_warned_of_removal_, true)) continue;
        warnings.push_back(fmt::format(
            "what other sources cached in {} is being removed, oldest first, to stay within tiers.disk ({})",
            folder_.path().string(), format_bytes(budget_)));
    }
    used_ = used;
    return room;
}

void DiskCache::shrink_to_budget() {
    std::int64_t room = make_room(0, findings_.warnings);
    std::int64_t removed = 0;
    const std::vector<SegmentFiles> listed = SegmentFiles::list(folder_.path());
    for (auto files = listed.rbegin(); files != listed.rend() && room < 0; ++files) {
        if (!is_own(*files) || !files->remove_unless_open()) continue;
        room += files->bytes;
        removed += files->bytes;
    }
    if (removed == 0) return;
    used_ -= removed;
    findings_.warnings.push_back(
        fmt::format("{} of the disk cache in {} is removed, to stay within tiers.disk ({})",
                    format_bytes(removed), folder_.path().string(), format_bytes(budget_)));
}

std::vector<std::unique_ptr<CacheSegment>> DiskCache::load() {
    std::map<Fingerprint, Entry> by_origin;
    std::int64_t damaged = 0;
    for (const SegmentFiles& files : SegmentFiles::list(folder_.path())) {
        if (!is_own(files)) continue;
        std::unique_ptr<CacheSegment> segment = CacheSegment::open(files, DiskSlots::Open::Existing);
        if (!segment) {
            if (files.remove_unless_open()) used_ -= files.bytes;
            continue;
        }
        const std::vector<std::optional<CacheRecord>> records = segment->read_records(damaged);
        for (std::int64_t number = 0; number < std::ssize(records); ++number) {
            const std::optional<CacheRecord>& record = records[number];
            if (!record || record->bytes != source_.layout().bytes_at(record->extent)) continue;
            Block*& block = block_of_[record->cid.digest];
            if (block == nullptr) block = &blocks_.emplace_back(*record);
            // Runs that shared the folder may both have stored a sample. The later copy stands.
            if (record->offset != CacheRecord::kElsewhere) {
                block->segment = segment.get();
                block->offset = record->offset;
            }
            by_origin[record->origin] = {record->version, record->extent, block, segment.get(), number};
        }
        segments_.push_back(std::move(segment));
    }
    std::erase_if(block_of_, [](const auto& known) { return known.second->segment == nullptr; });
    if (damaged > 0) {
        findings_.warnings.push_back(fmt::format(
            "the index of the disk cache in {} had {}; those samples are read from the source again",
            folder_.path().string(), format_counted(damaged, "damaged record")));
    }

    std::map<const CacheSegment*, std::int64_t> live_bytes;
    std::set<const Block*> live_blocks;
    for (std::int64_t sample = 0; sample < source_.size() && !by_origin.empty(); ++sample) {
        const auto found = by_origin.find(key_of(sample));
        if (found == by_origin.end() || found->second.block->segment == nullptr) continue;
        const Entry& entry = entries_.emplace_back(found->second);
        entry_of_[sample] = &entry;
        live_bytes[entry.segment] += kIndexBytesPerSample;
        if (live_blocks.insert(entry.block).second) live_bytes[entry.block->segment] += entry.block->bytes;
    }

    const auto kept = std::stable_partition(segments_.begin(), segments_.end(), [&](const auto& segment) {
        return static_cast<double>(live_bytes[segment.get()]) >=
                   kLeastLiveShare * static_cast<double>(segment->files().bytes) ||
               !segment->start_appending();
    });
    std::vector sparse(std::make_move_iterator(kept), std::make_move_iterator(segments_.end()));
    segments_.erase(kept, segments_.end());
    for (const std::unique_ptr<CacheSegment>& segment : sparse) {
        segment->files().remove();
        used_ -= segment->files().bytes;
    }
    return sparse;
}

// Appends what is still in use to other segments. The open files can be read after their names are gone.
void DiskCache::compact(CacheSegment& segment) {
    std::erase_if(block_of_, [&](const auto& known) { return known.second->segment == &segment; });
    std::vector<std::byte> bytes;
    for (std::int64_t sample = 0; sample < source_.size(); ++sample) {
        const Entry* const entry = find(sample);
        if (entry == nullptr || (entry->segment != &segment && entry->block->segment != &segment)) continue;
        const Block& block = *entry->block;
        drop(sample, *entry);
        bytes.resize(block.bytes);
        if (!block.segment->blocks().read(block.offset, bytes)) continue;
        append(sample, {.version = entry->version, .cid = block.cid, .extent = entry->extent}, bytes, false,
               findings_.warnings);
    }
}

bool DiskCache::drop(std::int64_t sample, const Entry& entry) {
    const Entry* expected = &entry;
    if (!entry_of_[sample].compare_exchange_strong(expected, nullptr)) return false;
    entry.segment->drop_record(entry.record);
    return true;
}

MissReason DiskCache::keep(std::int64_t sample, const Fingerprint& version, Extent extent,
                           std::span<const std::byte> bytes, std::vector<std::string>& warnings) {
    if (std::ssize(bytes) + kIndexBytesPerSample > budget_) return MissReason::TooLarge;
    // Spares a full cache the hashing.
    if (const std::lock_guard lock(mutex_);
        segment_with_room(std::ssize(bytes) + kIndexBytesPerSample, warnings) == nullptr)
        return MissReason::NoRoom;
    append(sample, {.version = version, .cid = Cid::of(bytes), .extent = extent}, bytes, true, warnings);
    return find(sample) != nullptr ? MissReason::None : MissReason::NoRoom;
}

void DiskCache::discard() {
    const std::lock_guard lock(mutex_);
    refused_bytes_ = 0;
    appending_ = nullptr;
    for (const SegmentFiles& files : SegmentFiles::list(folder_.path())) {
        if (is_own(files)) files.remove();
    }
    used_ = 0;
}

// A run claims the budget a segment at a time. An earlier run's segment is continued if it can be, or each
// short run would leave one more.
CacheSegment* DiskCache::segment_with_room(std::int64_t bytes, std::vector<std::string>& warnings) {
    if (appending_ != nullptr && appending_->room() >= bytes) return appending_;
    if (bytes >= refused_bytes_) return nullptr;
    const std::unique_ptr<DiskSlots> lock = folder_.lock();
    const std::int64_t room = make_room(bytes, warnings);
    for (const std::unique_ptr<CacheSegment>& earlier : segments_) {
        const std::int64_t unused = earlier->files().limit - earlier->files().bytes;
        if (unused >= bytes && unused <= room && earlier->start_appending() && earlier->room() >= bytes)
            return appending_ = earlier.get();
    }
    if (room < bytes) {
        refused_bytes_ = bytes;
        return nullptr;
    }
    const std::int64_t limit = std::clamp(budget_ / kSegmentsPerBudget, bytes, room) / bytes * bytes;
    std::unique_ptr<CacheSegment> made = CacheSegment::open(
        SegmentFiles::invent(folder_.path(), source_name_, source_version_, limit), DiskSlots::Open::New);
    if (made && made->start_appending()) return appending_ = segments_.emplace_back(std::move(made)).get();
    folder_.complain(warnings);
    refused_bytes_ = 0;
    return nullptr;
}

// The block is written before its record, so a run that is killed leaves no record without one.
void DiskCache::append(std::int64_t sample, CacheRecord record, std::span<const std::byte> bytes,
                       bool is_verified, std::vector<std::string>& warnings) {
    record.origin = key_of(sample);
    record.bytes = std::ssize(bytes);
    std::unique_lock lock(mutex_);
    const auto known = block_of_.find(record.cid.digest);
    Block* block = known == block_of_.end() ? nullptr : known->second;
    const std::int64_t block_bytes = block == nullptr ? record.bytes : 0;
    CacheSegment* const segment =
        find(sample) == nullptr ? segment_with_room(block_bytes + kIndexBytesPerSample, warnings) : nullptr;
    if (segment == nullptr) return;
    const CacheSegment::Room room = segment->reserve(block_bytes);
    used_ += block_bytes + kIndexBytesPerSample;
    lock.unlock();
    if (block == nullptr) record.offset = room.offset;
    const bool was_written = segment->blocks().write(room.offset, bytes.first(block_bytes)) &&
                             segment->write_record(room.record, record);
    if (!was_written) folder_.complain(warnings);
    lock.lock();
    if (!was_written) {
        refused_bytes_ = 0;
        appending_ = nullptr;
        return;
    }
    if (block == nullptr) {
        block = &blocks_.emplace_back(record);
        block->segment = segment;
        block->offset = room.offset;
        block->verified = is_verified;
        block_of_[record.cid.digest] = block;
    }
    entry_of_[sample] =
        &entries_.emplace_back(Entry{record.version, record.extent, block, segment, room.record});
}

}  // namespace feedscope
