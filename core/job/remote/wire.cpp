#include "feedscope/remote/wire.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "feedscope/base/machine.h"

namespace feedscope {
namespace {

constexpr std::string_view kGreeting = "feedscope serves protocol ";
constexpr std::string_view kProtocol = "1\n";

using Lengths = std::array<std::uint32_t, 2>;

}  // namespace

Wire::Wire(int from, int to, std::chrono::seconds patience, std::stop_token stop)
    : from_(from), to_(to), patience_(patience), stop_(std::move(stop)) {
    fcntl(to_, F_SETFL, fcntl(to_, F_GETFL) | O_NONBLOCK);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

void Wire::greet() {
    write_all(fmt::format("{}{}", kGreeting, kProtocol));
}

void Wire::await_greeting(std::chrono::seconds patience) {
    std::swap(patience, patience_);
    for (std::string last; last != kGreeting; last += read_exactly(1)) {
        if (last.size() == kGreeting.size()) last.erase(0, 1);
    }
    if (read_exactly(kProtocol.size()) != kProtocol)
        throw Error(fmt::format("its Feedscope does not go with this one; install {} on both", version()));
    patience_ = patience;
}

void Wire::send(const nlohmann::json& head, std::string_view body) {
    std::string packed;
    nlohmann::json::to_cbor(head, packed);
    const Lengths lengths{static_cast<std::uint32_t>(packed.size()), static_cast<std::uint32_t>(body.size())};
    write_all(packed.insert(0, reinterpret_cast<const char*>(&lengths), sizeof lengths));
    write_all(body);
}

WireMessage Wire::receive() {
    Lengths lengths{};
    read_exactly(sizeof lengths).copy(reinterpret_cast<char*>(&lengths), sizeof lengths);
    WireMessage message{nlohmann::json::from_cbor(read_exactly(lengths[0]), true, false), {}};
    if (!message.head.is_object()) throw LinkLost("something else writes to the connection");
    message.body = read_exactly(lengths[1]);
    if (message.head.contains("error")) throw Error(message.head["error"].get<std::string>());
    return message;
}

void Wire::wait_for(int descriptor, short event) const {
    constexpr int kGlanceMs = 50;
    const auto deadline = std::chrono::steady_clock::now() + patience_;
    for (pollfd wanted{descriptor, event, 0}; !stop_.stop_requested();) {
        if (poll(&wanted, 1, kGlanceMs) > 0) return;
        if (std::chrono::steady_clock::now() > deadline)
            throw LinkLost(fmt::format("there was no answer for {} s", patience_.count()));
    }
    throw LinkLost("it was cancelled");
}

void Wire::write_all(std::string_view bytes) {
    while (!bytes.empty()) {
        wait_for(to_, POLLOUT);
        const ssize_t count = write(to_, bytes.data(), bytes.size());
        if (count < 0 && errno != EAGAIN && errno != EINTR) throw LinkLost("the connection was closed");
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
}

// It grows with what arrives, so a garbled length takes no memory.
std::string Wire::read_exactly(std::size_t count) {
    std::string bytes;
    std::array<char, 1 << 16> piece;  // NOLINT(*-member-init)
    while (bytes.size() < count) {
        wait_for(from_, POLLIN);
        const ssize_t got = read(from_, piece.data(), std::min(piece.size(), count - bytes.size()));
        if (got < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (got <= 0) throw LinkLost("the connection was closed");
        bytes.append(piece.data(), static_cast<std::size_t>(got));
        received_bytes_ += got;
    }
    if (on_received) on_received();
    return bytes;
}

}  // namespace feedscope
