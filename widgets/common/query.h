#pragma once
#include <stop_token>

#include "widgets/common/background.h"

namespace feedscope {

// A question that is asked again and again, as a run goes on or a view is dragged. Its jobs run one at a
// time, so they may share state, and each one that begins is answered, so asking fast never starves the
// display.
class Query {
public:
    // Long jobs watch the token. A job outlives neither this nor what it captures by value, but may outlive
    // the widget's other members: only its reply may touch those.
    using Job = std::function<Background::Reply(const std::stop_token&)>;

    explicit Query(Background::Failure on_failure) : on_failure_(std::move(on_failure)) {}
    ~Query() { stop_.request_stop(); }

    // Replaces any job that has not begun.
    void ask(Job job);
    // Nothing that was asked so far is answered.
    void cancel();
    bool busy() const { return background_.busy(); }

private:
    void startWaiting();

    Background::Failure on_failure_;
    Job waiting_;
    std::stop_source stop_;
    Background background_{Background::Order::OneAtATime};
};

}  // namespace feedscope
