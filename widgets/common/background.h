#pragma once
#include <QObject>
#include <QThreadPool>
#include <atomic>
#include <functional>
#include <string>

namespace feedscope {

// Does one kind of work off the UI thread. Only the latest job is heard from, and any other gives up waiting
// for a server. Its destructor waits for any that is still going.
class Background : public QObject {
public:
    // A job returns what the UI thread is to do with its result.
    using Reply = std::function<void()>;
    using Failure = std::function<void(const std::string& message)>;

    enum class Order { Overlapping, OneAtATime };

    explicit Background(Order order = Order::Overlapping) {
        if (order == Order::OneAtATime) pool_.setMaxThreadCount(1);
    }
    ~Background() override { discard(); }

    // On the UI thread, later, calls either the job's reply or `on_failure` with what it threw.
    void start(std::function<Reply()> job, Failure on_failure);
    void discard();
    // Discards a job that may never end, so that later ones do not wait for its thread.
    void abandon();

    // False again by the time that the reply is called.
    bool busy() const { return busy_; }

private:
    std::atomic<std::uint64_t> latest_ = 0;
    bool busy_ = false;
    QThreadPool pool_;
};

}  // namespace feedscope
