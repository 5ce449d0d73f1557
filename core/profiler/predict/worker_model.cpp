#include "feedscope/predict/worker_model.h"

#include <algorithm>
#include <cmath>

namespace feedscope {
namespace {

// Assumed where the run does not show them, in milliseconds.
constexpr double kForking = 10;     // one worker
constexpr double kReceiving = 0.5;  // a batch's trip through the queue, on either side of it

}  // namespace

std::optional<WorkerModel> WorkerModel::of(const SessionReader& session, const RunInfo& info,
                                           const EpochRecord& epoch, std::int64_t whole_steps) {
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    Cost loading = costs[Task::Source];
    loading += costs[Task::Row];
    loading += costs[Task::Finish];
    if (epoch.steps < 2 || epoch.seconds <= 0 || loading.cpu + loading.asleep <= 0 || info.cpus < 1)
        return std::nullopt;
    const auto each = [&](Nanoseconds sum) { return to_ms(sum) / static_cast<double>(epoch.steps); };
    const bool is_inline = info.watched.num_workers == 0;
    WorkerModel model{
        .workers = info.watched.num_workers,
        .spawns = info.watched.start_method == "spawn" || info.watched.start_method == "forkserver",
        .steps = static_cast<double>(whole_steps),
        .cores = static_cast<double>(info.cpus) /
                 static_cast<double>(std::max<std::int64_t>(info.ranks_on_host, 1)),
        .batch_cpu = each(loading.cpu),
        .batch_asleep = each(loading.asleep),
        .step = each(costs[Task::Step].asleep),
        .step_cpu = std::max(each(costs[Task::Process].cpu - (is_inline ? loading.cpu : 0)), 0.0),
        .receiving = kReceiving};
    model.cores_used = (model.batch_cpu + model.step_cpu) * static_cast<double>(epoch.steps) /
                       (1000 * epoch.seconds * model.cores);
    if (!info.device.starts_with("cuda")) {
        // Part of the step's length on the host was waiting for a core.
        const double queued =
            std::max(each(costs[Task::Loop].queued - (is_inline ? loading.queued : 0)), 0.0);
        model.step = std::clamp(model.step_cpu / model.cores, std::max(model.step - queued, 0.0), model.step);
    }
    if (is_inline) return model;

    if (model.has_capacity()) model.receiving = epoch.wait_p50_ms;
    if (const std::optional<StepRecord> first = session.step(epoch.first_step))
        model.starting =
            std::clamp(1000 * (first->requested_s - first->start_s), 0.0, std::max(first->wait_ms, 0.0));
    return model;
}

bool WorkerModel::has_capacity() const {
    return workers > 0 && batch_cpu + batch_asleep < static_cast<double>(workers) * step &&
           batch_cpu + step_cpu < cores * step;
}

WorkerModel::Outlook WorkerModel::with(std::int64_t num_workers, bool persistent) const {
    const auto outlook = [&](double ms) { return Outlook{ms, std::max(1 - steps * step / ms, 0.0)}; };
    if (num_workers == 0) return outlook(steps * (batch_cpu + batch_asleep + step));

    const auto count = static_cast<double>(num_workers);
    const auto own = static_cast<double>(workers);
    const double start = persistent ? 0
                         : spawns
                             ? starting * std::max(count, cores) / std::max(own, cores)
                             : std::max(starting + kForking * (count - own), std::min(starting, kForking));
    const double cpu = batch_cpu + kReceiving;
    const double busy = std::min(count, steps);
    const double first_batch = std::max(cpu + batch_asleep, cpu * busy / cores);
    // Workers take batches in turn, so the last round may be short of them.
    const double rounds = std::ceil(steps / count);
    const double last_steps = (steps - (rounds - 1) * count) * (step + receiving);
    const double training = step_cpu + (workers == 0 ? kReceiving : 0);
    return outlook(start +
                   std::max({first_batch + steps * (step + receiving),
                             rounds * (cpu + batch_asleep) + last_steps, steps * (cpu + training) / cores}));
}

}  // namespace feedscope
