#pragma once
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace feedscope {

// Work that only saves others time, done in order on a few threads that start when there is some. What an
// errand throws is dropped: whoever needs its result meets the same fault.
class Errands {
public:
    explicit Errands(std::size_t threads) : most_threads_(threads) {}
    Errands(const Errands&) = delete;
    Errands& operator=(const Errands&) = delete;
    // Ends their waits for servers.
    ~Errands();

    void add(std::function<void()> errand);
    // Those that have begun go on.
    void clear();

private:
    void work();

    const std::size_t most_threads_;
    std::mutex mutex_;
    std::condition_variable added_;
    std::deque<std::function<void()>> waiting_;
    std::atomic<bool> is_closing_ = false;
    std::vector<std::thread> threads_;
};

}  // namespace feedscope
