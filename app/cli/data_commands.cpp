#include <fmt/format.h>

#include "commands.h"
#include "feedscope/base/files.h"
#include "feedscope/output/torchvision_text.h"
#include "feedscope/report/check_report.h"
#include "feedscope/report/json_text.h"
#include "feedscope/setup/check.h"
#include "feedscope/setup/check_splits.h"
#include "feedscope/setup/init.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/source/open_source.h"
#include "terminal.h"

namespace feedscope::cli {
namespace {

DataCheck check_with_progress(const Pipeline& pipeline, const std::string& against) {
    const std::shared_ptr<const SampleReader> reader = open_source(pipeline.source);
    const std::vector<SourceSettings> splits =
        against.empty()
            ? splits_beside(pipeline.source, *reader)
            : std::vector{is_pipeline_file(against) ? open_pipeline(against, {"source.on_error=skip"}).source
                                                    : split_at(pipeline.source, resolve_path(against, {}))};
    const RunControl& control = stop_on_signals();
    const ProgressLine line;
    std::stop_source stop;
    Nanoseconds shown_at = now();
    const auto on_progress = [&](const CheckProgress& progress) {
        if (control.stopped()) stop.request_stop();
        if (std::chrono::nanoseconds(now() - shown_at) < line.interval()) return;
        shown_at = now();
        line.show((progress.task.empty() ? "checked " : "") + progress.to_string());
    };
    return check_data(*reader, {pipeline.loader.workers, on_progress, stop.get_token(), splits});
}

}  // namespace

ExitStatus init_command(const Arguments& arguments) {
    if (arguments.output.empty()) {
        const std::string text = commented_pipeline(arguments.input, ".", arguments.overrides);
        print(arguments.json ? json_text({{"text", text}}) : text);
        return ExitStatus::Ok;
    }
    write_pipeline_for(arguments.input, arguments.output, arguments.force, arguments.overrides);
    const std::string file = std::filesystem::absolute(arguments.output);
    print(arguments.json ? json_text({{"pipeline", file}}) : fmt::format("Wrote {}\n", file));
    return ExitStatus::Ok;
}

ExitStatus torchvision_command(const Arguments& arguments) {
    const std::string text = torchvision_text(open_pipeline(arguments.input, arguments.overrides).transform);
    print(arguments.json ? json_text({{"text", text}}) : text);
    return ExitStatus::Ok;
}

ExitStatus check_command(const Arguments& arguments) {
    // A damaged shard is to be reported, not to end the check.
    Overrides overrides = arguments.overrides;
    overrides.emplace_back("source.on_error=skip");
    const Pipeline pipeline = open_pipeline(arguments.input, overrides);
    const DataCheck check = check_with_progress(pipeline, arguments.second_input);
    print(arguments.json ? check_json(check) : check_text(check, pipeline.name));
    if (!check.is_complete()) return ExitStatus::Interrupted;
    // Data that was named and could not be compared must not pass for data that shares nothing.
    if (!arguments.second_input.empty() && !check.splits.front().why_not.empty()) return ExitStatus::Failure;
    return check.has_faults() ? ExitStatus::Finding : ExitStatus::Ok;
}

}  // namespace feedscope::cli
