#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/output/shell_word.h"
#include "feedscope/remote/ssh_name.h"
#include "feedscope/trace/prediction.h"

namespace feedscope {

// How a user runs their script. No shell reads any of it.
struct ScriptCommand {
    // An interpreter, or a launcher that takes -m: "python3", "torchrun --nproc_per_node 2". It and the
    // arguments are split at spaces outside quotes. NAME=VALUE may come first, and ~ is the home folder.
    std::string launcher;
    std::string script;  // a path on the host, absolute or from the folder
    std::string arguments;
    std::string folder;        // to run in; if empty, the script's
    std::optional<Host> host;  // this machine if empty

    std::vector<std::string> overrides;          // of the DataLoader: "num_workers=4"
    std::optional<std::int64_t> steps;           // after which it is ended
    std::optional<PredictionRecord> prediction;  // which a trial's session records

    // Throws ConfigError, as for an open quote or what only a shell would understand.
    std::vector<std::string> words() const;
    // As it would be typed in a terminal. Throws likewise.
    std::string to_string() const;

    std::string working_folder() const;
    // The one beside the interpreter or launcher, if that is given by its path; otherwise empty.
    std::string likely_feedscope() const;
};

// Of a launcher or arguments. Throws ConfigError.
std::vector<std::string> split_words(std::string_view text);

// NAME=VALUE, as against a path that has an = in it.
bool is_assignment(std::string_view word);

// Why a script failed, where its output shows that it lacks something.
struct MissingPart {
    std::string text;     // a sentence or two
    std::string install;  // the command that installs it; empty if that cannot be told
};
std::optional<MissingPart> missing_part(const ScriptCommand& command, int exit_status,
                                        std::string_view output);

}  // namespace feedscope
