#pragma once
#include <sys/types.h>

#include <array>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace feedscope {

struct SpawnRequest {
    std::vector<std::string> words;
    std::array<int, 3> streams{};  // its input, output and errors; it inherits no other descriptor
    bool has_own_session = true;   // so no terminal, nor that terminal's signals
    std::filesystem::path folder;
    std::vector<std::string> variables;  // NAME=VALUE, over the environment that the user gave
};

// The caller must wait for it. Throws Error.
pid_t spawn(const SpawnRequest& request);

// A session's leader and all that it has started, also those that have left its session or lost their parent.
class ProcessFamily {
public:
    // `mark` is an entry of the leader's environment that no other family has.
    ProcessFamily(pid_t leader, std::string mark) : sessions_{leader}, mark_(std::move(mark)) {}

    std::set<pid_t> members();

private:
    std::set<pid_t> sessions_;
    std::string mark_;
};

}  // namespace feedscope
