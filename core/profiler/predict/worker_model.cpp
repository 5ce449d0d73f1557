#include "feedscope/predict/worker_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feedscope/base/statistics.h"

namespace feedscope {
namespace {

// Assumed where the run does not show them, in milliseconds.
constexpr double kForking = 20;       // one worker
constexpr double kReceiving = 0.5;    // a batch's trip through the queue, on either side of it
constexpr double kSharingAMiB = 1;    // a batch's copy into fresh shared memory
constexpr double kFreeingAMiB = 0.3;  // and the loop's giving that back

// How many times longer computing takes for threads that each compute for this share of their time, and sleep
// for the rest. They meet by chance even if the cores would do on average, as in the machine repairman model.
double crowding(double threads, double share, double cores) {
    if (threads <= cores || share <= 0) return 1;
    if (share > 0.99) return threads / cores;
    // The chance that so many want a core, up to a factor.
    double weight = 1;
    double wanting = 0;
    double served = 0;
    for (std::int64_t number = 1; number <= std::llround(threads); ++number) {
        const auto count = static_cast<double>(number);
        weight *= (threads - count + 1) * share / (1 - share) / std::min(count, cores);
        wanting += weight * count;
        served += weight * std::min(count, cores);
        const double scale = std::max(weight, 1.0);
        weight /= scale;
        wanting /= scale;
        served /= scale;
    }
    return wanting / served;
}

// The first span of a step is the making of its batch, and a later one that collates is its handing over.
void read_batches(const SessionReader& session, const EpochRecord& epoch, WorkerModel& model) {
    constexpr std::int64_t kMostPlayed = 512;
    std::vector<double> handovers;
    session.for_each_spans(
        epoch.first_step, epoch.first_step + std::min(epoch.steps, kMostPlayed),
        [&](std::int64_t, const std::vector<Span>& spans) {
            if (spans.empty()) return;
            model.batches.push_back(to_ms(spans.front().work.sum()));
            handovers.push_back(spans.size() > 1 ? to_ms(spans.back().work[Stage::Collate]) : 0);
        });
    const double sum = std::reduce(model.batches.begin(), model.batches.end());
    const double usual = model.batch_cpu + model.batch_asleep;
    if (sum <= 0) model.batches.assign(std::min(epoch.steps, kMostPlayed), usual);
    for (double& batch : model.batches)
        batch *= sum > 0 ? usual * static_cast<double>(model.batches.size()) / sum : 1;
    if (model.workers > 0 && !handovers.empty()) model.receiving = percentile(handovers, 50);
}

}  // namespace

std::optional<WorkerModel> WorkerModel::of(const SessionReader& session, const RunInfo& info,
                                           const EpochRecord& epoch, std::int64_t whole_steps) {
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    Cost loading = costs[Task::Source];
    loading += costs[Task::Row];
    loading += costs[Task::Finish];
    if (epoch.steps < 2 || epoch.seconds <= 0 || loading.cpu + loading.asleep <= 0 || info.cpus < 1)
        return std::nullopt;
    const auto steps = static_cast<double>(epoch.steps);
    const auto each = [&](Nanoseconds sum) { return to_ms(sum) / steps; };
    const bool is_inline = info.watched.num_workers == 0;
    const auto ranks = static_cast<double>(std::max<std::int64_t>(info.ranks_on_host, 1));
    const double batch_mib =
        static_cast<double>(info.row_bytes) * static_cast<double>(info.batch_size) / kMiB;
    WorkerModel model{
        .workers = info.watched.num_workers,
        .prefetch_factor = is_inline ? 2 : std::max<std::int64_t>(info.watched.prefetch_factor, 1),
        .persists = info.watched.persistent_workers,
        .spawns = info.watched.start_method == "spawn" || info.watched.start_method == "forkserver",
        .steps = static_cast<double>(whole_steps),
        .cores = static_cast<double>(info.cpus) / ranks,
        .batch_cpu = each(loading.cpu),
        .batch_asleep = each(loading.asleep),
        .step = each(costs[Task::Step].asleep),
        .step_cpu = std::max(each(costs[Task::Process].cpu - (is_inline ? loading.cpu : 0)), 0.0),
        .receiving = kReceiving + kFreeingAMiB * batch_mib,
        .own_wait = each(costs[Task::Plan].asleep + costs[Task::Handover].asleep),
        .sending = kReceiving + (is_inline ? kSharingAMiB * batch_mib : 0)};
    const double used = (model.batch_cpu + model.step_cpu) * steps / (1000 * epoch.seconds);
    // The threads that help with a batch's transforms go on spinning after it. Those of a step help its own.
    if (is_inline) {
        const double helping = each(costs[Task::Process].cpu - costs[Task::Loop].cpu);
        model.threads_fight = helping > (model.batch_cpu + model.batch_asleep) / 4 &&
                              each(loading.queued) > model.batch_cpu / 4 &&
                              model.batch_cpu > model.batch_asleep / 4;
        const double own = std::max(each(costs[Task::Loop].cpu - loading.cpu), 0.0);
        model.step_cpu = std::min(model.step_cpu, own * static_cast<double>(info.cpus));
    }
    if (const Cost& idle = costs[Task::Idle]; idle.queued > 0) {
        // Less than this is the run's own forking and handing over, and the clock's coarse ticks.
        constexpr double kLeastTaken = 0.25;
        const double taken = model.cores - used - to_ms(idle.asleep) / to_ms(idle.queued) / ranks;
        // However busy the cores are, the scheduler gives a thread its turns, as it gave the loop.
        const Cost& loop = costs[Task::Loop];
        const double given = loop.queued > 0 ? to_ms(loop.cpu) / to_ms(loop.cpu + loop.queued) : 0;
        const double left = std::clamp(given, 0.1 * model.cores, model.cores);
        model.cores_taken = taken < kLeastTaken ? 0 : std::min(taken, model.cores - left);
        model.cores -= model.cores_taken;
    }
    model.cores_used = (model.batch_cpu + model.step_cpu) * steps / (1000 * epoch.seconds) / model.cores;
    model.measured_step = model.step;
    if (!info.device.starts_with("cuda")) {
        // Part of the step's length on the host was waiting for a core.
        const double queued =
            std::max(each(costs[Task::Loop].queued - (is_inline ? loading.queued : 0)), 0.0);
        model.step = std::clamp(model.step_cpu / model.cores, std::max(model.step - queued, 0.0), model.step);
    }
    read_batches(session, epoch, model);
    if (const std::optional<StepRecord> first = session.step(epoch.first_step); first && !is_inline)
        model.starting =
            std::clamp(1000 * (first->requested_s - first->start_s), 0.0, std::max(first->wait_ms, 0.0));
    model.measured_ms = model.starting + (1000 * epoch.seconds - model.starting) * model.steps / steps;
    model.wait_share = epoch.wait_share;
    return model;
}

bool WorkerModel::has_capacity() const {
    return workers > 0 && batch_cpu + batch_asleep < static_cast<double>(workers) * step &&
           batch_cpu + step_cpu < cores * step;
}

WorkerModel WorkerModel::without_straggler() const {
    WorkerModel model = *this;
    std::vector<double> sorted = batches;
    *std::ranges::max_element(model.batches) = percentile(sorted, 50);
    const Duration even = model.played(workers, persists);
    model.measured_ms = even.all;
    model.wait_share = even.waiting / even.all;
    return model;
}

// Workers take batches in turn, each is given another when the loop takes one of its, and the loop takes them
// in order.
double WorkerModel::time_with_workers(std::int64_t num_workers) const {
    constexpr double kDone = 1e-9;
    const std::int64_t count = std::ssize(batches);
    const double worker_share = (batch_cpu + sending) / (batch_cpu + batch_asleep + sending);
    const double loop_length = std::max(step + receiving + own_wait, kDone);
    const double loop_share = (step_cpu + (workers == 0 ? receiving : 0)) / loop_length;
    std::vector<double> left = batches;
    for (double& batch : left) batch += sending;
    std::vector<std::int64_t> in_hand(std::min(num_workers, count));
    std::iota(in_hand.begin(), in_hand.end(), 0);

    double time = 0;
    double step_left = 0;
    for (std::int64_t taken = 0; taken < count || step_left > 0;) {
        if (step_left <= 0 && left[taken] <= 0) {
            ++taken;
            step_left = loop_length;
        }
        const std::int64_t end = std::min(taken + prefetch_factor * num_workers, count);
        double busy = 0;
        double least = HUGE_VAL;
        for (const std::int64_t batch : in_hand) {
            if (batch >= end) continue;
            ++busy;
            least = std::min(least, left[batch]);
        }
        const double threads = busy + (step_left > 0 ? std::ceil(loop_share) : 0);
        const double demand = busy * worker_share + (step_left > 0 ? loop_share : 0);
        const double slowing = crowding(threads, demand / std::max(threads, 1.0), cores) - 1;
        const double worker_stretch = 1 + worker_share * slowing;
        const double loop_stretch = 1 + std::min(loop_share, 1.0) * slowing;
        const double passing =
            std::min(least * worker_stretch, step_left > 0 ? step_left * loop_stretch : HUGE_VAL);
        time += passing;
        step_left -= passing / loop_stretch + kDone;
        for (std::int64_t& batch : in_hand) {
            if (batch >= end) continue;
            left[batch] -= passing / worker_stretch + kDone;
            if (left[batch] <= 0) batch += num_workers;
        }
    }
    return time;
}

Duration WorkerModel::played(std::int64_t num_workers, bool persistent) const {
    const auto played_steps = static_cast<double>(batches.size());
    const auto count = static_cast<double>(num_workers);
    const auto own = static_cast<double>(workers);
    double ms = std::reduce(batches.begin(), batches.end()) + played_steps * (step + own_wait);
    if (num_workers > 0) ms = time_with_workers(num_workers);
    ms *= steps / played_steps;
    if (num_workers > 0 && !persistent) {
        const double forking = workers > 0 && !persists ? starting / own : kForking;
        ms += spawns ? starting * std::max(count, cores) / std::max(own, cores)
                     : starting + std::min(forking, 5 * kForking) * (count - own);
    }
    return {ms, std::max(ms - steps * step, 0.0)};
}

// Threads share each batch's work and hand it over without a copy, so the pace is that of the tightest limit:
// the loop, the cores, or reads on as many threads as autotuning allows. An epoch waits for its first batch.
Duration WorkerModel::with_our_loader(double cpu, double read_share) const {
    constexpr double kTaking = 0.2;
    constexpr double kMostThreads = 32;
    const double reading = batch_asleep * read_share / std::max(kMostThreads, 4 * cores);
    // The loop also queues as it takes a batch, and a step that mostly sleeps gains nothing from a free core.
    const double length = 2 * step_cpu < measured_step ? measured_step : step;
    const double pace = std::max({length + own_wait + kTaking, (step_cpu + kTaking + cpu) / cores, reading});
    const double ms = steps * pace + cpu / cores + reading;
    return {ms, ms - steps * length};
}

Duration WorkerModel::with(std::int64_t num_workers, bool persistent) const {
    return anchored({measured_ms, wait_share * measured_ms}, played(workers, persists),
                    played(num_workers, persistent));
}

}  // namespace feedscope
