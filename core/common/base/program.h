#pragma once

// What the command and the window both need of their surroundings.
namespace feedscope {

// Throws Error if there is none to open the window on.
void require_display();

// The handler gets the first SIGINT and the first SIGTERM. A second ends the process at once.
void on_stop_signal(void (*handler)(int signal));

}  // namespace feedscope
