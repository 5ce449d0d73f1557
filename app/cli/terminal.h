#pragma once
#include <chrono>
#include <string_view>

#include "feedscope/base/run_control.h"

namespace feedscope::cli {

// From now on the first SIGINT or SIGTERM stops the returned control, and a second ends the process.
const RunControl& stop_on_signals();

// On standard error. A terminal gets one line that is rewritten, and erased at the end; a log gets a line now
// and then.
class ProgressLine {
public:
    ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    // How long to leave between two lines.
    std::chrono::milliseconds interval() const {
        return std::chrono::milliseconds(is_terminal_ ? 500 : 5000);
    }
    void show(std::string_view text) const;

private:
    bool is_terminal_;
};

// To standard output and to standard error. Control characters in the text are shown, not obeyed.
void print(std::string_view text);
void tell(std::string_view text);

// To standard error, under the program's name.
void print_error(std::string_view message);
void print_warning(std::string_view message);

}  // namespace feedscope::cli
