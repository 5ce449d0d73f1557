#include "feedscope/remote/ssh_link.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "feedscope/base/clock.h"
#include "feedscope/base/explain.h"
#include "feedscope/base/files.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/text.h"
#include "feedscope/output/shell_word.h"
#include "feedscope/remote/processes.h"

namespace feedscope {
using namespace std::chrono_literals;
namespace {

constexpr auto kBetweenTurns = 150ms;
constexpr auto kPatienceWithServer = 10s;
// The user may be typing a password.
constexpr auto kPatienceWithLogin = 120s;
constexpr std::chrono::milliseconds kFirstRetry = 500ms;
constexpr std::chrono::milliseconds kSlowestRetry = 15s;
constexpr int kStatusOfSshItself = 255;

std::string variable_or(const char* name, const std::string& otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : otherwise;
}

// ssh gives it to the user's login shell, so it is written as sh, csh and fish all read it.
std::string serving_command(const SshLink& link) {
    const std::string named =
        link.host.program.empty() ? variable_or("FEEDSCOPE_REMOTE", "") : link.host.program;
    std::vector<std::string> programs{link.likely_program, "feedscope", "~/.local/bin/feedscope"};
    if (!named.empty()) programs = {named};
    if (named.find_first_of("\\!\n") != std::string::npos)
        throw ConfigError("the path of feedscope there cannot have a backslash, a ! or a line break");
    std::erase_if(programs, [](const std::string& each) {
        return each.empty() || each.find_first_of("\\!\n") != std::string::npos;
    });
    for (std::string& each : programs) each = shell_path(each) + " serve";
    return fmt::to_string(fmt::join(programs, " || "));
}

std::vector<std::string> ssh_words(const SshLink& link) {
    std::vector<std::string> words{"ssh"};
    if (const std::string own = variable_or("FEEDSCOPE_SSH", ""); !own.empty())
        words = {"sh", "-c", own + " \"$@\"", "FEEDSCOPE_SSH"};
    // What a config sets up for a login would garble the messages, or open ports.
    words.insert(words.end(), {"-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes"});
    if (link.host.port != 0) words.insert(words.end(), {"-p", std::to_string(link.host.port)});
    words.insert(words.end(), {"--", link.host.destination, serving_command(link)});
    return words;
}

class SshProcess {
public:
    explicit SshProcess(const SshLink& link) : has_own_session_(!link.is_for_command) {
        const std::vector<std::string> words = ssh_words(link);
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            throw Error("cannot start ssh: " + system_reason());
        socket_ = ends[0];
        complaints_ = memfd_create("ssh", MFD_CLOEXEC);
        try {
            pid_ = spawn({words, {ends[1], ends[1], complaints_}, has_own_session_});
        } catch (const Error&) {
            for (const int each : {ends[0], ends[1], complaints_}) close(each);
            throw;
        }
        close(ends[1]);
    }
    SshProcess(const SshProcess&) = delete;
    SshProcess& operator=(const SshProcess&) = delete;

    ~SshProcess() {
        close(socket_);
        close(complaints_);
        if (status_) return;
        kill(has_own_session_ ? -pid_ : pid_, SIGTERM);
        std::thread([pid = pid_] { waitpid(pid, nullptr, 0); }).detach();
    }

    int socket() const { return socket_; }

    // Empty if it is still going.
    std::optional<int> exit_status() {
        for (int attempt = 0, status = 0; attempt < 20 && !status_; ++attempt) {
            if (waitpid(pid_, &status, WNOHANG) == pid_) {
                status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kStatusOfSshItself;
            } else {
                std::this_thread::sleep_for(10ms);
            }
        }
        return status_;
    }

    std::string last_complaint() const {
        std::string text(400, '\0');
        const off_t start = std::max<off_t>(lseek(complaints_, 0, SEEK_END) - std::ssize(text), 0);
        text.resize(static_cast<std::size_t>(
            std::max<ssize_t>(pread(complaints_, text.data(), text.size(), start), 0)));
        std::string_view last = trimmed(text);
        last = last.substr(last.rfind('\n') + 1);
        return std::string(last.substr(0, last.find_last_not_of('.') + 1));
    }

private:
    bool has_own_session_;
    int socket_ = -1;
    int complaints_ = -1;
    pid_t pid_ = 0;
    std::optional<int> status_;
};

// Trying again would only get the account or the address locked.
bool is_refusal(std::string_view complaint) {
    return complaint.find("Permission denied") != std::string_view::npos ||
           complaint.find("Host key verification") != std::string_view::npos ||
           complaint.find("authentication failures") != std::string_view::npos;
}

// Throws LinkLost if another connection may do better, and otherwise Error.
[[noreturn]] void explain_loss(SshProcess& ssh, const LinkLost& loss, bool was_greeted) {
    const std::optional<int> status = ssh.exit_status();
    const std::string complaint = status ? ssh.last_complaint() : "";
    const std::string reason = complaint.empty() ? loss.what() : complaint;
    if (was_greeted || !status) throw LinkLost(reason);
    if (*status != kStatusOfSshItself) {
        throw Error(fmt::format(
            "Feedscope could not be started there ({}). Install or update it there, or name its feedscope "
            "command, as FEEDSCOPE_REMOTE=~/venv/bin/feedscope does",
            reason));
    }
    if (is_refusal(reason)) throw Error(reason);
    throw LinkLost(reason);
}

class LinkKeeper {
public:
    LinkKeeper(const SshLink& link, std::stop_token stop) : link_(link), stop_(std::move(stop)) {}

    void keep() {
        using Phase = LinkState::Phase;
        while (!stop_.stop_requested()) {
            try {
                converse();
                return tell(Phase::Closed);
            } catch (const LinkLost& loss) {
                if (!last_answer_ || link_.is_for_command) return tell(Phase::Failed, loss.what());
                tell(Phase::Lost, loss.what());
            } catch (const std::exception& error) {
                return tell(Phase::Failed, explain(error));
            }
            sleep_unless_stopped(stop_, retry_);
            retry_ = std::min(retry_ * 2, kSlowestRetry);
        }
    }

private:
    void converse() {
        SshProcess ssh(link_);
        Wire wire(ssh.socket(), ssh.socket(), kPatienceWithServer, stop_);
        wire.on_received = [&, before = state_.received_bytes] {
            state_.received_bytes = before + wire.received_bytes();
            link_.on_state(state_);
        };
        bool was_greeted = false;
        try {
            wire.await_greeting(kPatienceWithLogin);
            was_greeted = true;
            last_answer_ = now();
            for (bool is_first = true; link_.turn(wire, std::exchange(is_first, false));) {
                last_answer_ = now();
                retry_ = kFirstRetry;
                tell(LinkState::Phase::Connected);
                sleep_unless_stopped(stop_, kBetweenTurns);
            }
        } catch (const LinkLost& loss) {
            if (stop_.stop_requested()) throw;
            explain_loss(ssh, loss, was_greeted);
        }
    }

    void tell(LinkState::Phase phase, const std::string& reason = "") {
        state_.phase = phase;
        state_.reason = reason.empty() ? "" : fmt::format("{}: {}.", link_.host.to_string(), reason);
        state_.last_answer = last_answer_.value_or(0);
        link_.on_state(state_);
    }

    const SshLink& link_;
    std::stop_token stop_;
    LinkState state_;
    std::optional<Nanoseconds> last_answer_;
    std::chrono::milliseconds retry_ = kFirstRetry;
};

}  // namespace

void SshLink::keep(const std::stop_token& stop) const {
    LinkKeeper(*this, stop).keep();
}

}  // namespace feedscope
