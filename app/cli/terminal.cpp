#include "terminal.h"

#include <fmt/format.h>

#include <csignal>

namespace feedscope::cli {

const RunControl& stop_on_signals() {
    static RunControl control;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { control.stop(); };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    return control;
}

void print_error(std::string_view message) {
    fmt::print(stderr, "feedscope: {}\n", message);
}

void print_warning(std::string_view message) {
    fmt::print(stderr, "feedscope: warning: {}\n", message);
}

}  // namespace feedscope::cli
