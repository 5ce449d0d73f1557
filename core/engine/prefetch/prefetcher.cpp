#include "feedscope/prefetch/prefetcher.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <system_error>

#include "feedscope/autotune/parts.h"
#include "feedscope/base/error.h"
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace {

constexpr auto kGiveUpPoll = std::chrono::milliseconds(50);

}  // namespace

Prefetcher::Prefetcher(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device,
                       const Options& options)
    : recipe_(recipe),
      schedule_(schedule),
      options_(options),
      read_ahead_(options.supply, schedule, tiers.planner(), options.cached, options.end_epoch,
                  tiers.budgets().sum() > 0 || options.cached != nullptr),
      planner_(recipe, schedule, tiers, device, options.guards, options.cached, options.trust, read_ahead_,
               options.supply.keeps_encoded),
      staging_budget_(device.staging_budget()),
      sound_samples_(recipe.layout().varies_in_size()
                         ? schedule.likely_samples() * (schedule.is_open_ended() ? 2 : 1)
                         : 0),
      clock_(recipe.fused()),
      shared_{recipe,     tiers.disk(),   options.cached, device.has_own_memory(),
              cancelled_, sound_samples_, clock_,         options.supply} {
    if (device.has_own_memory()) transfer_.emplace(recipe, device);
    try {
        set_workers(options.workers);
        if (transfer_) {
            threads_.emplace_back([this] { await_transfers(); });
            threads_.emplace_back([this] { queue_transfers(); });
        }
    } catch (...) {
        stop_threads();
        throw;
    }
}

Prefetcher::~Prefetcher() {
    stop_threads();
}

void Prefetcher::stop_threads() {
    {
        const Lock lock(mutex_);
        closing_ = true;
        cancelled_ = true;
    }
    work_added_.notify_all();
    workers_added_.notify_all();
    batch_filled_.notify_all();
    batch_queued_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Prefetcher::seek(std::uint64_t epoch, std::int64_t step) {
    Lock lock(mutex_);
    sought_epoch_ = epoch;
    const bool is_on_demand = options_.trust == Trust::Unshared;
    // Otherwise there is always a batch in flight, unless they have been dropped.
    const bool may_be_idle =
        is_on_demand || (schedule_.is_open_ended() && schedule_.settle(next_epoch_, next_step_));
    const bool is_next = flights_.empty()
                             ? may_be_idle && next_epoch_ == epoch && next_step_ == step
                             : flights_.front().job->epoch == epoch && flights_.front().job->step == step;
    if (cancelled_ || !is_next) {
        lock.unlock();
        cancel();
        planner_.seek(epoch, step);
        lock.lock();
        next_epoch_ = epoch;
        next_step_ = step;
    }
    if (!is_on_demand) request_batches();
}

void Prefetcher::request_batches() {
    while (schedule_.settle(next_epoch_, next_step_) && std::ssize(flights_) < options_.depth &&
           (next_epoch_ == sought_epoch_ ||
            (next_epoch_ != options_.end_epoch && options_.trust < Trust::Changing))) {
        auto job = std::make_unique<BatchJob>();
        job->epoch = next_epoch_;
        job->step = next_step_;
        job->trace.requested = now();
        if (options_.load_rows > 0) {
            job->first_loaded = samples_requested_;
            job->loaded = std::min(options_.load_rows, schedule_.samples() - samples_requested_);
            samples_requested_ += job->loaded;
        }
        if (!job->only_loads()) ++next_step_;
        flights_.push_back({std::move(job)});
        work_added_.notify_one();
    }
}

std::unique_ptr<BatchJob> Prefetcher::take(const std::function<bool()>& give_up) {
    Lock lock(mutex_);
    const bool is_on_demand = options_.trust == Trust::Unshared;
    if (is_on_demand) request_batches();
    const auto is_ready = [](const Flight& flight) { return flight.phase == Phase::Ready; };
    const auto ready = flights_.front().job->only_loads()
                           ? 0
                           : std::find_if_not(flights_.begin(), flights_.end(), is_ready) - flights_.begin();
    // The caller's condition may block, and the workers should not.
    const auto gives_up = [&] {
        lock.unlock();
        const bool answer = give_up && give_up();
        lock.lock();
        return answer;
    };
    for (;;) {
        while (!caller_may_go_on_.wait_for(lock, kGiveUpPoll, [&] { return is_ready(flights_.front()); })) {
            if (gives_up()) return nullptr;
        }
        if (const std::exception_ptr failure = flights_.front().job->failure) {
            lock.unlock();
            leave();
            std::rethrow_exception(failure);
        }
        std::unique_ptr<BatchJob> job = std::move(flights_.front().job);
        flights_.pop_front();
        if (!is_on_demand || job->only_loads()) request_batches();
        if (job->only_loads()) {
            samples_loaded_ += job->loaded;
            carry_over(job->trace);
            carried_.spans.insert(carried_.spans.end(), job->trace.spans.begin(), job->trace.spans.end());
            if (gives_up()) return nullptr;
            continue;
        }
        BatchTrace& trace = job->trace;
        trace.ready_when_asked = static_cast<std::int32_t>(ready);
        trace.take_from(carried_);
        trace.costs += std::exchange(carried_.costs, {});
        trace.spans.insert(trace.spans.begin(), carried_.spans.begin(), carried_.spans.end());
        carried_.spans.clear();
        trace.moves.insert(trace.moves.begin(), carried_.moves.begin(), carried_.moves.end());
        carried_.moves.clear();
        return job;
    }
}

void Prefetcher::carry_over(BatchTrace& trace) {
    carried_.take_from(trace);
    carried_.moves.insert(carried_.moves.end(), trace.moves.begin(), trace.moves.end());
    carried_.costs += trace.costs;
}

void Prefetcher::cancel() {
    Lock lock(mutex_);
    cancelled_ = true;
    caller_may_go_on_.wait(lock, [&] { return is_idle(); });
    for (const Flight& flight : flights_) {
        if (flight.phase != Phase::Ready || flight.job->failure) planner_.abandon(*flight.job);
        carry_over(flight.job->trace);
    }
    flights_.clear();
    read_ahead_.forget();
    if (transfer_) transfer_->release();
    samples_requested_ = samples_loaded_;
    cancelled_ = false;
}

void Prefetcher::halt() {
    const Lock lock(mutex_);
    cancelled_ = true;
}

bool Prefetcher::settles_within(std::chrono::milliseconds patience) {
    if (!cancelled_) return true;
    if (Lock lock(mutex_); !caller_may_go_on_.wait_for(lock, patience, [&] { return is_idle(); }))
        return false;
    cancel();
    return true;
}

void Prefetcher::forget_samples() {
    cancel();
    planner_.forget_extents();
    // What was read ahead was read across the change, and is never delivered.
    std::erase_if(carried_.violations,
                  [](const Violation& violation) { return violation.guard == "purity"; });
}

Findings Prefetcher::take_undelivered() {
    cancel();
    Findings findings;
    findings.take_from(carried_);
    return findings;
}

void Prefetcher::between_plans(const std::function<void()>& task) {
    Lock lock(mutex_);
    caller_awaits_plan_ = true;
    caller_may_go_on_.wait(lock, [&] { return !planning_; });
    caller_awaits_plan_ = false;
    work_added_.notify_all();
    task();
}

void Prefetcher::set_workers(std::int64_t workers) {
    const Lock lock(mutex_);
    for (; workers_started_ < workers; ++workers_started_) {
        CurrentRead& read = current_reads_.emplace_back();
        try {
            threads_.emplace_back([this, worker = workers_started_, &read] { work(worker, read); });
        } catch (const std::system_error& error) {
            throw ConfigError(
                fmt::format("cannot start worker {} of {}: {}; lower loader.workers, or raise the limit on "
                            "threads or memory",
                            workers_started_ + 1, workers, error.what()));
        }
    }
    options_.workers = workers;
    // Those who are no longer wanted must not be the ones that a new part wakes.
    work_added_.notify_all();
    workers_added_.notify_all();
}

Effort Prefetcher::effort() {
    const Lock lock(mutex_);
    return effort_;
}

std::vector<std::int64_t> Prefetcher::reads_begun_before(Nanoseconds time) {
    const Lock lock(mutex_);
    std::vector<std::int64_t> samples;
    for (const CurrentRead& read : current_reads_) {
        if (const std::optional<std::int64_t> sample = read.sample_if_begun_before(time))
            samples.push_back(*sample);
    }
    return samples;
}

void Prefetcher::set_depth(std::int64_t depth) {
    const Lock lock(mutex_);
    options_.depth = depth;
}

void Prefetcher::stop_loading() {
    const Lock lock(mutex_);
    options_.load_rows = 0;
}

template <class Work>
void Prefetcher::run_unlocked(Lock& lock, BatchJob& job, Work work) {
    ++busy_threads_;
    lock.unlock();
    std::exception_ptr failure;
    try {
        work();
    } catch (...) {
        failure = std::current_exception();
    }
    lock.lock();
    if (failure) job.failure = failure;
    if (--busy_threads_ == 0 && cancelled_) caller_may_go_on_.notify_all();
}

void Prefetcher::work(int worker, CurrentRead& current_read) {
    pthread_setname_np(pthread_self(), fmt::format("worker {}", worker).c_str());
    // A worker that is woken must not push the training loop, which woke it, off its core.
    const sched_param no_priority{};
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
    options_.prepare_worker();
    const GiveUp give_up([this] { return cancelled_.load(); });
    RowWorker row_worker(shared_, current_read);
    Lock lock(mutex_);
    while (!closing_) {
        if (worker >= options_.workers) {
            // It may leave behind work that it would have gone on to.
            work_added_.notify_one();
            workers_added_.wait(lock);
        } else if (cancelled_ ||
                   !(try_planning(lock, row_worker.meter()) || try_part(lock, row_worker, worker))) {
            work_added_.wait(lock);
        }
    }
}

Prefetcher::Flight* Prefetcher::first_in(Phase phase) {
    const auto found = std::ranges::find(flights_, phase, &Flight::phase);
    return found != flights_.end() ? &*found : nullptr;
}

void Prefetcher::queue_transfers() {
    pthread_setname_np(pthread_self(), "transfer");
    Lock lock(mutex_);
    while (!closing_) {
        const auto next =
            std::ranges::find_if(flights_, [](const Flight& flight) { return flight.phase < Phase::Queued; });
        if (cancelled_ || next == flights_.end() || next->phase != Phase::Filled) {
            batch_filled_.wait(lock);
            continue;
        }
        Flight& flight = *next;
        queueing_ = true;
        run_unlocked(lock, *flight.job, [&] { transfer_->queue(*flight.job); });
        queueing_ = false;
        flight.phase = Phase::Queued;
        batch_queued_.notify_one();
    }
}

// What is queued on the device cannot be cancelled, so it is awaited whatever happens.
void Prefetcher::await_transfers() {
    pthread_setname_np(pthread_self(), "arrival");
    Lock lock(mutex_);
    for (;;) {
        if (Flight* const flight = first_in(Phase::Queued)) {
            complete(lock, *flight, Span::kCopyStream, nullptr);
            if (std::exchange(flight->staging_bytes, 0) > 0) work_added_.notify_one();
        } else if (closing_ && !queueing_) {
            return;
        } else {
            batch_queued_.wait(lock);
        }
    }
}

// Two batches may always be staged, so that the workers go on while one is uploaded.
bool Prefetcher::has_room_to_stage() const {
    std::int64_t bytes = 0;
    std::int64_t latest = 0;
    int batches = 0;
    for (const Flight& flight : flights_) {
        if (flight.staging_bytes == 0) continue;
        bytes += latest = flight.staging_bytes;
        ++batches;
    }
    return batches < 2 || bytes + latest <= staging_budget_;
}

// Plans the oldest batch that is not yet planned if it is measured, or else opens a new one.
bool Prefetcher::try_planning(Lock& lock, PartMeter& meter) {
    if (planning_ || caller_awaits_plan_) return false;
    auto next = std::find_if(flights_.begin(), flights_.end(),
                             [](const Flight& flight) { return flight.phase < Phase::Filling; });
    if (next != flights_.end() && (next->phase != Phase::Measured || !has_room_to_stage())) {
        next = std::find_if(next, flights_.end(),
                            [](const Flight& flight) { return flight.phase == Phase::Requested; });
    }
    if (next == flights_.end()) return false;

    Flight& flight = *next;
    BatchJob& job = *flight.job;
    const bool opens = flight.phase == Phase::Requested;
    bool needs_measuring = false;
    planning_ = true;
    run_unlocked(lock, job, [&] {
        const Nanoseconds start = now();
        if (opens) {
            needs_measuring = planner_.open(job);
        } else if (!job.failure) {
            planner_.plan(job);
        }
        meter.book_planning(now() - start, opens ? 0 : std::ssize(job.rows));
    });
    planning_ = false;
    flight.staging_bytes = job.device.staging_bytes;
    if (caller_awaits_plan_) caller_may_go_on_.notify_all();

    if (opens && !needs_measuring) {
        flight.phase = Phase::Measured;
    } else {
        split_into_parts(flight, opens ? Phase::Measuring : Phase::Filling);
    }
    return true;
}

void Prefetcher::split_into_parts(Flight& flight, Phase phase) {
    // A batch that has already failed gets one empty part, which carries it to the caller.
    const std::int64_t rows = flight.job->failure ? 0 : std::ssize(flight.job->rows);

    flight.phase = phase;
    flight.rows_per_part = rows_per_part(rows, options_.workers, row_time_);
    if (reads_in_bulk(*flight.job, shared_)) flight.rows_per_part = std::max<std::int64_t>(rows, 1);
    flight.parts = std::max<std::int64_t>(divide_up(rows, flight.rows_per_part), 1);
    flight.parts_taken = flight.parts_done = 0;

    std::vector<Span>& spans = flight.job->trace.spans;
    flight.first_span = spans.size();
    for (std::int64_t part = 0; part < flight.parts; ++part) {
        spans.push_back({.rows = static_cast<std::int32_t>(
                             std::min(flight.rows_per_part, rows - part * flight.rows_per_part))});
        work_added_.notify_one();
    }
}

bool Prefetcher::try_part(Lock& lock, RowWorker& row_worker, int worker) {
    const auto next = std::find_if(flights_.begin(), flights_.end(),
                                   [](const Flight& flight) { return flight.parts_taken < flight.parts; });
    if (next == flights_.end()) return false;

    Flight& flight = *next;
    BatchJob& job = *flight.job;
    const bool fills = flight.phase == Phase::Filling;
    const std::int64_t part = flight.parts_taken++;
    const std::int64_t first = part * flight.rows_per_part;
    // Worked on as a copy, since neighbouring spans share cache lines.
    Span span{.worker = worker, .rows = job.trace.spans[flight.first_span + part].rows};
    run_unlocked(lock, job,
                 [&] { fills ? row_worker.fill(job, first, span) : row_worker.measure(job, first, span); });
    job.trace.take_from(row_worker.findings());
    const PerTask<Cost> costs = row_worker.meter().take_costs();
    job.trace.costs += costs;
    const Nanoseconds in_reads = costs[Task::Source].asleep + costs[Task::Measure].asleep;
    read_ahead_.note_reads(in_reads, span.end - span.start);
    // More workers would not bring a server's answers any sooner.
    const Nanoseconds for_server = options_.supply.is_remote ? in_reads : 0;
    effort_ += {span.end - span.start - for_server, span.cpu.sum(), span.asleep.sum() - for_server};
    if (cancelled_) return true;

    job.trace.spans[flight.first_span + part] = span;
    if (fills && span.rows > 0 && !job.only_loads())
        row_time_ = next_row_time(row_time_, span.cpu.sum() + span.asleep.sum(), span.rows);

    if (++flight.parts_done < flight.parts) return true;
    flight.phase = fills ? Phase::Filled : Phase::Measured;
    if (fills) transfer_ ? batch_filled_.notify_one() : complete(lock, flight, worker, &row_worker.meter());
    return true;
}

void Prefetcher::complete(Lock& lock, Flight& flight, int worker, PartMeter* meter) {
    BatchJob& job = *flight.job;
    run_unlocked(lock, job, [&] {
        if (transfer_) {
            transfer_->await(job);
        } else {
            job.settle_failures(recipe_);
            if (!job.failure) close_gaps(job, recipe_);
        }
        if (!job.failure) job.forget_skipped_rows();
        job.trace.ready = now();
        if (!options_.finish || meter == nullptr || job.failure || job.only_loads()) return;
        meter->time_finishing(std::ssize(job.keys), [&] { options_.finish(job, worker); });
        job.trace.costs += meter->take_costs();
    });
    const Cost& finishing = job.trace.costs[Task::Finish];
    effort_ += {finishing.cpu + finishing.asleep + finishing.queued, finishing.cpu, finishing.asleep};
    flight.phase = Phase::Ready;
    if (&flight == &flights_.front()) caller_may_go_on_.notify_all();
}

}  // namespace feedscope
