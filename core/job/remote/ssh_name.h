#pragma once
#include <string>
#include <string_view>

// Names of other machines. Whatever is accepted here can be read neither as an option nor by a shell.
namespace feedscope {

struct Host {
    std::string destination;  // [USER@]HOST, which may be an alias in the user's ssh config
    int port = 0;             // 0 leaves it to that config
    std::string program;      // the feedscope there; if empty, FEEDSCOPE_REMOTE or else the one on its PATH

    // Of [USER@]HOST[:PORT]. Throws ConfigError.
    static Host parse(std::string_view text);
    std::string to_string() const;
    bool operator==(const Host&) const = default;
};

struct SshName {
    Host host;
    // A session, a job's name without the rank, or a folder for its latest session. It is absolute, or begins
    // with ~. Empty for the latest in the default folder.
    std::string path;

    static bool is_one(std::string_view text);
    // Of ssh://[USER@]HOST[:PORT]/PATH. Throws ConfigError.
    static SshName parse(std::string_view text);
    std::string to_string() const;
    bool operator==(const SshName&) const = default;
};

}  // namespace feedscope
