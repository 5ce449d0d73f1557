#include "terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include "feedscope/base/program.h"
#include "feedscope/base/text.h"
#include "feedscope/store/give_up.h"

namespace feedscope::cli {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

void print(std::string_view text) {
    fmt::print("{}", for_terminal(text));
}

// Unlike fmt::print it does not throw: a log on a full disk is no reason to end a run.
void tell(std::string_view text) {
    std::fputs(for_terminal(without_url_secrets(text)).c_str(), stderr);
}

const RunControl& stop_on_signals() {
    static RunControl control;
    on_stop_signal([](int /*signal*/) { control.stop(); });
    static const GiveUp give_up([] { return control.stopped(); });
    return control;
}

ProgressLine::ProgressLine() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
    if (is_terminal_) std::fputs(kEraseLine, stderr);
}

void ProgressLine::show(std::string_view text) const {
    fmt::print(stderr, "{}{}{}", is_terminal_ ? kEraseLine : "", text, is_terminal_ ? "" : "\n");
}

void print_error(std::string_view message) {
    tell(fmt::format("feedscope: {}\n", message));
}

void print_warning(std::string_view message) {
    if (isatty(STDERR_FILENO) != 0) std::fputs(kEraseLine, stderr);
    tell(fmt::format("feedscope: warning: {}\n", message));
}

}  // namespace feedscope::cli
