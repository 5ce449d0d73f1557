#pragma once
#include <chrono>
#include <nlohmann/json.hpp>
#include <stop_token>

#include "feedscope/base/error.h"

namespace feedscope {

// The other end has gone, has been silent for too long, or is no longer wanted.
class LinkLost : public Error {
public:
    using Error::Error;
};

struct WireMessage {
    nlohmann::json head;  // crosses as CBOR, so its strings may be any bytes
    std::string body;
};

// Messages over two descriptors, which it does not own. Every call may throw LinkLost. The thread that makes
// it gets no SIGPIPE from then on.
class Wire {
public:
    // `patience` is with silence, not with a long message.
    Wire(int from, int to, std::chrono::seconds patience, std::stop_token stop = {});

    void greet();
    // Passes over whatever a login script prints before the greeting. Throws Error for another version's.
    void await_greeting(std::chrono::seconds patience);

    void send(const nlohmann::json& head, std::string_view body = {});
    // A message with an "error" is thrown, as an Error.
    WireMessage receive();

    std::int64_t received_bytes() const noexcept { return received_bytes_; }
    std::function<void()> on_received;

private:
    void wait_for(int descriptor, short event) const;
    void write_all(std::string_view bytes);
    std::string read_exactly(std::size_t count);

    int from_;
    int to_;
    std::chrono::seconds patience_;
    std::stop_token stop_;
    std::int64_t received_bytes_ = 0;
};

}  // namespace feedscope
