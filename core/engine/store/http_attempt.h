#pragma once
#include <chrono>

#include "feedscope/base/clock.h"
#include "feedscope/store/transfer.h"

struct curl_slist;

namespace feedscope {

// One try of a request, as a libcurl handle. It is used again for the next.
class HttpAttempt {
public:
    struct Outcome {
        HttpReply reply;
        std::string fault;  // empty if the server answered, and did not ask for another try
        bool may_pass = false;
        bool is_throttled = false;
        bool was_slow_to_connect = false;
        bool is_of_simple_server = false;  // HTTP/1.0
        Nanoseconds retry_after = 0;
        std::int64_t bytes = 0;
        Nanoseconds awaiting = 0;
        Nanoseconds receiving = 0;
    };

    HttpAttempt();
    HttpAttempt(const HttpAttempt&) = delete;
    HttpAttempt& operator=(const HttpAttempt&) = delete;
    ~HttpAttempt();

    void* handle() const noexcept { return handle_; }
    // It fails after that long without a byte.
    void prepare(const HttpRequest& request, std::chrono::seconds silence);
    bool has_answer_begun() const { return status() != 0; }
    // `result` is libcurl's.
    Outcome finish(int result);

private:
    static std::size_t receive(const char* bytes, std::size_t one, std::size_t count, void* attempt) noexcept;
    std::string header(const char* name) const;
    long status() const;

    void* handle_;
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
    std::optional<ByteRange> range_;
    std::int64_t known_size_ = -1;
    bool is_head_ = false;
    std::vector<std::byte> body_;
};

}  // namespace feedscope
