#pragma once
#include "feedscope/remote/session_copy.h"
#include "feedscope/remote/session_sender.h"
#include "feedscope/remote/ssh_name.h"

// The two ends of the request "changes", which is about the sessions of all of a job's ranks.
namespace feedscope {

class JobSender {
public:
    void answer(const nlohmann::json& request, Wire& wire);

private:
    struct Member {
        std::filesystem::path file;
        double started_at = 0;
        std::optional<SessionSender> sender;  // once the other end has said what it has
    };

    void find(const std::string& path);

    std::string asked_for_;
    std::filesystem::path path_;
    std::string job_;  // the same for its ranks, and for no other run
    std::map<std::string, Member> members_;
    std::string first_;
    Nanoseconds next_search_ = 0;
};

class JobCopy {
public:
    JobCopy(Host host, std::string path) : host_(std::move(host)), path_(std::move(path)) {}

    // Brings every rank's copy up to date, and returns whether all have ended.
    bool level(Wire& wire);

    // The copy of the rank that was named, or else of the first; empty until there is one.
    std::filesystem::path session() const;
    // As the path named it: with a rank, or without.
    std::filesystem::path name() const;

private:
    void begin_job(const std::string& job);

    Host host_;
    std::string path_;
    std::string job_;
    std::string prefix_;  // of each copy's path
    std::string first_;
    std::optional<Descriptor> lock_;
    std::map<std::string, SessionCopy> copies_;
};

}  // namespace feedscope
