#include "feedscope/session/fetched_copy.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <thread>

#include "feedscope/base/clock.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/session/interim_stamp.h"

namespace feedscope {
namespace fs = std::filesystem;
using namespace std::chrono_literals;
namespace {

constexpr auto kLongestSilence = 60s;
constexpr int kAttempts = 7;
constexpr auto kFirstRest = 25ms;
constexpr double kKeptUnusedSeconds = 30;

// The latest copy of each session in use.
class Shelf {
public:
    std::shared_ptr<const FetchedCopy> find(const fs::path& session, const SqliteHeader& header) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(entries_, [&](const auto& each) {
            return each.first == session ? each.second.header != header
                                         : to_seconds(now() - each.second.used) > kKeptUnusedSeconds;
        });
        const auto found = entries_.find(session);
        if (found == entries_.end()) return nullptr;
        found->second.used = now();
        return found->second.copy;
    }

    void put(const fs::path& session, const SqliteHeader& header, std::shared_ptr<const FetchedCopy> copy) {
        const std::scoped_lock lock(mutex_);
        entries_[session] = {header, std::move(copy), now()};
    }

private:
    struct Entry {
        SqliteHeader header{};
        std::shared_ptr<const FetchedCopy> copy;
        Nanoseconds used = 0;
    };

    std::mutex mutex_;
    std::map<fs::path, Entry> entries_;
};

std::shared_ptr<const FetchedCopy> fetch(const fs::path& session) {
    static Shelf shelf;
    // Opening comes first: it makes a client ask the server afresh.
    const Descriptor remote(session, O_RDONLY);
    const SqliteHeader header = header_of(remote);
    if (auto known = shelf.find(session, header)) return known;
    if (!stamp_of(header) || !was_touched_lately(session)) return nullptr;

    const fs::path name = make_local_file();
    const Descriptor local(name, O_RDWR);
    fs::remove(name);
    local.write(0, header);
    const std::int64_t size = database_bytes(header);
    // A mapping must not reach past the end of its file.
    if (copy_body(remote, size, local) != stamp_of(header) || lseek(local.number(), 0, SEEK_END) != size)
        throw FileError("it is damaged, or is replaced faster than it can be read from here");
    auto copy = std::make_shared<const FetchedCopy>(local, size);
    shelf.put(session, header, copy);
    return copy;
}

}  // namespace

bool was_touched_lately(const fs::path& file) {
    std::error_code absent;
    const fs::file_time_type touched = fs::last_write_time(file, absent);
    return !absent && std::chrono::abs(fs::file_time_type::clock::now() - touched) < kLongestSilence;
}

std::shared_ptr<const FetchedCopy> FetchedCopy::of(const fs::path& session) {
    for (int attempt = 1;; ++attempt) {
        try {
            return fetch(absolute(session));
        } catch (const FileError& error) {
            if (attempt == kAttempts)
                throw SessionError(fmt::format("session {}: {}", session.string(), error.what()));
        }
        std::this_thread::sleep_for(kFirstRest * (1 << (attempt - 1)));
    }
}

FetchedCopy::FetchedCopy(const Descriptor& local, std::size_t size) {
    void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, local.number(), 0);
    if (mapped == MAP_FAILED) throw FileError("cannot map its local copy: " + system_reason());
    bytes_ = {static_cast<unsigned char*>(mapped), size};
}

FetchedCopy::~FetchedCopy() {
    munmap(bytes_.data(), bytes_.size());
}

}  // namespace feedscope
