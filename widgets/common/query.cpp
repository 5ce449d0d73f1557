#include "widgets/common/query.h"

namespace feedscope {

void Query::ask(Job job) {
    waiting_ = std::move(job);
    startWaiting();
}

void Query::cancel() {
    waiting_ = nullptr;
    std::exchange(stop_, {}).request_stop();
    background_.discard();
}

void Query::startWaiting() {
    if (!waiting_ || busy()) return;
    background_.start(
        [this, job = std::exchange(waiting_, nullptr), stop = stop_.get_token()]() -> Background::Reply {
            return [this, reply = job(stop)] {
                if (reply) reply();
                startWaiting();
            };
        },
        [this](const std::string& message) {
            on_failure_(message);
            startWaiting();
        });
}

}  // namespace feedscope
