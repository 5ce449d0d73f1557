#include <fmt/format.h>

#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/report/prediction_report.h"
#include "feedscope/report/tuning_report.h"
#include "feedscope/setup/init.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/setup/tune.h"
#include "feedscope/source/files/own_files.h"
#include "terminal.h"

namespace feedscope::cli {
namespace fs = std::filesystem;
namespace {

std::optional<Budget> limit_of(std::string_view option, const std::string& typed) {
    if (typed.empty()) return std::nullopt;
    if (const std::optional<Budget> budget = Budget::parse(typed)) return budget;
    throw ConfigError(
        fmt::format(R"({}: expected a size such as 8GiB or a share such as 50%, found "{}")", option, typed));
}

}  // namespace

ExitStatus what_if_command(const Arguments& arguments) {
    const Predictor predictor{SessionReader(session_named(arguments.input))};
    const Prediction prediction = predictor.predict(arguments.overrides);
    print((arguments.json ? prediction_json : prediction_text)(predictor, prediction));
    return ExitStatus::Ok;
}

ExitStatus tune_command(const Arguments& arguments) {
    const fs::path file = arguments.output;
    if (!file.empty()) {
        refuse_input(file, {.inputs = {arguments.input}});
        check_pipeline_target(file, arguments.force);
        make_folder(file.parent_path());
    }
    const PipelineDocument document = open_document(arguments.input, arguments.overrides);
    const std::optional<Tuning> tuning =
        tune({*document.pipeline(), limit_of("--memory", arguments.memory),
              limit_of("--disk", arguments.disk), [](const Trial& trial) { tell(trial_line(trial)); }},
             stop_on_signals());
    if (!tuning) {
        if (arguments.json)
            print(R"({"error": "interrupted"})"
                  "\n");
        return ExitStatus::Interrupted;
    }

    const std::string text =
        document.with(tuning->changes())
            .moved_to(fs::absolute(file.empty() ? "tuned.toml" : file).lexically_normal())
            .text();
    if (!file.empty())
        write_output(file, {.force = true, .is_data = data_files_of(document.pipeline()->source)},
                     Readers::Anyone, text);
    if (arguments.json) {
        print(tuning_json(*tuning, text, file));
    } else if (file.empty()) {
        tell(fmt::format("{}\n", tuning_text(*tuning)));
        print(text);
    } else {
        print(fmt::format("{}Wrote {}\n", tuning_text(*tuning), fs::absolute(file).string()));
    }
    return ExitStatus::Ok;
}

}  // namespace feedscope::cli
