#pragma once
#include <string_view>

#include "feedscope/run/run_control.h"

namespace feedscope::cli {

// From now on the first SIGINT or SIGTERM stops the returned control, and a second ends the process.
const RunControl& stop_on_signals();

// To standard error, under the program's name.
void print_error(std::string_view message);
void print_warning(std::string_view message);

}  // namespace feedscope::cli
