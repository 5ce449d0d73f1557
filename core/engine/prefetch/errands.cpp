#include "feedscope/prefetch/errands.h"

#include <pthread.h>

#include "feedscope/store/give_up.h"

namespace feedscope {

Errands::~Errands() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    added_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Errands::add(std::function<void()> errand) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(errand));
    if (threads_.size() < most_threads_) threads_.emplace_back([this] { work(); });
    added_.notify_one();
}

void Errands::clear() {
    const std::lock_guard lock(mutex_);
    waiting_.clear();
}

void Errands::work() {
    pthread_setname_np(pthread_self(), "read ahead");
    const GiveUp give_up([this] { return is_closing_.load(); });
    for (;;) {
        std::unique_lock lock(mutex_);
        added_.wait(lock, [this] { return is_closing_ || !waiting_.empty(); });
        if (is_closing_) return;
        const std::function<void()> errand = std::move(waiting_.front());
        waiting_.pop_front();
        lock.unlock();
        try {
            errand();
        } catch (const std::exception&) {
            continue;
        }
    }
}

}  // namespace feedscope
