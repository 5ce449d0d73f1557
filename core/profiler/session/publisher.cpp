#include "feedscope/session/publisher.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/session/interim_stamp.h"

namespace feedscope {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

constexpr Nanoseconds kShortestRest = 500'000'000;
constexpr Nanoseconds kRestPerCopy = 20;
constexpr Nanoseconds kBetweenSignsOfLife = 2'000'000'000;
constexpr int kLastAttempts = 5;
constexpr auto kBetweenLastAttempts = 500ms;

// By this machine's clock, since a file server's is more often wrong.
void touch(const fs::path& file) {
    std::error_code unreachable;
    fs::last_write_time(file, fs::file_time_type::clock::now(), unreachable);
}

}  // namespace

// The draft is named after the local file, since two machines may have a pid in common.
Publisher::Publisher(const fs::path& local, const fs::path& session)
    : local_(local, O_RDONLY),
      session_(absolute(session)),
      draft_(fmt::format("{}.{}.new", session_.string(), local.filename().string())) {
    fs::remove(local);
}

void Publisher::publish() {
    replace_session(true);
}

void Publisher::keep_up(bool is_urgent) {
    const Nanoseconds begun = now();
    if (begun < next_copy_ && !is_urgent) return show_life();
    try {
        publish();
    } catch (const FileError&) {
        show_life();
    }
    // By the quicker of two copies, so that one stall of the server does not bring a long rest.
    const Nanoseconds took = now() - begun;
    next_copy_ = now() + std::max(kShortestRest, kRestPerCopy * std::min(took, last_copy_took_));
    last_copy_took_ = took;
}

void Publisher::finish() {
    std::string reason;
    for (int attempt = 0; attempt < kLastAttempts; ++attempt) {
        if (attempt > 0) std::this_thread::sleep_for(kBetweenLastAttempts);
        try {
            return replace_session(false);
        } catch (const FileError& error) {
            reason = error.what();
        }
    }
    const fs::path rescued = make_local_file();
    copy_to(rescued, false);
    fs::rename(rescued, rescued.string() + ".feedscope");
    throw SessionError(fmt::format("{}; the whole session is in {}.feedscope", reason, rescued.string()));
}

void Publisher::copy_to(const fs::path& file, bool is_interim) {
    const Descriptor copy(file, O_WRONLY);
    SqliteHeader header = header_of(local_);
    copy.write(0, header);
    // Flushing each piece keeps the waits, in which there is no sign of life, short.
    const std::uint32_t checksum = copy_body(local_, database_bytes(header), copy, [&] {
        copy.flush();
        show_life();
    });
    if (is_interim) {
        stamp(header, checksum);
        copy.write(0, header);
    }
    copy.flush();
}

void Publisher::replace_session(bool is_interim) {
    try {
        create_draft(draft_, session_, Readers::Owner);
        copy_to(draft_, is_interim);
        touch(draft_);
        if (std::rename(draft_.c_str(), session_.c_str()) != 0)
            throw FileError(fmt::format("cannot replace {}: {}", session_.string(), system_reason()));
    } catch (const FileError&) {
        std::error_code absent;
        fs::remove(draft_, absent);
        throw;
    }
    next_sign_of_life_ = now() + kBetweenSignsOfLife;
}

void Publisher::show_life() {
    if (now() < next_sign_of_life_) return;
    touch(session_);
    next_sign_of_life_ = now() + kBetweenSignsOfLife;
}

}  // namespace feedscope
