#include "feedscope/script/stall_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "feedscope/analysis/problems.h"
#include "feedscope/analysis/stalls.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/suspension.h"
#include "feedscope/base/text.h"
#include "feedscope/script/quiet_thread.h"

namespace feedscope {
namespace {

constexpr Nanoseconds kShortestStall = 5'000'000'000;
// Workers take time to start and streams to fill their buffers; a first step may compile the model.
constexpr Nanoseconds kLongestStart = 30'000'000'000;
constexpr Nanoseconds kLongestRest = 60'000'000'000;
constexpr std::size_t kMostTold = 10;

std::atomic<int> other_works = 0;
std::atomic<Nanoseconds> other_work_end = 0;
// Only the loader that gave the latest batch speaks for the loop.
std::atomic<const StallWatch*> latest_to_deliver = nullptr;

}  // namespace

void StallWatch::Recent::add(Nanoseconds time) {
    constexpr std::size_t kKept = 64;
    times_.push_back(time);
    if (times_.size() > kKept) times_.pop_front();
}

double StallWatch::Recent::mean_ms() const {
    return empty() ? 0 : to_ms(std::reduce(times_.begin(), times_.end()) / std::ssize(times_));
}

Nanoseconds StallWatch::Recent::limit() const {
    std::vector sorted(times_.begin(), times_.end());
    std::ranges::sort(sorted, std::greater());
    // One long time among many was a stall itself.
    return std::max(kShortestStall, empty() ? 0 : 3 * sorted[sorted.size() >= 8 ? 1 : 0]);
}

void StallWatch::begin_other_work() noexcept {
    ++other_works;
}

void StallWatch::end_other_work() noexcept {
    other_work_end = now();
    --other_works;
}

StallWatch::StallWatch(std::optional<PythonLayout> layout, std::function<void()> open_session)
    : reader_(layout ? std::make_unique<StackReader>(*std::move(layout)) : nullptr),
      open_session_(std::move(open_session)),
      thread_(quiet_thread([this](const std::stop_token& stop) {
          for (expect_heartbeat(); sleep_unless_stopped(stop, std::chrono::milliseconds(500));
               expect_heartbeat())
              check();
          take_heartbeat();
      })) {}

void StallWatch::tell_also(ScriptSession& session, std::string source_path) {
    const std::lock_guard lock(mutex_);
    session_ = &session;
    is_written_ = false;
    source_path_ = std::move(source_path);
}

void StallWatch::turn_to(Phase phase) {
    if (is_written_) write(std::nullopt);
    if (phase != Phase::Resting) stall_.reset();
    phase_ = phase;
    since_ = now();
    has_told_ = false;
}

void StallWatch::ask(std::int64_t step, std::uintptr_t loop_thread, bool is_first) {
    const std::lock_guard lock(mutex_);
    if (phase_ == Phase::InStep) steps_.add(now() - std::max(since_, other_work_end.load()));
    std::tie(step_, loop_thread_, is_first_) = std::tuple(step, loop_thread, is_first);
    board_.reset();
    turn_to(Phase::Waiting);
}

void StallWatch::await(std::shared_ptr<const Board> board, std::optional<std::int64_t> slot,
                       bool has_workers) {
    const std::lock_guard lock(mutex_);
    std::tie(board_, slot_, has_workers_) = std::tuple(std::move(board), slot, has_workers);
}

void StallWatch::deliver(Nanoseconds making) {
    const std::lock_guard lock(mutex_);
    if (is_first_) {
        first_wait_ = now() - since_;
    } else {
        waits_.add(now() - since_);
    }
    makings_.add(making);
    latest_to_deliver = this;
    turn_to(Phase::InStep);
}

void StallWatch::rest() {
    const std::lock_guard lock(mutex_);
    turn_to(Phase::Resting);
}

void StallWatch::stop(bool was_interrupted) {
    thread_ = {};
    const std::lock_guard lock(mutex_);
    if (is_written_ || stall_) write(was_interrupted ? stall_ : std::nullopt);
    session_ = nullptr;
}

void StallWatch::write(const std::optional<Stall>& stall) {
    if (session_ == nullptr) return;
    LoopRecords records;
    records.stall.emplace(stall);
    session_->recorder().add_loop_records(std::move(records));
    is_written_ = stall.has_value();
}

std::optional<Stall> StallWatch::overdue_batch(Nanoseconds waited) {
    if (waited < std::max({waits_.limit(), makings_.limit(), is_first_ ? 3 * first_wait_ : 0}))
        return std::nullopt;
    std::optional<Board::Sighting> sighting = board_ ? board_->sight(slot_) : std::nullopt;
    // Taking over another worker's batch needs that worker's GIL, so one that is stuck holds up the loop
    // early.
    if (const auto other = board_ && !sighting ? board_->sight(std::nullopt) : std::nullopt;
        other && other->sample && now() - other->sample_start >= kShortestStall / 2)
        sighting = other;
    const bool is_one_sample =
        sighting && sighting->sample && now() - sighting->sample_start >= kShortestStall;
    if (makings_.empty() && !is_one_sample && waited < kLongestStart) return std::nullopt;
    Stall stall{.step = step_, .usual_ms = waits_.mean_ms()};
    if (!sighting) {
        // As in a sampler, a wrapper, or the start of a worker.
        if (reader_) stall.stack = reader_->read(loop_thread_, 0).value_or(Stack());
        return stall;
    }
    if (has_workers_) stall.worker = sighting->slot;
    // A batch may also be slow because all of its samples are.
    if (now() - sighting->sample_start < kShortestStall / 5) return stall;
    stall.sample = std::move(sighting->sample);
    stall.stack = std::move(sighting->stack);
    return stall;
}

std::optional<Stall> StallWatch::idle_loop(Nanoseconds idle) {
    const Nanoseconds least = phase_ == Phase::Resting ? kLongestRest : steps_.empty() ? kLongestStart : 0;
    if (latest_to_deliver != this || other_works > 0 || idle < std::max(steps_.limit(), least))
        return std::nullopt;
    Stall stall{.step = step_, .usual_ms = steps_.mean_ms(), .is_of_loop = true};
    if (reader_) stall.stack = reader_->read(loop_thread_, 0).value_or(Stack());
    // A notebook or a prompt is then waiting for its user.
    const bool is_in_script = std::ranges::any_of(stall.stack, &Frame::is_own);
    return is_in_script || (!reader_ && phase_ == Phase::InStep) ? std::optional(stall) : std::nullopt;
}

void StallWatch::check() {
    std::unique_lock lock(mutex_);
    if (was_suspended(since_, now())) since_ = end_of_suspension();
    // What follows may wait for the terminal or the GIL.
    take_heartbeat();
    const Nanoseconds start = phase_ == Phase::Waiting ? since_ : std::max(since_, other_work_end.load());
    const Nanoseconds length = now() - start;
    std::optional<Stall> stall = length < kShortestStall    ? std::nullopt
                                 : phase_ == Phase::Waiting ? overdue_batch(length)
                                                            : idle_loop(length);
    if (!stall) {
        if (is_written_) write(std::nullopt);
        if (phase_ != Phase::Resting || length >= kLongestStart) stall_.reset();
        return;
    }
    std::string line;
    if (!std::exchange(has_told_, true) && told_.size() < kMostTold) {
        const Frame* const frame = telling_frame(stall->stack);
        // A loop may have a long job to do now and then.
        if (told_.insert(stall->is_of_loop && frame != nullptr ? place_of(*frame) : fmt::to_string(start))
                .second)
            line = text_of(problem_of(*stall, to_seconds(length)), source_path_);
    }
    const bool has_session = session_ != nullptr;
    if (has_session) {
        stall->start_s = std::max(session_->recorder().seconds_at(start), 0.0);
        write(stall_ = stall);
    }
    lock.unlock();
    if (!line.empty()) {
        line = fmt::format("feedscope: {}\n", for_terminal(without_url_secrets(line)));
        std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
    }
    if (!has_session && open_session_) std::exchange(open_session_, nullptr)();
}

}  // namespace feedscope
