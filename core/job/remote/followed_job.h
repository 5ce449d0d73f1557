#pragma once
#include <filesystem>
#include <memory>

#include "feedscope/remote/link_state.h"
#include "feedscope/remote/ssh_name.h"

namespace feedscope {

class JobCopy;

// Keeps local copies of the sessions of all of a job's ranks on another machine, until they have ended. The
// copies are in the default folder, are read like any session, and stay. No call waits for the network.
class FollowedJob {
public:
    struct News {
        LinkState link;
        std::filesystem::path session;  // the first rank's copy; empty until all of it has crossed
    };

    explicit FollowedJob(const SshName& name);
    ~FollowedJob();

    News news() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

// For a command: the same copies, brought up to date once. For as long as this lives, a run that was going
// reads as one that is. ssh may ask on the terminal.
class FetchedJob {
public:
    // Throws Error.
    explicit FetchedJob(const SshName& name);
    ~FetchedJob();

    // The copy of the session that was named, or the job's name without a rank.
    std::filesystem::path name() const;

private:
    std::unique_ptr<JobCopy> copy_;
};

}  // namespace feedscope
