#include "feedscope/script/seat.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "feedscope/pick/rng.h"
#include "feedscope/script/quiet_thread.h"

namespace feedscope {
namespace {

constexpr Nanoseconds kShortestInterval = 2'000'000;
constexpr Nanoseconds kLongestInterval = 100'000'000;
// So many looks, over all workers, are due in the time that the run has taken so far.
constexpr std::int64_t kLooksInRun = 1000;
constexpr std::size_t kMostLooksOfABatch = 2000;
// A thread that calls and returns quickly often spoils a reading, and its lines must not lose by that.
constexpr int kAttempts = 20;

std::string start_of(int file) {
    std::array<char, 64> bytes{};
    return {bytes.data(),
            static_cast<std::size_t>(std::max<ssize_t>(pread(file, bytes.data(), bytes.size(), 0), 0))};
}

}  // namespace

// What the kernel says of the thread that made it. A forked child would inherit thread_queued_time()'s file.
class Seat::ThreadFiles {
public:
    ThreadFiles() = default;
    ThreadFiles(const ThreadFiles&) = delete;
    ThreadFiles& operator=(const ThreadFiles&) = delete;
    ~ThreadFiles() {
        close(status_);
        close(scheduling_);
    }

    bool is_asleep() const {
        const std::string status = start_of(status_);
        const std::size_t name_end = status.rfind(") ");
        return name_end != std::string::npos && !status.substr(name_end).starts_with(") R");
    }

    Nanoseconds queued_time() const {
        const std::string times = start_of(scheduling_);
        return std::strtoll(&times[std::min(times.find(' '), times.size())], nullptr, 10);
    }

private:
    const int status_ = open("/proc/thread-self/stat", O_RDONLY | O_CLOEXEC);
    const int scheduling_ = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
};

Nanoseconds Seat::queued_time() const {
    return files_ ? files_->queued_time() : 0;
}

Seat::Seat(std::shared_ptr<Board> board, std::int64_t slot, std::optional<PythonLayout> layout,
           Nanoseconds run_start)
    : board_(std::move(board)), slot_(board_->slots()[slot % board_->slots().size()]), run_start_(run_start) {
    slot_.pid = getpid();
    if (!layout) return;
    sampler_ = quiet_thread([this, reader = std::make_shared<StackReader>(*std::move(layout))](
                                const std::stop_token& stop) { sample_stacks(stop, *reader); });
}

void Seat::begin_batch(std::uintptr_t thread_state, std::uintptr_t base,
                       std::span<const std::int64_t> samples, std::string_view origins) {
    if (thread_state_.exchange(thread_state) != thread_state) {
        const std::lock_guard lock(mutex_);
        files_ = std::make_shared<const ThreadFiles>();
    }
    base_ = base;
    times_.clear();
    slot_.samples.write({reinterpret_cast<const char*>(samples.data()), samples.size_bytes()});
    slot_.origins.write(origins);
    slot_.place = Board::kNoSample;
    slot_.batch_start = slot_.sample_start = now();
}

void Seat::begin_sample() noexcept {
    paused_before_sample_ = paused_;
    slot_.sample_start.store(now(), std::memory_order_release);
    slot_.place.store(std::ssize(times_), std::memory_order_release);
}

void Seat::end_sample() {
    const Nanoseconds end = now();
    times_.push_back(end - slot_.sample_start - (paused_ - paused_before_sample_));
    if (times_.back() >= Board::kLongSample) {
        slot_.long_start = slot_.sample_start.load();
        slot_.long_end = end;
    }
    slot_.sample_start.store(end, std::memory_order_release);
    slot_.place.store(Board::kNoSample, std::memory_order_release);
}

std::pair<std::vector<Nanoseconds>, std::vector<Seat::Look>> Seat::end_batch() {
    slot_.batch_start = 0;
    const std::lock_guard lock(mutex_);
    return {times_, std::exchange(looks_, {})};
}

void Seat::sample_stacks(const std::stop_token& stop, StackReader& reader) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    Rng rng(static_cast<std::uint64_t>(now()));
    while (!stop.stop_requested()) {
        const Nanoseconds interval =
            std::clamp((now() - run_start_) * std::ssize(board_->slots()) / kLooksInRun, kShortestInterval,
                       kLongestInterval);
        // At a steady beat, it could keep meeting the same line.
        const std::chrono::nanoseconds sleep(interval / 2 + static_cast<Nanoseconds>(rng.below(interval)));
        const Nanoseconds start = now();
        if (alarm.wait_for(lock, stop, sleep, [&] { return stop.stop_requested(); })) return;
        // A far longer sleep is a process that was stopped.
        look(reader, std::min(now() - start, 4 * interval));
    }
}

void Seat::look(StackReader& reader, Nanoseconds time) {
    const Nanoseconds batch = slot_.batch_start;
    const Nanoseconds moment = now();
    if (batch == 0 || paused_at_ != 0) return;
    Look look{.place = slot_.place, .time = time};
    std::optional<Stack> stack;
    for (int attempt = 0; attempt < kAttempts && !stack; ++attempt) stack = reader.read(thread_state_, base_);
    if (!stack || stack->empty()) return;
    look.stack = pack_stack(*stack);
    slot_.stack.write(look.stack);
    slot_.stack_time = moment;
    const std::lock_guard lock(mutex_);
    if (slot_.batch_start != batch) return;
    look.is_asleep = files_->is_asleep();
    if (looks_.size() >= kMostLooksOfABatch && looks_.back().stack == look.stack &&
        looks_.back().place == look.place) {
        looks_.back().time += time;
    } else {
        looks_.push_back(std::move(look));
    }
}

}  // namespace feedscope
