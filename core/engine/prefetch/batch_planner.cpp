#include "feedscope/prefetch/batch_planner.h"

#include <algorithm>

namespace feedscope {
namespace {

// Guards probe at counts of 0, 8, 64, 512 and so on, so their cost fades as a run goes on.
std::int64_t next_probe_after(std::int64_t count) {
    return std::max<std::int64_t>(count, 1) * 8;
}

}  // namespace

BatchPlanner::BatchPlanner(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device,
                           const GuardSettings& guards, const CachedSource* cached, Trust trust,
                           ReadAhead& read_ahead, bool keeps_encoded)
    : recipe_(recipe),
      schedule_(schedule),
      tiers_(tiers),
      device_(device),
      guards_(guards),
      cached_(cached),
      trust_(trust),
      read_ahead_(read_ahead),
      stager_(recipe),
      stored_bytes_(keeps_encoded ? schedule.samples_so_far() : 0) {
    const bool places_by_size = tiers.budgets().sum() > 0 || device.has_own_memory() || recipe.rows_vary();
    if (recipe.layout().varies_in_size() && places_by_size) extents_.resize(schedule.samples_so_far());
}

bool BatchPlanner::open(BatchJob& job) {
    const std::int64_t rows = job.only_loads() ? job.loaded : schedule_.rows_in(job.step);
    job.keys.resize(rows);
    job.rows.resize(rows);
    job.trace.picks.resize(rows);
    if (!extents_.empty()) extents_.resize(schedule_.samples_so_far());
    if (!stored_bytes_.empty()) {
        stored_bytes_.resize(schedule_.samples_so_far());
        job.stored_bytes.resize(rows);
    }
    bool has_unknown_sizes = false;
    if (!job.only_loads()) schedule_.keys_at(job.epoch, job.step * schedule_.batch_size(), job.keys);
    for (std::int64_t row = 0; row < rows; ++row) {
        if (job.only_loads()) job.keys[row] = {job.first_loaded + row, 0, job.epoch, schedule_.seed()};
        if (extents_.empty()) continue;
        job.rows[row].extent = extents_[job.keys[row].sample];
        if (!stored_bytes_.empty()) job.stored_bytes[row] = stored_bytes_[job.keys[row].sample];
        has_unknown_sizes |= job.rows[row].extent == Extent();
    }
    read_ahead_.open(job, has_unknown_sizes);
    return has_unknown_sizes;
}

void BatchPlanner::plan(BatchJob& job) {
    const std::int64_t uniform_bytes = recipe_.sample_bytes();
    const Tier own_tier = tiers_.own_tier();
    const bool keeps_extents = trust_ < Trust::Changing || tiers_.budgets().sum() > 0;
    tiers_.planner().follow_count(job.epoch, job.step * schedule_.batch_size());
    for (std::int64_t index = 0; index < std::ssize(job.rows); ++index) {
        if (const std::span rest = std::span(job.keys).subspan(index); index % Planner::kBestForeseen == 0)
            tiers_.foresee(rest.first(std::min(std::ssize(rest), Planner::kBestForeseen)));
        JobRow& row = job.rows[index];
        if (row.failure) continue;
        const std::int64_t sample = job.keys[index].sample;
        if (!extents_.empty() && keeps_extents) {
            // The first measurement stands, because a slot may have been cut to it.
            if (extents_[sample] == Extent()) extents_[sample] = row.extent;
            row.extent = extents_[sample];
        }
        std::int64_t bytes = extents_.empty() ? uniform_bytes : recipe_.layout().bytes_at(row.extent);
        if (!stored_bytes_.empty()) {
            if (stored_bytes_[sample] == 0) stored_bytes_[sample] = job.stored_bytes[index];
            bytes = job.stored_bytes[index] = stored_bytes_[sample];
        }
        const std::int64_t position = job.step * schedule_.batch_size() + (job.only_loads() ? -1 : index);
        row.claim = tiers_.claim(sample, bytes, job.epoch, position);
        job.spills |= row.claim.placement.tier != own_tier;
    }
    job.trace.used_bytes = tiers_.planner().used_bytes();
    job.trace.evictions = tiers_.planner().take_evictions();
    job.trace.moves = tiers_.planner().take_moves();
    read_ahead_.settle(job);

    if (const std::optional<std::int64_t> bytes = tiers_.stop_growing_if_short())
        job.trace.decisions.push_back(
            {"ram", format_bytes(*bytes), "the machine's memory has run short, so the cache grows no more"});

    choose_probes(job);
    if (guards_.purity && trust_ != Trust::Pure && !job.only_loads()) choose_cached_row(job);

    if (device_.has_own_memory()) return stager_.lay_out(job, device_);
    if (job.only_loads()) return;
    for (const Recipe::Output& output : recipe_.outputs()) {
        job.outputs.push_back(
            device_.allocate(output.bytes_at(job.extent()) * std::ssize(job.rows), Stream::Kernels));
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
            (cached_ != nullptr && cached_->cache().find(job.keys[index].sample) != nullptr))
            continue;
        if (!guards_.purity || source_reads_++ < next_read_twice_ || probes.row_read_twice != Probes::kNone)
            continue;
        probes.row_read_twice = index;
        next_read_twice_ = next_probe_after(next_read_twice_);
    }
}

// The epoch's first hit, and then about 64 more, but no more than one in eight or one in a batch. The second
// is shifted by the epoch, so that a fixed order does not always give the same ones.
void BatchPlanner::choose_cached_row(BatchJob& job) {
    const std::int64_t stride =
        std::max<std::int64_t>(round_up(schedule_.likely_picks(), schedule_.batch_size()) / 64, 8);
    Probes& probes = job.probes;
    bool is_chosen = false;
    for (std::int64_t index = 0; index < std::ssize(job.rows); ++index) {
        const JobRow& row = job.rows[index];
        if (row.failure || !row.claim.placement.is_hit()) continue;
        std::int64_t& probed = row.is_vram_hit() ? probes.reference_row : probes.row_read_twice;
        const bool is_first = reread_epoch_ != job.epoch;
        if ((--hits_until_reread_ > 0 && !is_first) || is_chosen || probed != Probes::kNone) continue;
        probed = index;
        is_chosen = true;
        reread_epoch_ = job.epoch;
        hits_until_reread_ =
            is_first ? 1 + static_cast<std::int64_t>(job.epoch % stride) : hits_until_reread_ + stride;
    }
}

void BatchPlanner::forget_extents() {
    std::ranges::fill(extents_, Extent());
    std::ranges::fill(stored_bytes_, 0);
}

void BatchPlanner::abandon(const BatchJob& job) {
    for (const JobRow& row : job.rows) tiers_.abandon(row.claim);
}

void BatchPlanner::seek(std::uint64_t epoch, std::int64_t step) {
    tiers_.planner().seek(epoch, step * schedule_.batch_size());
}

}  // namespace feedscope
