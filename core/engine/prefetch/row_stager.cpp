#include "feedscope/prefetch/row_stager.h"

#include <algorithm>
#include <cstring>

#include "feedscope/augment/pass_reach.h"
#include "feedscope/base/error.h"
#include "feedscope/prefetch/device_transfer.h"

namespace feedscope {
namespace {

// A smaller sample is copied whole in less time than it takes to draw its crop.
constexpr std::int64_t kSmallestNarrowed = 4 * kKiB;

}  // namespace

std::int64_t RowStager::narrowed_size(const PickKey& key, Extent extent) {
    std::int64_t bytes = 0;
    for (const Recipe::Output& output : recipe_.outputs()) {
        output.plan(key, extent, passes_);
        bytes +=
            aligned_for_device(passes_.empty() ? output.bytes_at(extent) : narrowed_bytes(passes_.front()));
    }
    return bytes;
}

void RowStager::lay_out(BatchJob& job, Device& device) {
    DeviceWork& work = job.device;
    work.rows.resize(job.rows.size());
    work.field_offsets.resize(job.rows.size() * recipe_.outputs().size());
    if (!job.only_loads()) work.passes.resize(job.rows.size() * recipe_.passes_in_a_row());

    std::int64_t in_piece = 0;
    const auto end_piece = [&] {
        if (in_piece > 0) work.staging.push_back(device.allocate_staging(in_piece));
        work.staging_bytes += std::exchange(in_piece, 0);
    };
    for (std::size_t index = 0; index < job.rows.size(); ++index) {
        const JobRow& row = job.rows[index];
        if (row.failure || row.is_vram_hit()) continue;
        std::int64_t bytes = aligned_for_device(recipe_.layout().bytes_at(row.extent));
        bool is_narrowed = !job.only_loads() && row.claim.placement.tier != Tier::Vram &&
                           bytes >= kSmallestNarrowed && recipe_.has_transforms();
        try {
            if (is_narrowed) bytes = narrowed_size(job.keys[index], row.extent);
        } catch (const ConfigError&) {
            // Its worker says more about a picture that does not suit the transforms.
            is_narrowed = false;
        }
        if (in_piece + bytes > DeviceTransfer::kSliceBytes) end_piece();
        work.rows[index] = {work.staging.size(), in_piece, bytes, is_narrowed};
        in_piece += bytes;
    }
    end_piece();
}

void RowStager::stage(BatchJob& job, std::int64_t index, const std::byte* sample) {
    DeviceWork& work = job.device;
    DeviceRow& row = work.rows[index];
    const SampleLayout& layout = recipe_.layout();
    const Extent extent = job.rows[index].extent;
    std::byte* const staged = row.bytes > 0 ? work.staging[row.piece].get() + row.offset : nullptr;
    if (staged != nullptr && !row.is_narrowed) std::memcpy(staged, sample, layout.bytes_at(extent));
    if (job.only_loads()) return;

    const std::size_t fields = recipe_.outputs().size();
    for (std::int64_t narrowed_end = 0, field = 0; const Recipe::Output& output : recipe_.outputs()) {
        output.plan(job.keys[index], extent, passes_);
        std::int64_t offset = layout.offset_of(field, extent);
        if (row.is_narrowed) {
            const std::byte* const from = sample + std::exchange(offset, narrowed_end);
            if (passes_.empty()) std::memcpy(staged + offset, from, output.bytes_at(extent));
            narrowed_end += aligned_for_device(
                passes_.empty() ? output.bytes_at(extent) : narrow(passes_.front(), from, staged + offset));
        }
        work.field_offsets[index * fields + field++] = offset;
        KernelRow* planned = work.passes.data() + index * recipe_.passes_in_a_row() + output.first_pass;
        for (const Pass& pass : passes_) {
            *planned = kernel_row(pass);
            row.scratch_bytes = std::max(row.scratch_bytes, scratch_bytes(*planned++));
            if (&pass != &passes_.back())
                row.between_bytes = std::max(row.between_bytes, aligned_for_device(pass.output_bytes()));
        }
    }
}

}  // namespace feedscope
