#include "feedscope/base/program.h"

#include <csignal>
#include <cstdlib>

#include "feedscope/base/error.h"

namespace feedscope {

void require_display() {
    for (const char* variable : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
        if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') return;
    }
    throw Error(
        "there is no display to open the window on; `feedscope run` works in a terminal (see feedscope "
        "--help)");
}

void on_stop_signal(void (*handler)(int signal)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace feedscope
