#pragma once
#include <atomic>
#include <cstdint>
#include <optional>

#include "feedscope/base/clock.h"

namespace feedscope {

// Which sample one worker is reading, so that another thread can name a read that does not return.
// It has a cache line to itself.
class alignas(64) CurrentRead {
public:
    // Marks a read for as long as it lives.
    class Mark {
    public:
        Mark(CurrentRead& read, std::int64_t sample, Nanoseconds start) noexcept : read_(read) {
            read.start_.store(start, std::memory_order_relaxed);
            read.sample_.store(sample, std::memory_order_release);
        }
        Mark(const Mark&) = delete;
        Mark& operator=(const Mark&) = delete;
        ~Mark() { read_.sample_.store(kNone, std::memory_order_relaxed); }

    private:
        CurrentRead& read_;
    };

    std::optional<std::int64_t> sample_if_begun_before(Nanoseconds time) const noexcept {
        const std::int64_t sample = sample_.load(std::memory_order_acquire);
        if (sample == kNone || start_.load(std::memory_order_relaxed) >= time) return std::nullopt;
        return sample;
    }

private:
    static constexpr std::int64_t kNone = -1;

    std::atomic<std::int64_t> sample_ = kNone;
    std::atomic<Nanoseconds> start_ = 0;
};

}  // namespace feedscope
