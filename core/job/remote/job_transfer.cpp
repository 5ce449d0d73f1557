#include "feedscope/remote/job_transfer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "feedscope/base/files.h"
#include "feedscope/run/runner.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr Nanoseconds kBetweenSearches = 1'000'000'000;

// A validation loader's session begins after its training loader's.
fs::path latest_session_in(const fs::path& folder) {
    std::optional<std::tuple<bool, double, fs::path>> latest;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unknown)) {
        if (entry.path().extension() != ".feedscope") continue;
        try {
            const RunInfo info = SessionReader(entry.path()).info();
            latest = std::max(
                latest, std::optional(std::tuple(info.role != "validation", info.started_at, entry.path())));
        } catch (const SessionError&) {
            continue;
        }
    }
    if (!latest) throw SessionError("there is no session in " + folder.string());
    const fs::path& file = std::get<fs::path>(*latest);
    const fs::path job = folder / file.stem().replace_extension(".feedscope");
    const bool is_of_a_rank = file.stem().extension().native().starts_with(".rank") && !exists(job, unknown);
    return is_of_a_rank ? job : file;
}

}  // namespace

void JobSender::find(const std::string& path) {
    const bool is_new = job_.empty() || (path != asked_for_ && path != path_);
    if (is_new) {
        asked_for_ = path;
        path_ = path.empty() ? sessions_folder() : resolve_path(path, "/");
        if (std::error_code unknown; path.empty() || is_directory(path_, unknown))
            path_ = latest_session_in(path_);
    }
    std::vector<std::pair<fs::path, RunInfo>> found;
    try {
        for (const fs::path& file : rank_sessions(path_))
            found.emplace_back(file, SessionReader(file).info());
    } catch (const SessionError&) {
        // Between two runs of one name there is none for a moment.
        if (is_new || now() > next_search_ + 5 * kBetweenSearches) throw;
        return;
    }
    const RunInfo& first = found.front().second;
    const std::string job = first.world_size > 1 && !first.job_id.empty()
                                ? first.job_id
                                : fmt::format("{} {}", first.host, first.started_at);
    std::map<std::string, Member> before = std::exchange(members_, {});
    if (std::exchange(job_, job) != job) before.clear();
    for (const auto& [file, info] : found) {
        Member& known = before[file.filename()];
        members_[file.filename()] = known.file == file && known.started_at == info.started_at
                                        ? std::move(known)
                                        : Member{file, info.started_at};
    }
    first_ = members_.contains(path_.filename()) ? path_.filename() : found.front().first.filename();
    next_search_ = std::ssize(found) < first.world_size ? now() : now() + kBetweenSearches;
}

void JobSender::answer(const nlohmann::json& request, Wire& wire) {
    const std::string path = request.at("path");
    if (path != path_ || now() >= next_search_) find(path);
    nlohmann::json files = nlohmann::json::object();
    for (auto& [name, member] : members_) {
        if (request.at("job") != job_) {
            member.sender.reset();
        } else if (request.at("digests").contains(name)) {
            member.sender.emplace(member.file, member.started_at,
                                  request["digests"][name].get<std::map<std::string, TableDigest>>());
        }
        files[name] = member.sender.has_value();
    }
    wire.send({{"path", path_.native()}, {"job", job_}, {"first", first_}, {"files", files}});
    for (auto& [name, member] : members_) {
        if (member.sender && !member.sender->send_changes(wire)) next_search_ = std::min(next_search_, now());
    }
}

// Two processes must not write one copy, so the second makes its own.
void JobCopy::begin_job(const std::string& job) {
    copies_.clear();
    job_ = job;
    const fs::path locks = user_cache_folder() / "following";
    make_folder(locks);
    std::string host = host_.destination.substr(host_.destination.rfind('@') + 1);
    std::ranges::replace(host, ':', '-');
    for (std::size_t attempt = 0;; ++attempt) {
        const std::size_t hash = std::hash<std::string>()(fmt::format("{} {}", job, attempt));
        const std::string name = fmt::format("{}-{:08x}-", host, hash & 0xFFFF'FFFFU);
        write_file(locks / name, "");
        prefix_ = sessions_folder() / name;
        if (flock(lock_.emplace(locks / name, O_RDWR).number(), LOCK_EX | LOCK_NB) == 0 ||
            errno != EWOULDBLOCK)
            return;
    }
}

bool JobCopy::level(Wire& wire) {
    for (nlohmann::json digests = nlohmann::json::object();;) {
        wire.send({{"ask", "changes"}, {"path", path_}, {"job", job_}, {"digests", digests}});
        const nlohmann::json found = wire.receive().head;
        path_ = found.at("path");
        if (found.at("job") != job_) begin_job(found["job"]);
        first_ = found.at("first");
        digests = nlohmann::json::object();
        bool is_over = true;
        std::vector<std::string> unknown;
        for (const auto& [name, is_coming] : found.at("files").items()) {
            if (name.find('/') != std::string::npos) throw Error("it named a session outside its folder");
            SessionCopy& copy = copies_.try_emplace(name, prefix_ + name).first->second;
            if (is_coming) {
                is_over &= copy.receive_changes(wire);
            } else {
                unknown.push_back(name);
            }
        }
        if (unknown.empty()) return is_over;
        for (const std::string& name : unknown) digests[name] = copies_.at(name).digests();
    }
}

fs::path JobCopy::session() const {
    return copies_.contains(first_) && copies_.at(first_).exists() ? prefix_ + first_ : "";
}

fs::path JobCopy::name() const {
    return prefix_ + fs::path(path_).filename().string();
}

}  // namespace feedscope
