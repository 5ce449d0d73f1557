#include "feedscope/loader/batch_planner.h"

namespace feedscope {
namespace {

// Lets the gather kernel move 16 bytes at a time.
constexpr std::int64_t kStagingAlignment = 16;

}  // namespace

BatchPlanner::BatchPlanner(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device)
    : recipe_(recipe), schedule_(schedule), tiers_(tiers), device_(device) {
    const bool places_by_size = tiers.budgets().sum() > 0 || device.has_own_memory();
    if (recipe.layout().varies_in_size() && places_by_size) extents_.resize(schedule.samples());
}

bool BatchPlanner::open(BatchJob& job) const {
    const std::int64_t rows = schedule_.rows_in(job.step);
    job.keys.resize(rows);
    job.rows.resize(rows);
    job.trace.picks.resize(rows);
    bool has_unknown_sizes = false;
    for (std::int64_t row = 0; row < rows; ++row) {
        job.keys[row] = schedule_.key_at(job.epoch, job.step * schedule_.batch_size() + row);
        if (extents_.empty()) continue;
        job.rows[row].extent = extents_[job.keys[row].sample];
        has_unknown_sizes |= job.rows[row].extent == Extent();
    }
    return has_unknown_sizes;
}

void BatchPlanner::plan(BatchJob& job) {
    const std::int64_t uniform_bytes = recipe_.sample_bytes();
    for (std::int64_t index = 0; index < std::ssize(job.rows); ++index) {
        JobRow& row = job.rows[index];
        if (row.failure) continue;
        const std::int64_t sample = job.keys[index].sample;
        if (!extents_.empty()) {
            // The first measurement stands, because a slot may have been cut to it.
            if (extents_[sample] == Extent()) extents_[sample] = row.extent;
            row.extent = extents_[sample];
        }
        const std::int64_t bytes = extents_.empty() ? uniform_bytes : recipe_.layout().bytes_at(row.extent);
        row.claim = tiers_.claim(sample, bytes, job.epoch, job.step * schedule_.batch_size() + index);

        const Placement& placement = row.claim.placement;
        if (device_.has_own_memory() && !(placement.is_hit() && placement.tier == Tier::Vram)) {
            row.staging_offset = job.staging_bytes;
            job.staging_bytes += round_up(bytes, kStagingAlignment);
        }
    }
    job.trace.used_bytes = tiers_.planner().used_bytes();
    job.trace.evictions = tiers_.planner().take_evictions();

    if (job.staging_bytes > 0) job.staging = device_.allocate_staging(job.staging_bytes);
    for (const Recipe::Output& output : recipe_.outputs()) {
        job.outputs.push_back(device_.allocate(output.row.bytes() * std::ssize(job.rows)));
    }
}

void BatchPlanner::abandon(const BatchJob& job) {
    for (const JobRow& row : job.rows) tiers_.abandon(row.claim);
}

void BatchPlanner::seek(std::uint64_t epoch, std::int64_t step) {
    tiers_.planner().seek(epoch, step * schedule_.batch_size());
}

}  // namespace feedscope
