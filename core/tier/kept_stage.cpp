#include "feedscope/tier/kept_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace feedscope {
namespace {

constexpr std::int64_t kRecordBytes = sizeof(StageRecord);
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

}  // namespace

KeptStage::KeptStage(const Options& options, const SampleReader& source)
    : source_(source),
      folder_(options.folder),
      source_name_(source.identity().name),
      source_version_(version_of(source)),
      sharers_(options.sharers),
      entry_of_(source.size()) {
    std::vector<SegmentFiles> listed = SegmentFiles::list(folder_.path());
    for (const SegmentFiles& files : listed) used_ += files.bytes;
    const std::int64_t available = folder_.free_bytes() + used_;
    budget_ = options.budget.resolve(available);
    if (options.budget.exceeds(available)) {
        findings_.warnings.push_back(
            fmt::format("tiers.disk is {}, but only {} is available, so that is its budget",
                        options.budget.to_string(), format_bytes(budget_)));
    }
    load(sort_out(std::move(listed)));

    const auto found = std::count_if(entry_of_.begin(), entry_of_.end(),
                                     [](const Entry* entry) { return entry != nullptr; });
    findings_.decisions.push_back(
        {"stage", "kept",
         fmt::format("tiers.disk_dir is {}, where earlier runs left {} of the {}", folder_.path().string(),
                     format_count(static_cast<double>(found)), format_counted(source.size(), "sample"))});
}

// Removes what is outdated or over the budget, and returns this source's segments.
std::vector<SegmentFiles> KeptStage::sort_out(std::vector<SegmentFiles> listed) {
    const SegmentFiles ours = SegmentFiles::invent(folder_.path(), source_name_, source_version_);
    std::vector<SegmentFiles> own;
    std::int64_t outdated = 0;
    for (SegmentFiles& files : listed) {
        if (files.source == ours.source && files.version == ours.version) {
            own.push_back(std::move(files));
        } else if (files.source == ours.source && files.remove_unless_open()) {
            outdated += files.bytes;
        } else {
            foreign_.push_back(std::move(files));
        }
    }
    if (outdated > 0) {
        findings_.warnings.push_back(
            fmt::format("{} or its decode settings changed since it was staged; {} of the disk stage is "
                        "dropped, and read from the source again",
                        source_name_, format_bytes(outdated)));
    }

    used_ -= outdated;
    room_ = (budget_ - used_) / sharers_;
    for (make_room(0); used_ > budget_ && !own.empty(); own.pop_back()) {
        own.back().remove();
        used_ -= own.back().bytes;
    }
    room_ = (budget_ - used_) / sharers_;
    return own;
}

void KeptStage::load(const std::vector<SegmentFiles>& own) {
    std::map<Fingerprint, Entry> by_origin;
    std::int64_t damaged = 0;
    for (const SegmentFiles& files : own) {
        std::unique_ptr<StageSegment> segment = StageSegment::open(files, StageFile::Open::Existing);
        if (!segment) {
            foreign_.push_front(files);
            continue;
        }
        const std::vector<std::optional<StageRecord>> records = segment->read_records(damaged);
        for (std::int64_t number = 0; number < std::ssize(records); ++number) {
            const std::optional<StageRecord>& record = records[number];
            if (!record || record->bytes != source_.layout().bytes_at(record->extent)) continue;
            Block*& block = block_of_[record->cid];
            if (block == nullptr) block = &blocks_.emplace_back(nullptr, 0, record->bytes, record->cid);
            // Runs that shared the folder may both have stored a sample. The later copy stands.
            if (record->offset != StageRecord::kElsewhere) {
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
            "the index of the disk stage in {} had {}; those samples are read from the source again",
            folder_.path().string(), format_counted(damaged, "damaged record")));
    }

    std::map<const StageSegment*, std::int64_t> live_bytes;
    std::set<const Block*> live_blocks;
    for (std::int64_t sample = 0; sample < source_.size() && !by_origin.empty(); ++sample) {
        const auto found = by_origin.find(fingerprint_of(source_.origin(sample)));
        if (found == by_origin.end() || found->second.block->segment == nullptr) continue;
        const Entry& entry = entries_.emplace_back(found->second);
        entry_of_[sample] = &entry;
        live_bytes[entry.segment] += kRecordBytes;
        if (live_blocks.insert(entry.block).second) live_bytes[entry.block->segment] += entry.block->bytes;
    }

    // Moved out first, so that nothing is appended to them.
    const auto kept = std::stable_partition(segments_.begin(), segments_.end(), [&](const auto& segment) {
        return static_cast<double>(live_bytes[segment.get()]) >=
                   kLeastLiveShare * static_cast<double>(segment->files().bytes) ||
               !segment->start_appending();
    });
    const std::vector sparse(std::make_move_iterator(kept), std::make_move_iterator(segments_.end()));
    segments_.erase(kept, segments_.end());
    for (const std::unique_ptr<StageSegment>& segment : sparse) compact(*segment);
}

// Appends what is still in use to other segments. The open files can be read after their names are gone.
void KeptStage::compact(StageSegment& segment) {
    segment.files().remove();
    used_ -= segment.files().bytes;
    room_ += segment.files().bytes;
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

bool KeptStage::drop(std::int64_t sample, const Entry& entry) {
    const Entry* expected = &entry;
    if (!entry_of_[sample].compare_exchange_strong(expected, nullptr)) return false;
    entry.segment->drop_record(entry.record);
    return true;
}

MissReason KeptStage::keep(std::int64_t sample, const Fingerprint& version, Extent extent,
                           std::span<const std::byte> bytes, std::vector<std::string>& warnings) {
    if (std::ssize(bytes) + kRecordBytes > budget_) return MissReason::TooLarge;
    // Spares a full stage the hashing.
    if (const std::lock_guard lock(mutex_); !make_room(std::ssize(bytes) + kRecordBytes))
        return MissReason::NoRoom;
    append(sample, {.version = version, .cid = Cid::of(bytes), .extent = extent}, bytes, true, warnings);
    return find(sample) != nullptr ? MissReason::None : MissReason::NoRoom;
}

bool KeptStage::make_room(std::int64_t bytes) {
    for (; room_ < bytes && !foreign_.empty(); foreign_.pop_front()) {
        if (!foreign_.front().remove_unless_open()) continue;
        used_ -= foreign_.front().bytes;
        room_ += foreign_.front().bytes / sharers_;
    }
    return room_ >= bytes;
}

// An earlier run's segment is continued if it can be, or each short run would leave one more.
StageSegment* KeptStage::segment_to_append_to() {
    const std::int64_t full = budget_ / kSegmentsPerBudget;
    while (appending_ == nullptr || appending_->bytes() > full) {
        if (segments_tried_ == segments_.size()) {
            std::unique_ptr<StageSegment> made = StageSegment::open(
                SegmentFiles::invent(folder_.path(), source_name_, source_version_), StageFile::Open::New);
            if (!made || !made->start_appending()) return nullptr;
            appending_ = segments_.emplace_back(std::move(made)).get();
        } else if (StageSegment& earlier = *segments_[segments_tried_];
                   earlier.files().bytes <= full && earlier.start_appending()) {
            appending_ = &earlier;
        }
        ++segments_tried_;
    }
    return appending_;
}

// The block is written before its record, so a run that is killed leaves no record without one.
void KeptStage::append(std::int64_t sample, StageRecord record, std::span<const std::byte> bytes,
                       bool is_verified, std::vector<std::string>& warnings) {
    record.origin = fingerprint_of(source_.origin(sample));
    record.bytes = std::ssize(bytes);
    std::unique_lock lock(mutex_);
    const auto known = block_of_.find(record.cid);
    Block* block = known == block_of_.end() ? nullptr : known->second;
    const std::int64_t block_bytes = block == nullptr ? record.bytes : 0;
    if (find(sample) != nullptr || !make_room(block_bytes + kRecordBytes)) return;
    StageSegment* const segment = segment_to_append_to();
    bool was_written = false;
    StageSegment::Room room{};
    if (segment != nullptr) {
        room = segment->reserve(block_bytes);
        room_ -= block_bytes + kRecordBytes;
        used_ += block_bytes + kRecordBytes;
        lock.unlock();
        if (block == nullptr) record.offset = room.offset;
        was_written = segment->blocks().write(room.offset, bytes.first(block_bytes)) &&
                      segment->write_record(room.record, record);
        lock.lock();
    }
    if (!was_written) {
        folder_.complain(warnings);
        room_ = 0;
        foreign_.clear();
        return;
    }
    if (block == nullptr) {
        block = &blocks_.emplace_back(segment, room.offset, record.bytes, record.cid, is_verified);
        block_of_[record.cid] = block;
    }
    entry_of_[sample] =
        &entries_.emplace_back(Entry{record.version, record.extent, block, segment, room.record});
}

}  // namespace feedscope
