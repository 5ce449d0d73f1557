#include "stand_in/machine.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <utility>

namespace stand_in {
using namespace std::chrono_literals;
namespace {

// An event that nothing waits for is reached at its third poll, or after this long.
constexpr int kPollsOfLag = 3;
constexpr auto kLag = 2ms;
// Fresh memory, and that which a copy is on its way to, holds this, as far as it is cheap to write.
constexpr int kRubbish = 0xCD;
constexpr std::size_t kMostRubbish = 1 << 20;

Time now() {
    return std::chrono::steady_clock::now();
}

long setting(const char* name, long otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::strtol(text, nullptr, 10) : otherwise;
}

std::uintptr_t address_of(const void* memory) {
    return reinterpret_cast<std::uintptr_t>(memory);
}

std::size_t digest_of(const void* memory, std::size_t bytes) {
    return std::hash<std::string_view>()({static_cast<const char*>(memory), bytes});
}

std::atomic<pid_t> first_caller = 0;

// Forked children add to their parent's count.
std::atomic<long>& calls_after_fork() {
    static auto* const count = static_cast<std::atomic<long>*>(
        mmap(nullptr, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    return *count;
}

}  // namespace

ThreadState& this_thread() {
    // Never destroyed, since CUDA is still called as a process ends.
    thread_local auto* const state = new ThreadState;
    return *state;
}

Machine& Machine::instance() {
    static auto* const machine = new Machine;
    return *machine;
}

CUresult Machine::call(bool needs_card, const std::function<CUresult(Machine&)>& call) {
    std::atomic<long>& after_fork = calls_after_fork();
    if (pid_t first = 0; !first_caller.compare_exchange_strong(first, getpid()) && first != getpid()) {
        ++after_fork;
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    if (cards() == 0) return CUDA_ERROR_NO_DEVICE;
    Machine& machine = instance();
    std::unique_lock lock(machine.mutex_);
    machine.count(kCalls);
    if (needs_card && machine.has_failed_) return CUDA_ERROR_ASSERT;
    if (needs_card) machine.open(this_thread().card());
    const CUresult result = call(machine);
    const Time until = std::exchange(machine.sleep_until_, {});
    lock.unlock();
    std::this_thread::sleep_until(until);
    return result;
}

int Machine::cards() {
    const long installed = std::clamp(setting("STANDIN_CARDS", 1), 0L, 64L);
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible == nullptr) return static_cast<int>(installed);
    if (*visible == '\0' || *visible == '-') return 0;
    return static_cast<int>(std::min(installed, std::ranges::count(std::string_view(visible), ',') + 1));
}

std::size_t Machine::card_bytes() {
    return static_cast<std::size_t>(setting("STANDIN_MIB", 16384)) << 20;
}

long Machine::figure(int which) {
    const std::lock_guard lock(instance().mutex_);
    return which == kCallsAfterFork ? calls_after_fork().load() : instance().figures_.at(which);
}

void Machine::fail() {
    has_failed_ = true;
    for (Stream& each : streams_) each.pending.clear();
}

CUresult Machine::allocate(void** memory, std::size_t bytes, bool pins) {
    if (const CUresult refusal = refuse_during_capture()) return refusal;
    if (!pins && bytes > free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
    *memory =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*memory == MAP_FAILED) return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
    std::memset(*memory, kRubbish, std::min(bytes, kMostRubbish));
    const std::uintptr_t begin = address_of(*memory);
    allocations_[begin] = {begin, begin + bytes, pins ? kPinned : this_thread().card()};
    if (!pins) used_.at(this_thread().card()) += bytes;
    count(pins ? kPinnedBytes : kCardBytes, static_cast<long>(bytes));
    return CUDA_SUCCESS;
}

CUresult Machine::free(void* memory) {
    if (memory == nullptr) return CUDA_SUCCESS;
    const auto found = allocations_.find(address_of(memory));
    if (found == allocations_.end()) fault("memory is freed that CUDA did not allocate");
    if (const CUresult refusal = wait_for_all()) return refusal;
    const auto [begin, end, card] = found->second;
    if (card != kPinned) used_.at(card) -= end - begin;
    count(card == kPinned ? kPinnedBytes : kCardBytes, -static_cast<long>(end - begin));
    munmap(memory, end - begin);
    allocations_.erase(found);
    return CUDA_SUCCESS;
}

const Allocation* Machine::allocation_at(std::uintptr_t address) const {
    const auto after = allocations_.upper_bound(address);
    if (after == allocations_.begin()) return nullptr;
    const Allocation& before = std::prev(after)->second;
    return address < before.end ? &before : nullptr;
}

Stream& Machine::new_stream() {
    return streams_.emplace_back(Stream{streams_.size(), this_thread().card()});
}

Stream& Machine::stream(void* handle) {
    if (handle != nullptr) return *static_cast<Stream*>(handle);
    Stream*& own = default_streams_.at(this_thread().card());
    if (own == nullptr) own = &new_stream();
    return *own;
}

void Machine::queue(Stream& stream, std::function<void(const Clock& known)> run) {
    if (stream.capture != CU_STREAM_CAPTURE_STATUS_NONE) {
        ++stream.captured_nodes;
        return;
    }
    stream.known.learn(host_);
    stream.known.advance(stream.number);
    stream.pending.push_back({stream.known, now(), std::move(run)});
}

void Machine::run_queued(Stream& stream, const Mark* until) {
    while (!stream.pending.empty() && !(until != nullptr && until->reached)) {
        const Stream::Operation operation = std::move(stream.pending.front());
        stream.pending.pop_front();
        stream.busy_until = std::max(stream.busy_until, operation.queued);
        operation.run(operation.known);
    }
}

void Machine::touch(const Stream& stream, const Clock& known, const Access& access, const char* operation) {
    hazards_.check(stream.number, known, access, operation);
}

CUresult Machine::copy(void* to, const void* from, std::size_t bytes, Stream& stream) {
    if (bytes == 0) return CUDA_SUCCESS;
    const auto place_of = [&](const void* memory) -> std::optional<int> {
        const Allocation* const allocation = allocation_at(address_of(memory));
        if (allocation == nullptr) return std::nullopt;
        if (address_of(memory) + bytes > allocation->end) fault("a copy passes the end of its allocation");
        return allocation->card;
    };
    const std::optional<int> source = place_of(from);
    const std::optional<int> target = place_of(to);
    if (source.value_or(kPinned) == kPinned) count(kUploadedBytes, static_cast<long>(bytes));
    const std::size_t digest = source == kPinned ? digest_of(from, bytes) : 0;
    if (target == kPinned) std::memset(to, kRubbish, std::min(bytes, kMostRubbish));

    queue(stream, [=, this, &stream](const Clock& known) {
        if (source == kPinned && digest_of(from, bytes) != digest)
            fault("a use before its event: the host changed pinned memory that a copy had yet to read");
        if (source) touch(stream, known, {address_of(from), address_of(from) + bytes, false}, "a copy");
        if (target) touch(stream, known, {address_of(to), address_of(to) + bytes, true}, "a copy");
        const Time start = now();
        std::memcpy(to, from, bytes);
        stream.busy_until += now() - start;
    });
    // The driver is done with ordinary memory when it returns.
    if (!source || !target) run_queued(stream);
    return has_failed_ ? CUDA_ERROR_ASSERT : CUDA_SUCCESS;
}

CUresult Machine::record(Event& event, Stream& stream) {
    if (event.card != stream.card) return CUDA_ERROR_INVALID_HANDLE;
    const auto mark = event.mark = std::make_shared<Mark>();
    queue(stream, [mark, &stream](const Clock&) { mark->reached = stream.busy_until; });
    *mark = {.stream = &stream,
             .known = stream.known,
             .recorded = now(),
             .is_captured = stream.capture != CU_STREAM_CAPTURE_STATUS_NONE};
    return CUDA_SUCCESS;
}

CUresult Machine::hold_back(Stream& stream, const Event& event) {
    const std::shared_ptr<Mark> mark = event.mark;
    if (!mark) return CUDA_SUCCESS;
    if (mark->is_captured) fault("a stream waits for an event that was recorded into a graph");
    stream.known.learn(mark->known);
    queue(stream, [this, mark, &stream](const Clock&) {
        run_queued(*mark->stream, mark.get());
        stream.busy_until = std::max(stream.busy_until, mark->reached.value_or(Time()));
    });
    return CUDA_SUCCESS;
}

// Such a call also spoils the capture.
CUresult Machine::refuse_during_capture(const Mark* mark) {
    const bool is_captured = mark != nullptr && mark->is_captured;
    if (this_thread().capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED && !is_captured) return CUDA_SUCCESS;
    CUresult result = is_captured ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
    for (Stream& each : streams_) {
        if (each.capture == CU_STREAM_CAPTURE_STATUS_NONE) continue;
        each.capture = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
        result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return result;
}

CUresult Machine::observe(const Mark& mark) {
    if (has_failed_) return CUDA_ERROR_ASSERT;
    host_.learn(mark.known);
    std::vector<const Clock*> yet_to_run;
    for (const Stream& each : streams_) {
        if (!each.pending.empty()) yet_to_run.push_back(&each.pending.front().known);
    }
    for (const Stream& each : streams_) {
        std::int64_t ticks = host_.of(each.number);
        for (const Clock* known : yet_to_run) ticks = std::min(ticks, known->of(each.number));
        hazards_.forget(each.number, ticks);
    }
    return CUDA_SUCCESS;
}

CUresult Machine::query(const Event& event) {
    Mark* const mark = event.mark.get();
    if (const CUresult refusal = refuse_during_capture(mark); refusal || mark == nullptr) return refusal;
    if (!mark->reached && ++mark->polls < kPollsOfLag && now() < mark->recorded + kLag)
        return CUDA_ERROR_NOT_READY;
    run_queued(*mark->stream, mark);
    return mark->reached > now() ? CUDA_ERROR_NOT_READY : observe(*mark);
}

CUresult Machine::wait(const Event& event) {
    const Mark* const mark = event.mark.get();
    if (const CUresult refusal = refuse_during_capture(mark); refusal || mark == nullptr) return refusal;
    run_queued(*mark->stream, mark);
    sleep_until_ = std::max(sleep_until_, mark->reached.value_or(Time()));
    return observe(*mark);
}

CUresult Machine::wait_for_all() {
    if (const CUresult refusal = refuse_during_capture()) return refusal;
    Mark everything;
    for (Stream& each : streams_) {
        run_queued(each);
        everything.known.learn(each.known);
        sleep_until_ = std::max(sleep_until_, each.busy_until);
    }
    return observe(everything);
}

CUresult Machine::elapsed(float* ms, const Event& earlier, const Event& later) {
    if (!earlier.mark || !later.mark || earlier.card != later.card) return CUDA_ERROR_INVALID_HANDLE;
    if (!earlier.mark->reached || !later.mark->reached) return CUDA_ERROR_NOT_READY;
    *ms = std::chrono::duration<float, std::milli>(*later.mark->reached - *earlier.mark->reached).count();
    return CUDA_SUCCESS;
}

}  // namespace stand_in
