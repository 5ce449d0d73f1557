#pragma once
#include <filesystem>
#include <memory>

#include "feedscope/remote/link_state.h"
#include "feedscope/remote/script_command.h"

namespace feedscope {

// A script that runs under python -m feedscope, here or on another machine, where it outlives a lost
// connection. No call waits for it.
class ScriptRun {
public:
    struct Ending {
        bool was_stopped = false;
        bool has_failed = false;  // also if it could not be started
        std::string text;         // a sentence or two
        std::string install;      // the command that installs what it lacks, if that is why it failed
    };

    struct News {
        std::string output;  // since the last call: whole UTF-8 characters, with \r and escapes as written
        // A local file: the training loader's session, or the copy of it; the first rank's of several. Empty
        // until there is one. It may change, as when a validation pass came first.
        std::filesystem::path session;
        std::optional<LinkState> link;  // if it is on another machine
        std::optional<Ending> ending;   // once the output and the session are complete
    };

    // Throws ConfigError as ScriptCommand::words() does. Any other failure is told by the ending.
    explicit ScriptRun(const ScriptCommand& command);
    // Leaves the script running. To end it, stop() and wait for the ending.
    ~ScriptRun();

    News take_news();
    // Interrupts it as Ctrl+C does, and ends whatever is left of it and its children 20 seconds later. A
    // second call ends them at once, or gives up on a host that does not answer.
    void stop();

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace feedscope
