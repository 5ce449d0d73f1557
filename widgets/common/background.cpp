#include "widgets/common/background.h"

#include "feedscope/base/explain.h"
#include "feedscope/store/give_up.h"

namespace feedscope {

void Background::start(std::function<Reply()> job, Failure on_failure) {
    busy_ = true;
    pool_.start([this, number = ++latest_, job = std::move(job), on_failure = std::move(on_failure)] {
        Reply reply;
        try {
            const GiveUp give_up([&] { return number != latest_; });
            reply = job();
        } catch (const std::exception& error) {
            reply = [on_failure, message = explain(error)] { on_failure(message); };
        }
        QMetaObject::invokeMethod(this, [this, number, reply = std::move(reply)] {
            if (number != latest_) return;
            busy_ = false;
            reply();
        });
    });
}

void Background::abandon() {
    discard();
    pool_.setMaxThreadCount(pool_.maxThreadCount() + 1);
}

void Background::discard() {
    ++latest_;
    busy_ = false;
}

}  // namespace feedscope
