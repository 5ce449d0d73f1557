#pragma once
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string_view>

#include "feedscope/base/error.h"

namespace feedscope {

// A wait for a server was ended by GiveUp.
class GaveUp : public Error {
public:
    using Error::Error;
};

// While it lives, this thread's waits for servers throw GaveUp once `is_due` says so. Scopes may nest.
class GiveUp {
public:
    explicit GiveUp(std::function<bool()> is_due);
    GiveUp(const GiveUp&) = delete;
    GiveUp& operator=(const GiveUp&) = delete;
    ~GiveUp();

    // `what` is awaited, and named in the error.
    template <class Test>
    static void wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Test is_over,
                     std::string_view what) {
        while (!is_over()) {
            lock.unlock();
            check(what);
            lock.lock();
            changed.wait_for(lock, std::chrono::milliseconds(50), is_over);
        }
    }

    // Throws GaveUp if it is due.
    static void check(std::string_view what);

private:
    std::function<bool()> is_due_;
    const GiveUp* outer_;
};

}  // namespace feedscope
