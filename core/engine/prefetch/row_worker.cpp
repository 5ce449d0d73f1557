#include "feedscope/prefetch/row_worker.h"

#include <algorithm>
#include <cstring>

#include "feedscope/base/error.h"
#include "feedscope/guard/purity_check.h"
#include "feedscope/prefetch/batch_mixer.h"
#include "feedscope/tier/integrity.h"

namespace feedscope {
namespace {

constexpr std::int64_t kPrefetchedBytes = 1024;
constexpr std::int64_t kCacheLine = 64;
constexpr std::int64_t kBytesAhead = 3 * kPrefetchedBytes;
// Timing a row takes a few microseconds, which is then a thousandth of the transforms' own time.
constexpr Nanoseconds kWorkBetweenTimedRows = 2'000'000;
constexpr Nanoseconds kShortestHang = 500'000'000;

std::uint32_t to_us(Nanoseconds duration) {
    return static_cast<std::uint32_t>(duration / 1000);
}

// Small samples lie at random in a large cache, so their time would go to waiting for memory.
// GCC drops a call to a function that only prefetches, so this must be inlined.
[[gnu::always_inline]] inline void prefetch(const Claim& claim, std::int64_t bytes) {
    if (claim.placement.tier != Tier::Ram) return;
    __builtin_prefetch(claim.turn, 1);
    for (std::int64_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(claim.address + at);
}

}  // namespace

void RowWorker::measure(BatchJob& job, std::int64_t first, Span& span) {
    meter_.begin(span, true);
    for (std::int64_t index = first; index < first + span.rows && !shared_.cancelled; ++index) {
        JobRow& row = job.rows[index];
        if (row.extent != Extent()) continue;
        const Nanoseconds start = now();
        const CurrentRead::Mark mark(current_read_, job.keys[index].sample, start);
        try {
            const std::int64_t sample = job.keys[index].sample;
            const StoredSamples* const stored = shared_.supply.stored;
            const bool is_fetched = !job.fetches.empty() && job.fetches[index];
            if (is_fetched) stored_ = job.fetches[index]->await(stored_buffer_.bytes);
            if (shared_.supply.keeps_encoded)
                job.stored_bytes[index] = is_fetched ? std::ssize(stored_.bytes()) : stored->size_of(sample);
            row.extent =
                is_fetched ? stored->extent_of(sample, stored_) : shared_.recipe.reader().extent(sample);
        } catch (...) {
            row.failure = std::current_exception();
        }
        if (const Nanoseconds took = now() - start; took >= kShortestHang) row.stalled_us = to_us(took);
    }
    meter_.book(Task::Measure, now() - span.start, span.rows, 0);
    meter_.end(span, Stage::Read, std::nullopt);
}

void RowWorker::fill(BatchJob& job, std::int64_t first, Span& span) {
    const std::int64_t end = first + span.rows;
    PerTier<std::int64_t> planned;
    for (std::int64_t index = first; index < end; ++index) {
        const Placement& placement = job.rows[index].claim.placement;
        ++planned[placement.is_hit() ? placement.tier : Tier::Source];
    }
    meter_.begin(span, planned[Tier::Disk] + planned[Tier::Source] > 0);
    read_in_bulk(job, first, end);
    // A slot may begin anywhere in a line.
    const std::int64_t prefetched =
        std::min(shared_.recipe.sample_bytes() + kCacheLine - 8, kPrefetchedBytes);
    const std::int64_t rows_ahead = kBytesAhead / prefetched;
    for (std::int64_t index = first; index < end && !shared_.cancelled.load(std::memory_order_relaxed);
         ++index) {
        if (index + rows_ahead < end) prefetch(job.rows[index + rows_ahead].claim, prefetched);
        if (!job.rows[index].failure) fill_row(job, index);
    }

    const bool transforms =
        shared_.recipe.has_transforms() && !shared_.stages_for_device && !job.only_loads();
    meter_.end(span, transforms ? Stage::Transform : Stage::Collate,
               job.only_loads() ? std::nullopt : std::optional(span.rows - planned[Tier::Vram]));
}

void RowWorker::read_in_bulk(const BatchJob& job, std::int64_t first, std::int64_t end) {
    bulk_samples_.clear();
    bulk_taken_ = 0;
    const Recipe& recipe = shared_.recipe;
    if (!reads_in_bulk(job, shared_)) return;
    for (std::int64_t index = first; index < end; ++index) {
        if (!job.rows[index].claim.placement.is_hit()) bulk_samples_.push_back(job.keys[index].sample);
    }
    if (bulk_samples_.empty()) return;

    const Nanoseconds start = now();
    const CurrentRead::Mark mark(current_read_, bulk_samples_.front(), start);
    buffer_.wanted = nullptr;
    bulk_.resize(bulk_samples_.size() * recipe.sample_bytes());
    try {
        recipe.reader().read_many(bulk_samples_, bulk_.data(), buffer_);
        bulk_us_per_sample_ = to_us((now() - start) / std::ssize(bulk_samples_));
    } catch (const DataError&) {
        // Reading them one by one finds which is to blame.
        bulk_samples_.clear();
    }
    meter_.book(Task::Source, now() - start, std::ssize(bulk_samples_),
                std::ssize(bulk_samples_) * recipe.sample_bytes());
}

const std::byte* RowWorker::take_from_bulk(PickTrace& pick) {
    pick.served = Tier::Source;
    pick.read_us = bulk_us_per_sample_;
    return bulk_.data() + bulk_taken_++ * shared_.recipe.sample_bytes();
}

void RowWorker::fill_row(BatchJob& job, std::int64_t index) {
    JobRow& row = job.rows[index];
    const Claim& claim = row.claim;
    const Placement& placement = claim.placement;
    const PickKey& key = job.keys[index];
    PickTrace& pick = job.trace.picks[index];
    pick = {key.sample, static_cast<std::int32_t>(key.repeat), placement.tier, placement.miss};

    bool intact = false;
    sample_ = key.sample;
    stored_ = {};
    try {
        if (row.is_vram_hit()) {
            if (index == job.probes.reference_row) probe_vram_hit(job, index);
            return stager_.stage(job, index, nullptr);
        }
        const std::byte* sample = nullptr;
        if (placement.is_hit()) {
            if (!await_turn(claim)) return;
            sample = read_slot(key, row, kept_bytes(job, index));
            intact = sample != nullptr;
        }
        const bool is_in_bulk = !placement.is_hit() && !bulk_samples_.empty();
        const bool is_probed = index == job.probes.reference_row || index == job.probes.row_read_twice;
        const bool keeps_encoded = shared_.supply.keeps_encoded;
        if (!intact) {
            const bool keeps_pixels = (placement.tier != Tier::Source && !keeps_encoded) ||
                                      (shared_.cached != nullptr && !shared_.cached->keeps_stored());
            sample = is_in_bulk ? take_from_bulk(pick) : read_source(job, index, keeps_pixels || is_probed);
        } else if (keeps_encoded) {
            stored_ = StoredSample({sample, static_cast<std::size_t>(job.stored_bytes[index])});
            sample = decode_kept(key, row, is_probed);
        }
        if (pick.served >= Tier::Disk && shared_.recipe.layout().varies_in_size())
            pick.bytes = static_cast<std::uint32_t>(kept_bytes(job, index));
        if (shared_.recipe.mix()) check_label_to_mix(shared_.recipe, key, sample, row.extent);
        deliver(job, index, sample);
        if (is_probed) probe(job, index, sample);
        // Filling comes last, which gives the slot's earlier readers the most time to finish.
        if (!intact && claim.turn != nullptr) {
            if (!await_turn(claim)) return;
            intact =
                fill_slot(row, keeps_encoded ? stored_.bytes() : std::span(sample, kept_bytes(job, index)));
        }
    } catch (...) {
        row.failure = std::current_exception();
    }
    if (claim.turn != nullptr && await_turn(claim)) claim.turn->finish(claim.ticket, intact);
}

// Its time is booked to no stage.
void RowWorker::probe(BatchJob& job, std::int64_t index, const std::byte* sample) {
    const Nanoseconds start = now();
    const Recipe& recipe = shared_.recipe;
    const PickKey& key = job.keys[index];
    const Extent extent = job.rows[index].extent;
    if (index == job.probes.reference_row) {
        job.probes.reference_key = key;
        for (std::size_t field = 0; field < recipe.outputs().size(); ++field)
            job.probes.reference.push_back(recipe.reference(field, key, sample, extent));
    }
    if (index == job.probes.row_read_twice &&
        (job.trace.picks[index].served == Tier::Source || job.rows[index].claim.placement.is_hit())) {
        ++findings_.checks[Guard::Purity];
        if (std::optional<Violation> violation = read_again(key, sample, extent)) {
            if (shared_.cached != nullptr) shared_.cached->discard_as_impure();
            findings_.violations.push_back(std::move(*violation));
        }
    }
    meter_.book_probe(now() - start);
}

// The host does not have the cached sample, so the delivered row is compared with what a new read gives.
void RowWorker::probe_vram_hit(BatchJob& job, std::int64_t index) {
    const std::int64_t sample = job.keys[index].sample;
    const Nanoseconds start = now();
    const CurrentRead::Mark mark(current_read_, sample, start);
    SampleBuffer again;
    shared_.recipe.reader().read(sample, again);
    meter_.book_probe(now() - start);
    if (again.extent != job.rows[index].extent)
        throw DataError(shared_.recipe.reader().origin(sample), "the picture's size changed during the run");
    job.probes.reference_is_reread = true;
    probe(job, index, again.bytes.data());
}

std::optional<Violation> RowWorker::read_again(const PickKey& key, const std::byte* sample, Extent extent) {
    const SampleReader& source =
        shared_.cached != nullptr ? shared_.cached->source() : shared_.recipe.reader();
    const CurrentRead::Mark mark(current_read_, key.sample, now());
    SampleBuffer again;
    if (!source.reads_by_batch() || bulk_samples_.empty()) {
        // The store sees to it that a remote object is the same each time.
        if (shared_.supply.is_remote && !stored_.bytes().empty()) {
            shared_.supply.stored->decode(key.sample, stored_, again);
        } else {
            source.read(key.sample, again);
        }
        return check_purity(source, key, {sample, extent}, {again.bytes.data(), again.extent});
    }
    // The very same call, since the last bit of LibTorch's arithmetic can depend on the size of the batch.
    std::vector<std::byte> batch(bulk_.size());
    source.read_many(bulk_samples_, batch.data(), again);
    return check_purity(source, key, {sample, extent}, {batch.data() + (sample - bulk_.data()), extent});
}

bool RowWorker::await_turn(const Claim& claim) {
    if (claim.turn->is_up(claim.ticket)) return true;
    const Nanoseconds start = now();
    const bool is_up = claim.turn->wait(claim.ticket, shared_.cancelled);
    meter_.book_turn(now() - start);
    return is_up;
}

std::int64_t RowWorker::kept_bytes(const BatchJob& job, std::int64_t index) const {
    return shared_.supply.keeps_encoded ? job.stored_bytes[index]
                                        : shared_.recipe.layout().bytes_at(job.rows[index].extent);
}

const std::byte* RowWorker::read_slot(const PickKey& key, const JobRow& row, std::int64_t bytes) {
    if (!row.claim.turn->intact()) return nullptr;
    if (row.claim.placement.tier == Tier::Ram) return row.claim.address;

    const Nanoseconds start = now();
    std::byte* const sample = (shared_.supply.keeps_encoded ? stored_buffer_ : buffer_).reserve(bytes);
    const bool was_read = shared_.disk->file.read(row.claim.placement.offset, std::span(sample, bytes));
    if (!was_read) shared_.disk->folder.complain(findings_.warnings);
    SlotContent& content = *row.claim.content;
    const bool verifies = was_read && !content.verified;
    if (verifies) {
        ++findings_.checks[Guard::Integrity];
        std::optional<Violation> violation =
            check_integrity(std::span(sample, bytes), content.cid, key, shared_.recipe.reader());
        content.verified = !violation;
        if (violation) findings_.violations.push_back(std::move(*violation));
    }
    meter_.book(verifies ? Task::DiskFirstRead : Task::DiskRead, now() - start, 1, bytes);
    return was_read && content.verified ? sample : nullptr;
}

const std::byte* RowWorker::decode_kept(const PickKey& key, const JobRow& row, bool whole) {
    const Nanoseconds start = now();
    want_only_what_steps_reach(key, whole);
    shared_.supply.stored->decode(key.sample, stored_, buffer_);
    meter_.book(Task::Decode, now() - start, 1, shared_.recipe.layout().bytes_at(row.extent));
    return buffer_.bytes.data();
}

void RowWorker::want_only_what_steps_reach(const PickKey& key, bool whole) {
    buffer_.wanted = nullptr;
    if (whole || shared_.sound_samples.empty()) return;
    buffer_.is_known_sound = key.sample < std::ssize(shared_.sound_samples) &&
                             shared_.sound_samples[key.sample].load(std::memory_order_relaxed);
    buffer_.wanted = [this, &key](std::size_t field, Extent extent) {
        try {
            return shared_.recipe.outputs()[field].chain.reach(key, extent, passes_);
        } catch (const ConfigError&) {
            // check_fits() says more about a picture that does not suit the steps.
            return Window{.size = extent};
        }
    };
}

// Returns None if the kept disk cache had it.
MissReason RowWorker::read_sample(const PickKey& key, SampleFetch* fetch) {
    const Supply& supply = shared_.supply;
    const CachedSource* const cached = shared_.cached;
    const auto fetch_stored = [&] {
        mark_as_stored(stored_buffer_,
                       fetch ? fetch->await(stored_buffer_.bytes)
                             : SampleFetch(*supply.stored, key.sample).await(stored_buffer_.bytes));
        stored_ = stored_in(stored_buffer_);
        buffer_.stored_bytes = std::ssize(stored_.bytes());
    };
    if (cached != nullptr && cached->keeps_stored()) {
        const MissReason miss = cached->fetch(key, stored_buffer_, findings_, fetch_stored);
        supply.stored->decode(key.sample, stored_ = stored_in(stored_buffer_), buffer_);
        return miss;
    }
    const auto read = [&] {
        if (!supply.is_remote && !supply.keeps_encoded)
            return (cached != nullptr ? cached->source() : shared_.recipe.reader()).read(key.sample, buffer_);
        fetch_stored();
        supply.stored->decode(key.sample, stored_, buffer_);
    };
    if (cached != nullptr) return cached->fetch(key, buffer_, findings_, read);
    read();
    return MissReason::FirstUse;
}

const std::byte* RowWorker::read_source(BatchJob& job, std::int64_t index, bool whole) {
    const PickKey& key = job.keys[index];
    JobRow& row = job.rows[index];
    PickTrace& pick = job.trace.picks[index];
    const Recipe& recipe = shared_.recipe;
    const std::int64_t verified_before = findings_.checks[Guard::Integrity];
    meter_.begin_read();
    const Nanoseconds start = now();
    const std::int64_t sample = key.sample;
    const CurrentRead::Mark mark(current_read_, sample, start);
    // A planned hit whose slot could not be written or read.
    if (pick.miss == MissReason::None) pick.miss = MissReason::NoRoom;
    const bool may_be_partial = sample < std::ssize(shared_.sound_samples);
    want_only_what_steps_reach(key, whole);
    const std::shared_ptr<SampleFetch> fetch = job.fetches.empty() ? nullptr : std::move(job.fetches[index]);
    const MissReason miss = read_sample(key, fetch.get());
    if (shared_.cached != nullptr) pick.miss = miss;
    const Nanoseconds wall = now() - start;
    // Written once, so that workers do not fight for its cache line.
    if (may_be_partial && !shared_.sound_samples[sample].load(std::memory_order_relaxed))
        shared_.sound_samples[sample].store(true, std::memory_order_relaxed);
    const std::int64_t bytes = recipe.layout().bytes_at(buffer_.extent);
    pick.served = pick.miss == MissReason::None ? Tier::Disk : Tier::Source;
    if (pick.served == Tier::Source) {
        pick.read_us = to_us(wall - buffer_.decode_time) + row.stalled_us;
        pick.decode_us = to_us(buffer_.decode_time);
        meter_.end_read(wall, buffer_.decode_time);
        meter_.book(Task::Source, wall, 1, bytes);
        if (buffer_.stored_bytes > 0) meter_.book(Task::Stored, 0, 1, buffer_.stored_bytes);
    } else {
        const bool verified = findings_.checks[Guard::Integrity] > verified_before;
        const bool was_encoded = shared_.cached->keeps_stored();
        meter_.book(verified ? Task::DiskFirstRead : Task::DiskRead, wall - buffer_.decode_time, 1,
                    was_encoded ? std::ssize(stored_.bytes()) : bytes);
        if (was_encoded) meter_.book(Task::Decode, buffer_.decode_time, 1, bytes);
    }

    if ((row.extent != Extent() && row.extent != buffer_.extent) ||
        (shared_.supply.keeps_encoded && std::ssize(stored_.bytes()) != job.stored_bytes[index])) {
        throw DataError(recipe.reader().origin(sample), "the picture's size changed during the run");
    }
    row.extent = buffer_.extent;
    recipe.check_fits(sample, row.extent);
    return buffer_.bytes.data();
}

bool RowWorker::fill_slot(const JobRow& row, std::span<const std::byte> kept) {
    const Nanoseconds start = now();
    bool was_written = true;
    if (row.claim.placement.tier == Tier::Ram) {
        std::memcpy(row.claim.address, kept.data(), kept.size());
    } else {
        *row.claim.content = {Cid::of(kept)};
        was_written = shared_.disk->file.write(row.claim.placement.offset, kept);
        if (!was_written) shared_.disk->folder.complain(findings_.warnings);
    }
    meter_.book(row.claim.placement.tier == Tier::Ram ? Task::RamFill : Task::DiskFill, now() - start, 1,
                std::ssize(kept));
    return was_written;
}

void RowWorker::deliver(BatchJob& job, std::int64_t index, const std::byte* sample) {
    if (shared_.stages_for_device) return stager_.stage(job, index, sample);
    const SampleLayout& layout = shared_.recipe.layout();
    const JobRow& row = job.rows[index];
    const bool is_timed = rows_until_timed_-- == 0;
    Nanoseconds timed = 0;
    for (std::size_t field = 0; field < job.outputs.size(); ++field) {
        const Recipe::Output& output = shared_.recipe.outputs()[field];
        const std::byte* const from = sample + layout.offset_of(field, row.extent);
        std::byte* const to = job.outputs[field].get() + index * output.row.bytes();
        if (output.is_plain()) {
            std::memcpy(to, from, output.bytes_at(row.extent));
        } else {
            output.plan(job.keys[index], row.extent, passes_);
            if (is_timed) {
                timed += shared_.clock.run(field, passes_, from, to, scratch_);
            } else {
                run_passes(passes_, from, to, scratch_);
            }
        }
    }
    if (is_timed) rows_until_timed_ = kWorkBetweenTimedRows / (timed + 1);
}

bool reads_in_bulk(const BatchJob& job, const RowWorker::Shared& shared) {
    const Recipe& recipe = shared.recipe;
    // A kept disk cache is asked sample by sample.
    return recipe.reader().reads_by_batch() ||
           (job.only_loads() && shared.cached == nullptr && !shared.supply.is_remote &&
            !recipe.layout().varies_in_size());
}

void close_gaps(BatchJob& job, const Recipe& recipe) {
    if (job.trace.skipped.empty()) return;
    for (std::size_t field = 0; field < job.outputs.size(); ++field) {
        const std::int64_t bytes = recipe.outputs()[field].row.bytes();
        std::byte* const rows = job.outputs[field].get();
        std::int64_t kept = 0;
        for (std::int64_t index = 0; index < std::ssize(job.rows); ++index) {
            if (!job.rows[index].failure) std::memmove(rows + bytes * kept++, rows + bytes * index, bytes);
        }
    }
}

}  // namespace feedscope
