#pragma once
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "feedscope/autotune/autotuner.h"
#include "feedscope/prefetch/batch_planner.h"
#include "feedscope/prefetch/device_transfer.h"
#include "feedscope/prefetch/row_worker.h"

namespace feedscope {

// Keeps the next few batches of the schedule in the making, across the end of an epoch, and gives them out
// in order. Workers share each batch in parts; the lock is taken once per part, never per pick.
// One thread at a time may call it.
class Prefetcher {
public:
    struct Options {
        std::int64_t workers = 1;
        std::int64_t depth = 2;
        std::optional<std::uint64_t> end_epoch;  // prefetch does not run on into this one
        GuardSettings guards;
        const CachedSource* cached = nullptr;
        Trust trust = Trust::Pure;
        bool leaves_at_once = false;
        // If above 0, every sample is put in a tier before the first batch, this many to a job.
        std::int64_t load_rows = 0;
        // If set, the worker that completes a batch goes on to call this.
        std::function<void(BatchJob& job, int worker)> finish;
        void (*prepare_worker)() = [] {};
        Supply supply;
    };

    // The references must outlive it.
    Prefetcher(const Recipe& recipe, const Schedule& schedule, Tiers& tiers, Device& device,
               const Options& options);
    ~Prefetcher();

    // Makes this the next batch, keeping what was prefetched if it already is. The schedule has settled it.
    void seek(std::uint64_t epoch, std::int64_t step);

    // The next batch, or null if `give_up`, which may be empty, says so during the wait.
    // Throws what the batch failed with, after cancelling the rest.
    std::unique_ptr<BatchJob> take(const std::function<bool()>& give_up);

    // Drops the batches in flight, whose findings pass to the next that is taken. Returns once each worker
    // has finished its current sample, and nothing more is done until seek().
    void cancel();

    // Begins to cancel, without waiting. The next seek(), cancel() or settles_within() completes that.
    void halt();
    // False if it is halted, and a worker is still busy after this long.
    bool settles_within(std::chrono::milliseconds patience);
    // Cancels or halts, as the options say.
    void leave() { options_.leaves_at_once ? halt() : cancel(); }
    // Cancels, and forgets the sizes of the samples.
    void forget_samples();

    // Cancels, and gives those findings up.
    Findings take_undelivered();

    // Runs `task` while no batch is being planned, so that it may use the tiers.
    void between_plans(const std::function<void()>& task);
    // These take effect as the jobs in flight are taken.
    void set_workers(std::int64_t workers);
    void set_depth(std::int64_t depth);
    void stop_loading();

    Effort effort();
    // The samples whose reads have not yet returned. Any thread may ask.
    std::vector<std::int64_t> reads_begun_before(Nanoseconds time);
    const TransformClock& clock() const noexcept { return clock_; }

private:
    enum class Phase { Requested, Measuring, Measured, Filling, Filled, Queued, Ready };

    struct Flight {
        std::unique_ptr<BatchJob> job;
        Phase phase = Phase::Requested;
        // Of the current phase.
        std::int64_t rows_per_part = 0;
        std::size_t first_span = 0;
        std::int64_t parts = 0;
        std::int64_t parts_taken = 0;
        std::int64_t parts_done = 0;
        std::int64_t staging_bytes = 0;  // until it is ready
    };
    using Lock = std::unique_lock<std::mutex>;

    bool is_idle() { return busy_threads_ == 0 && first_in(Phase::Queued) == nullptr; }
    void request_batches();
    void work(int worker, CurrentRead& current_read);
    void queue_transfers();
    void await_transfers();
    Flight* first_in(Phase phase);
    bool has_room_to_stage() const;
    bool try_planning(Lock& lock, PartMeter& meter);
    bool try_part(Lock& lock, RowWorker& row_worker, int worker);
    void split_into_parts(Flight& flight, Phase phase);
    // `meter` is null for the copy stream.
    void complete(Lock& lock, Flight& flight, int worker, PartMeter* meter);
    void carry_over(BatchTrace& trace);

    template <class Work>
    void run_unlocked(Lock& lock, BatchJob& job, Work work);
    void stop_threads();

    const Recipe& recipe_;
    const Schedule& schedule_;
    Options options_;
    ReadAhead read_ahead_;
    BatchPlanner planner_;
    const std::int64_t staging_budget_;
    std::optional<DeviceTransfer> transfer_;

    std::mutex mutex_;
    std::condition_variable work_added_;
    std::condition_variable workers_added_;
    std::condition_variable batch_filled_;
    std::condition_variable batch_queued_;
    std::condition_variable caller_may_go_on_;
    std::deque<Flight> flights_;
    std::uint64_t next_epoch_ = 0;
    std::int64_t next_step_ = 0;
    std::uint64_t sought_epoch_ = 0;
    bool planning_ = false;
    bool caller_awaits_plan_ = false;
    bool queueing_ = false;
    int busy_threads_ = 0;
    bool closing_ = false;
    std::int64_t samples_loaded_ = 0;
    std::int64_t samples_requested_ = 0;
    BatchTrace carried_;        // from jobs that were not delivered
    Nanoseconds row_time_ = 0;  // a running mean; 0 before the first part
    Effort effort_;
    int workers_started_ = 0;  // those beyond options_.workers sleep
    std::deque<CurrentRead> current_reads_;
    std::atomic<bool> cancelled_ = false;
    std::vector<std::atomic<bool>> sound_samples_;
    TransformClock clock_;
    const RowWorker::Shared shared_;
    std::vector<std::thread> threads_;
};

}  // namespace feedscope
