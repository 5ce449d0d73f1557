#include "feedscope/prefetch/device_transfer.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "feedscope/prefetch/batch_mixer.h"

namespace feedscope {
namespace {

// All rows share a pass's program, if it has one.
std::span<const Instruction> program_of(const KernelRow& row) {
    const Instruction* const code = row.pass.program;
    return {code, static_cast<std::size_t>(code != nullptr ? length_of(code) : 0)};
}

std::int64_t working_bytes(const DeviceRow& row) {
    return row.scratch_bytes + 2 * row.between_bytes;
}

}  // namespace

struct DeviceTransfer::Slice {
    std::vector<std::size_t> rows;  // those that have not failed
    std::size_t end_row = 0;
    std::int64_t first_output = 0;
    // Its stretch of one piece of the staging.
    std::size_t piece = 0;
    std::int64_t offset = 0;
    std::int64_t upload_bytes = 0;
    std::int64_t working_bytes = 0;
};

// The kernels' rows and programs, which cross the bus together.
class DeviceTransfer::Tables {
public:
    template <class Row>
    struct Table {
        std::span<Row> staged;
        const Row* on_device = nullptr;
    };

    Tables(std::byte* staged, const std::byte* on_device) : staged_(staged), on_device_(on_device) {}

    template <class Row>
    Table<Row> add(std::size_t rows) {
        const std::int64_t at = std::exchange(bytes_, bytes_ + rows * sizeof(Row));
        return {{reinterpret_cast<Row*>(staged_ + at), rows}, reinterpret_cast<const Row*>(on_device_ + at)};
    }
    template <class Row>
    Table<Row> add(std::span<const Row> rows) {
        const Table<Row> table = add<Row>(rows.size());
        std::ranges::copy(rows, table.staged.begin());
        return table;
    }
    std::int64_t bytes() const noexcept { return bytes_; }

    // Each in the order of their launches.
    std::vector<Table<KernelRow>> passes;
    std::vector<Table<CopyRow>> copies;

private:
    std::byte* staged_;
    const std::byte* on_device_;
    std::int64_t bytes_ = 0;
};

void DeviceTransfer::queue(BatchJob& job) {
    pass_on_failures(job);
    job.settle_failures(recipe_);
    if (job.failure) return;

    job.device.span = {
        .worker = Span::kCopyStream, .rows = static_cast<std::int32_t>(job.rows.size()), .start = now()};
    for (std::size_t field = 0; field < recipe_.outputs().size() && !job.only_loads(); ++field) {
        job.outputs.push_back(device_.allocate(
            recipe_.outputs()[field].bytes_at(job.extent()) * std::ssize(job.rows), Stream::Kernels));
    }
    for (Slice slice; slice.end_row < job.rows.size();) {
        slice = slice_from(job, slice.end_row, slice.first_output + std::ssize(slice.rows));
        if (!slice.rows.empty()) queue_slice(job, slice);
    }
    if (recipe_.mix() && !job.only_loads()) job.device.queued.push_back(queue_mix(recipe_, job, device_));
}

void DeviceTransfer::await(BatchJob& job) {
    // Its memory is let go however this ends.
    DeviceWork work = std::move(job.device);
    if (!work.queued.empty()) work.queued.back().done->wait();
    if (job.failure) return;

    Span& span = work.span;
    for (const QueuedSlice& slice : work.queued) {
        span.work[Stage::Transfer] += slice.uploaded->since(*slice.upload_begun);
        span.work[Stage::Transform] += slice.augmented->since(*slice.kernels_begun);
        span.work[Stage::Collate] += slice.done->since(*slice.augmented);
    }
    // Batches overlap on the device, but the copy stream is drawn as one lane.
    span.start = std::max(span.start, last_ended_);
    span.end = last_ended_ = now();
    job.trace.spans.push_back(span);

    std::int64_t stored_bytes = 0;
    for (std::size_t index = 0; index < job.rows.size(); ++index) {
        if (work.rows[index].bytes > 0) stored_bytes += recipe_.layout().bytes_at(job.rows[index].extent);
    }
    // The emulated device's work is the transfer thread's own.
    const auto book = [&](Task task, std::int64_t count, std::int64_t bytes, Nanoseconds wall) {
        const bool sleeps = device_.info().kind == DeviceKind::Cuda;
        job.trace.costs[task] += {count, bytes, sleeps ? 0 : wall, sleeps ? wall : 0};
    };
    book(Task::Upload, 1, work.staging_bytes, span.work[Stage::Transfer]);
    book(Task::DeviceRow, span.rows, stored_bytes, span.work.sum() - span.work[Stage::Transfer]);
}

void DeviceTransfer::release() {
    inbound_ = {};
    scratch_ = {};
}

void DeviceTransfer::pass_on_failures(BatchJob& job) {
    for (JobRow& row : job.rows) {
        const Placement& placement = row.claim.placement;
        if (placement.tier != Tier::Vram) continue;
        if (placement.is_hit()) {
            if (const auto failed = failed_slots_.find(placement.slot); failed != failed_slots_.end())
                row.failure = failed->second;
        } else if (row.failure) {
            failed_slots_[placement.slot] = row.failure;
        } else {
            failed_slots_.erase(placement.slot);
        }
    }
}

DeviceTransfer::Slice DeviceTransfer::slice_from(const BatchJob& job, std::size_t first_row,
                                                 std::int64_t first_output) const {
    Slice slice{.end_row = first_row, .first_output = first_output};
    for (; slice.end_row < job.rows.size(); ++slice.end_row) {
        if (job.rows[slice.end_row].failure) continue;
        const DeviceRow& row = job.device.rows[slice.end_row];
        if (!slice.rows.empty() && slice.working_bytes + working_bytes(row) > kSliceBytes) break;
        if (row.bytes > 0) {
            if (slice.upload_bytes == 0)
                std::tie(slice.piece, slice.offset) = std::pair(row.piece, row.offset);
            if (row.piece != slice.piece) break;
            slice.upload_bytes = row.offset + row.bytes - slice.offset;
        }
        slice.working_bytes += working_bytes(row);
        slice.rows.push_back(slice.end_row);
    }
    return slice;
}

std::byte* DeviceTransfer::with_room(Buffer& buffer, std::int64_t bytes, Stream first_user) {
    if (bytes > buffer.bytes) {
        // Few sizes, so that it soon stops growing.
        const auto size = bytes > kSliceBytes
                              ? round_up(bytes, kSliceBytes / 4)
                              : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes));
        buffer = {device_.allocate(size, first_user), size};
    }
    return buffer.memory.get();
}

// Slots are filled only after all of the slice's rows are made. So a hit on a slot that an earlier row of
// this slice fills reads that row's upload, and of several fills of one slot only the last is done.
std::vector<const std::byte*> DeviceTransfer::locate_samples(const BatchJob& job, const Slice& slice,
                                                             const std::byte* uploaded,
                                                             std::vector<CopyRow>& fills) const {
    std::vector<const std::byte*> samples;
    samples.reserve(slice.rows.size());
    std::unordered_map<std::uint32_t, CopyRow> by_slot;
    for (const std::size_t index : slice.rows) {
        const JobRow& row = job.rows[index];
        const Placement& placement = row.claim.placement;
        if (row.is_vram_hit()) {
            const auto fill = by_slot.find(placement.slot);
            samples.push_back(fill == by_slot.end() ? row.claim.address : fill->second.from);
            continue;
        }
        samples.push_back(uploaded + (job.device.rows[index].offset - slice.offset));
        if (placement.tier == Tier::Vram)
            by_slot[placement.slot] = {samples.back(), row.claim.address,
                                       recipe_.layout().bytes_at(row.extent)};
    }
    for (const auto& [slot, fill] : by_slot) fills.push_back(fill);
    return samples;
}

void DeviceTransfer::tabulate_field(const BatchJob& job, const Slice& slice, std::size_t field,
                                    const std::vector<const std::byte*>& samples, Tables& tables) const {
    const Recipe::Output& output = recipe_.outputs()[field];
    const DeviceWork& work = job.device;
    const std::size_t rows = slice.rows.size();
    const std::int64_t row_bytes = output.bytes_at(job.extent());
    const auto stored = [&](std::size_t i) {
        return samples[i] + work.field_offsets[slice.rows[i] * job.outputs.size() + field];
    };
    const auto delivered = [&](std::size_t i) {
        return job.outputs[field].get() + (slice.first_output + i) * row_bytes;
    };
    if (output.is_plain()) {
        const std::span<CopyRow> copies = tables.copies.emplace_back(tables.add<CopyRow>(rows)).staged;
        for (std::size_t i = 0; i < rows; ++i) copies[i] = {stored(i), delivered(i), row_bytes};
    }
    for (std::size_t pass = output.first_pass; pass < output.end_pass; ++pass) {
        const auto planned = [&](std::size_t i) -> const KernelRow& {
            return work.passes[slice.rows[i] * recipe_.passes_in_a_row() + pass];
        };
        const Instruction* const program = tables.add(program_of(planned(0))).on_device;
        const std::span<KernelRow> table = tables.passes.emplace_back(tables.add<KernelRow>(rows)).staged;
        std::byte* working = scratch_.memory.get();
        for (std::size_t i = 0; i < rows; ++i) {
            const DeviceRow& needs = work.rows[slice.rows[i]];
            const auto count_run = [own = &planned(i) - pass](std::size_t first, std::size_t end) {
                return std::count_if(own + first, own + end,
                                     [](const KernelRow& each) { return !each.pass.is_skipped; });
            };
            // Passes take two places in turn for what they hand on.
            const auto between = [&](std::int64_t after) {
                return working + after % 2 * needs.between_bytes;
            };
            const std::int64_t earlier = count_run(output.first_pass, pass);
            KernelRow& row = table[i] = planned(i);
            row.input = earlier == 0 ? stored(i) : between(earlier - 1);
            row.output = count_run(pass + 1, output.end_pass) == 0 ? delivered(i) : between(earlier);
            row.scratch = working + 2 * needs.between_bytes;
            if (row.pass.program != nullptr) row.pass.program = program;
            working += working_bytes(needs);
        }
    }
}

void DeviceTransfer::queue_slice(BatchJob& job, const Slice& slice) {
    const Nanoseconds start = now();
    DeviceWork& work = job.device;
    const std::size_t passes = job.only_loads() ? 0 : recipe_.passes_in_a_row();
    std::size_t most_table_bytes =
        slice.rows.size() * (passes * sizeof(KernelRow) + (job.outputs.size() + 1) * sizeof(CopyRow));
    for (std::size_t pass = 0; pass < passes; ++pass)
        most_table_bytes += program_of(work.passes[slice.rows.front() * passes + pass]).size_bytes();

    std::swap(inbound_[0], inbound_[1]);
    Buffer& inbound = inbound_[0];
    std::byte* const uploaded = with_room(inbound, slice.upload_bytes + most_table_bytes, Stream::Upload);
    with_room(scratch_, slice.working_bytes, Stream::Kernels);
    const Memory staged_tables = device_.allocate_staging(most_table_bytes);
    Tables tables(staged_tables.get(), uploaded + slice.upload_bytes);
    std::vector<CopyRow> fills;
    const std::vector<const std::byte*> samples = locate_samples(job, slice, uploaded, fills);
    for (std::size_t field = 0; field < job.outputs.size(); ++field)
        tabulate_field(job, slice, field, samples, tables);
    tables.copies.push_back(tables.add<CopyRow>(fills));
    work.span.work[Stage::Collate] += now() - start;

    QueuedSlice queued{{inbound.memory, scratch_.memory, staged_tables}};
    if (inbound.last_read) device_.hold_back(Stream::Upload, *inbound.last_read);
    queued.upload_begun = device_.mark(Stream::Upload);
    if (slice.upload_bytes > 0)
        device_.upload(uploaded, work.staging[slice.piece].get() + slice.offset, slice.upload_bytes);
    device_.upload(uploaded + slice.upload_bytes, staged_tables.get(), tables.bytes());
    queued.uploaded = device_.mark(Stream::Upload);

    device_.hold_back(Stream::Kernels, *queued.uploaded);
    queued.kernels_begun = device_.mark(Stream::Kernels);
    for (const auto& [staged, on_device] : tables.passes) device_.augment(on_device, staged);
    queued.augmented = device_.mark(Stream::Kernels);
    for (const auto& [staged, on_device] : tables.copies) device_.gather(on_device, staged);
    queued.done = inbound.last_read = device_.mark(Stream::Kernels);
    work.queued.push_back(std::move(queued));
}

}  // namespace feedscope
