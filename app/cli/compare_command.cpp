#include <fmt/format.h>

#include "commands.h"
#include "feedscope/output/export.h"
#include "feedscope/report/comparison_report.h"
#include "terminal.h"

namespace feedscope::cli {

ExitStatus compare_command(const Arguments& arguments) {
    const Comparison comparison =
        compare_sessions(session_named(arguments.input), session_named(arguments.second_input));
    if (!arguments.output.empty()) {
        export_comparison(comparison, arguments.output, arguments.force);
        tell("Report: " + std::filesystem::absolute(arguments.output).string() + "\n");
    }
    print(arguments.json ? comparison_json(comparison, arguments.fail_slower) : comparison_text(comparison));
    if (!arguments.fail_slower || !comparison.is_slower_by(*arguments.fail_slower)) return ExitStatus::Ok;
    std::fflush(stdout);
    print_error(fmt::format("B is more than {}% slower than A", *arguments.fail_slower));
    return ExitStatus::Finding;
}

}  // namespace feedscope::cli
