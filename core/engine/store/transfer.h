#pragma once
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

#include "feedscope/base/error.h"
#include "feedscope/store/open_file.h"

namespace feedscope {

// A server has failed, or what it keeps has changed. That is no fault of one sample, so it is never skipped.
class StoreError : public Error {
public:
    StoreError(const std::string& object, const std::string& reason) : Error(object + ": " + reason) {}
};

struct S3Account;

struct HttpRequest {
    std::string name;  // for messages
    std::string url;
    std::shared_ptr<const S3Account> account;  // null for plain HTTP
    bool is_head = false;
    std::optional<ByteRange> range;
    std::int64_t known_size = -1;  // tells a whole answer where the server announces no length
    bool is_urgent = false;        // a thread is about to wait for it
};

// Whatever its status, unless that says to try again.
struct HttpReply {
    long status = 0;
    std::vector<std::byte> body;  // empty if the server ignored the range
    std::string version;          // its ETag, or else its date
    std::int64_t size = -1;       // of the whole object, if known
    bool takes_ranges = false;
    std::string region;  // of a bucket that is elsewhere

    std::string_view text() const noexcept {
        return {reinterpret_cast<const char*>(body.data()), body.size()};
    }
};

// A request and its outcome. Once nobody holds it, it is abandoned. Any thread may call it.
class Transfer {
public:
    explicit Transfer(HttpRequest request) : request_(std::move(request)) {}

    const HttpRequest& request() const noexcept { return request_; }
    // Throws what it failed with, or GaveUp.
    const HttpReply& await() const;
    // What it holds or will hold; empty while that is not known.
    std::optional<std::int64_t> body_bytes() const;

    void end(HttpReply reply, std::exception_ptr failure);

private:
    const HttpRequest request_;
    mutable std::mutex mutex_;
    mutable std::condition_variable ended_;
    bool has_ended_ = false;
    HttpReply reply_;
    std::exception_ptr failure_;
};

}  // namespace feedscope
