#pragma once
#include "feedscope/remote/link_state.h"
#include "feedscope/remote/ssh_name.h"
#include "feedscope/remote/wire.h"

namespace feedscope {

// A conversation with `feedscope serve` on another machine, through the user's ssh. Nothing but the host and
// the program's name is on a command line.
struct SshLink {
    Host host;
    std::string likely_program;  // tried first, unless the user has named one
    // Then ssh may ask on the terminal, and a lost connection is an error.
    bool is_for_command = false;
    // One exchange; `is_first` on its connection. Returns whether another is wanted.
    std::function<bool(Wire&, bool is_first)> turn;
    std::function<void(const LinkState&)> on_state;

    // Takes turns until none is wanted, or it fails, or is stopped. Once the other end has answered, it
    // connects again after any loss that a login would not be refused for.
    void keep(const std::stop_token& stop) const;
};

}  // namespace feedscope
