#pragma once
#include <atomic>
#include <span>
#include <vector>

#include "feedscope/augment/transform_clock.h"
#include "feedscope/prefetch/current_read.h"
#include "feedscope/prefetch/part_meter.h"
#include "feedscope/prefetch/read_ahead.h"
#include "feedscope/prefetch/row_stager.h"

namespace feedscope {

// One worker thread's way of moving bytes, with its own scratch memory. A row that fails keeps its
// exception; the other rows go on.
class RowWorker {
public:
    struct Shared {
        const Recipe& recipe;
        const DiskStage* disk;       // null without a temporary stage
        const CachedSource* cached;  // null without a kept one
        bool stages_for_device;      // rows are staged as stored, and the device runs their steps
        const std::atomic<bool>& cancelled;
        // By sample, for pictures: it has been read without fault.
        std::span<std::atomic<bool>> sound_samples;
        TransformClock& clock;
        Supply supply;
    };

    RowWorker(const Shared& shared, CurrentRead& current_read)
        : shared_(shared), current_read_(current_read), stager_(shared.recipe) {
        if (!shared.supply.on_picture) return;
        buffer_.on_picture = [this](std::span<const std::byte> file, Extent extent) {
            shared_.supply.on_picture(sample_, file, extent);
        };
    }

    // Both work on `span.rows` rows from `first`, and record their times in `span`.
    void measure(BatchJob& job, std::int64_t first, Span& span);
    void fill(BatchJob& job, std::int64_t first, Span& span);

    // What it has come across, for the caller to take; usually nothing.
    Findings& findings() noexcept { return findings_; }
    PartMeter& meter() noexcept { return meter_; }

private:
    void read_in_bulk(const BatchJob& job, std::int64_t first, std::int64_t end);
    void fill_row(BatchJob& job, std::int64_t index);
    bool await_turn(const Claim& claim);
    std::int64_t kept_bytes(const BatchJob& job, std::int64_t index) const;
    const std::byte* read_slot(const PickKey& key, const JobRow& row, std::int64_t bytes);
    const std::byte* decode_kept(const PickKey& key, const JobRow& row, bool whole);
    void want_only_what_steps_reach(const PickKey& key, bool whole);
    MissReason read_sample(const PickKey& key, SampleFetch* fetch);
    const std::byte* read_source(BatchJob& job, std::int64_t index, bool whole);
    const std::byte* take_from_bulk(PickTrace& pick);
    void probe_vram_hit(BatchJob& job, std::int64_t index);
    void probe(BatchJob& job, std::int64_t index, const std::byte* sample);
    std::optional<Violation> read_again(const PickKey& key, const std::byte* sample, Extent extent);
    bool fill_slot(const JobRow& row, std::span<const std::byte> kept);
    void deliver(BatchJob& job, std::int64_t index, const std::byte* sample);

    Shared shared_;
    CurrentRead& current_read_;
    RowStager stager_;
    SampleBuffer buffer_;
    SampleBuffer stored_buffer_;
    std::int64_t sample_ = 0;  // the current row's
    StoredSample stored_;      // the current row's, where this worker has fetched it or found it in a tier
    std::vector<Pass> passes_;
    KernelScratch scratch_;
    PartMeter meter_;
    Findings findings_;
    std::int64_t rows_until_timed_ = 1;  // a worker's very first row also allocates

    // The part's planned misses, where they were read together.
    std::vector<std::int64_t> bulk_samples_;
    std::vector<std::byte> bulk_;
    std::size_t bulk_taken_ = 0;
    std::uint32_t bulk_us_per_sample_ = 0;
};

// Whether the job's misses go through SampleReader::read_many().
bool reads_in_bulk(const BatchJob& job, const RowWorker::Shared& shared);

// Moves the rows of a batch in host memory up over its skipped ones.
void close_gaps(BatchJob& job, const Recipe& recipe);

}  // namespace feedscope
