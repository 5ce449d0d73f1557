#pragma once
#include <cuda.h>

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "stand_in/exports.h"
#include "stand_in/hazards.h"

// The cards that the driver's and the runtime's functions both act on. The two number their errors alike.
namespace stand_in {

using Time = std::chrono::steady_clock::time_point;

inline constexpr int kPinned = -1;  // in place of a card
inline constexpr const char* kCardName = "simulated CUDA runtime";

struct Allocation {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    int card = kPinned;
};

struct Stream;

// One recording of an event.
struct Mark {
    Stream* stream = nullptr;
    Clock known;
    Time recorded;
    std::optional<Time> reached;
    int polls = 0;
    bool is_captured = false;
};

struct Event {
    int card = 0;
    std::shared_ptr<Mark> mark;
};

// It lags: an operation runs only once something waits for it, or has asked after it a few times. Its time
// is reckoned as if it had started as early as it could.
struct Stream {
    struct Operation {
        Clock known;
        Time queued;
        std::function<void(const Clock& known)> run;
    };

    std::size_t number = 0;
    int card = 0;
    std::deque<Operation> pending;
    Clock known;  // as of its latest operation
    Time busy_until;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    std::size_t captured_nodes = 0;
};

// What CUDA keeps for each thread.
struct ThreadState {
    std::vector<int> cards;  // whose contexts are pushed, the current one last
    CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

    int card() const { return cards.empty() ? 0 : cards.back(); }
};
ThreadState& this_thread();

class Machine {
public:
    // Runs `call` as one CUDA call. With `needs_card` it opens the current card, and fails if that has.
    static CUresult call(bool needs_card, const std::function<CUresult(Machine&)>& call);
    // From STANDIN_CARDS and CUDA_VISIBLE_DEVICES, and STANDIN_MIB.
    static int cards();
    static std::size_t card_bytes();
    static long figure(int which);

    void open(int card) { open_.at(card) = true; }
    bool is_open(int card) const { return open_.at(card); }
    void count(StandInFigure figure, long more = 1) { figures_.at(figure) += more; }
    void fail();

    CUresult allocate(void** memory, std::size_t bytes, bool pins);
    CUresult free(void* memory);
    std::size_t free_bytes() const { return card_bytes() - used_.at(this_thread().card()); }
    // Null for ordinary memory of the host's.
    const Allocation* allocation_at(std::uintptr_t address) const;

    Stream& new_stream();
    Stream& stream(void* handle);
    void queue(Stream& stream, std::function<void(const Clock& known)> run);
    void run_queued(Stream& stream, const Mark* until = nullptr);
    void touch(const Stream& stream, const Clock& known, const Access& access, const char* operation);
    CUresult copy(void* to, const void* from, std::size_t bytes, Stream& stream);

    CUresult record(Event& event, Stream& stream);
    CUresult hold_back(Stream& stream, const Event& event);
    CUresult query(const Event& event);
    CUresult wait(const Event& event);
    CUresult wait_for_all();
    CUresult elapsed(float* ms, const Event& earlier, const Event& later);

private:
    Machine() = default;
    static Machine& instance();

    CUresult refuse_during_capture(const Mark* mark = nullptr);
    CUresult observe(const Mark& mark);

    std::mutex mutex_;
    std::array<bool, 64> open_{};
    std::array<std::size_t, 64> used_{};
    std::array<Stream*, 64> default_streams_{};
    std::array<long, kUploadedBytes + 1> figures_{};
    std::map<std::uintptr_t, Allocation> allocations_;
    std::list<Stream> streams_;
    Clock host_;  // what the host has seen to be over
    Hazards hazards_;
    Time sleep_until_;  // for the call in progress, once it has unlocked
    bool has_failed_ = false;
};

}  // namespace stand_in
