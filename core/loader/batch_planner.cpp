#include "feedscope/loader/batch_planner.h"

#include <algorithm>

namespace feedscope {
namespace {

// Guards probe at counts of 0, 8, 64, 512 and so on, so their cost fades as a run goes on.
std::int64_t next_probe_after(std::int64_t count) {
    return std::max<std::int64_t>(count, 1) * 8;
}

}  // namespace

BatchPlanner::BatchPlanner(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device,
                           const GuardSettings& guards, const StagedSource* staged)
    : recipe_(recipe),
      schedule_(schedule),
      tiers_(tiers),
      device_(device),
      guards_(guards),
      staged_(staged),
      stager_(recipe) {
    const bool places_by_size = tiers.budgets().sum() > 0 || device.has_own_memory();
    if (recipe.layout().varies_in_size() && places_by_size) extents_.resize(schedule.samples());
}

bool BatchPlanner::open(BatchJob& job) const {
    const std::int64_t rows = job.only_loads() ? job.loaded : schedule_.rows_in(job.step);
    job.keys.resize(rows);
    job.rows.resize(rows);
    job.trace.picks.resize(rows);
    bool has_unknown_sizes = false;
    if (!job.only_loads()) schedule_.keys_at(job.epoch, job.step * schedule_.batch_size(), job.keys);
    for (std::int64_t row = 0; row < rows; ++row) {
        if (job.only_loads()) job.keys[row] = {job.first_loaded + row, 0, job.epoch, schedule_.seed()};
        if (extents_.empty()) continue;
        job.rows[row].extent = extents_[job.keys[row].sample];
        has_unknown_sizes |= job.rows[row].extent == Extent();
    }
    return has_unknown_sizes;
}

void BatchPlanner::plan(BatchJob& job) {
    const std::int64_t uniform_bytes = recipe_.sample_bytes();
    const Tier own_tier = tiers_.own_tier();
    tiers_.foresee(job.keys);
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
        const std::int64_t position = job.step * schedule_.batch_size() + (job.only_loads() ? -1 : index);
        row.claim = tiers_.claim(sample, bytes, job.epoch, position);
        job.spills |= row.claim.placement.tier != own_tier;
    }
    job.trace.used_bytes = tiers_.planner().used_bytes();
    job.trace.evictions = tiers_.planner().take_evictions();
    job.trace.moves = tiers_.planner().take_moves();

    choose_probes(job);

    if (device_.has_own_memory()) return stager_.lay_out(job, device_);
    if (job.only_loads()) return;
    for (const Recipe::Output& output : recipe_.outputs()) {
        job.outputs.push_back(device_.allocate(output.row.bytes() * std::ssize(job.rows), Stream::Kernels));
    }
}

void BatchPlanner::choose_probes(BatchJob& job) {
    const bool is_probed = !job.only_loads() && batches_++ == next_probed_batch_;
    if (is_probed) next_probed_batch_ = next_probe_after(next_probed_batch_);
    Probes& probes = job.probes;
    probes.tries_transform = is_probed && guards_.determinism;
    for (std::int64_t index = 0; index < std::ssize(job.rows); ++index) {
        const Placement& placement = job.rows[index].claim.placement;
        if (job.rows[index].failure) continue;
        // The reference needs the stored sample, which for a VRAM hit the host never sees.
        if (is_probed && guards_.divergence && !job.rows[index].is_vram_hit()) probes.reference_row = index;
        if (placement.is_hit() ||
            (staged_ != nullptr && staged_->stage().find(job.keys[index].sample) != nullptr))
            continue;
        if (!guards_.purity || source_reads_++ < next_read_twice_ || probes.row_read_twice != Probes::kNone)
            continue;
        probes.row_read_twice = index;
        next_read_twice_ = next_probe_after(next_read_twice_);
    }
}

void BatchPlanner::abandon(const BatchJob& job) {
    for (const JobRow& row : job.rows) tiers_.abandon(row.claim);
}

void BatchPlanner::seek(std::uint64_t epoch, std::int64_t step) {
    tiers_.planner().seek(epoch, step * schedule_.batch_size());
}

}  // namespace feedscope
