#include "feedscope/store/transfer.h"

#include "feedscope/store/give_up.h"

namespace feedscope {

const HttpReply& Transfer::await() const {
    std::unique_lock lock(mutex_);
    GiveUp::wait(
        ended_, lock, [this] { return has_ended_; }, request_.name);
    if (failure_) std::rethrow_exception(failure_);
    return reply_;
}

std::optional<std::int64_t> Transfer::body_bytes() const {
    const std::lock_guard lock(mutex_);
    if (has_ended_) return std::ssize(reply_.body);
    if (request_.range) return request_.range->bytes;
    return request_.known_size >= 0 ? std::optional(request_.known_size) : std::nullopt;
}

void Transfer::end(HttpReply reply, std::exception_ptr failure) {
    {
        const std::lock_guard lock(mutex_);
        reply_ = std::move(reply);
        failure_ = std::move(failure);
        has_ended_ = true;
    }
    ended_.notify_all();
}

}  // namespace feedscope
