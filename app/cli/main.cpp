#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/base/explain.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/text.h"
#include "feedscope/guard/guard_error.h"
#include "feedscope/remote/server.h"
#include "feedscope/report/json_text.h"
#include "feedscope/run/built_in_models.h"
#include "feedscope/store/give_up.h"
#include "terminal.h"

namespace feedscope::cli {
namespace {

using Words = std::vector<std::string>;

// Declares the commands and their options.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", fmt::format("feedscope {}", version()));
        app_.require_subcommand(1);
        app_.footer("Exit status: 0 all is well; 1 a finding; 2 it could not do the job; 130 interrupted.");
        app_.add_subcommand("gui", "Open the window: feedscope [gui] [FILE] [--run] [--set ...]");
        add_init();
        add_for_pipeline("torchvision", "Print a pipeline's transforms as Python", torchvision_command);

        CLI::App* run =
            add_for_pipeline("run", "Run a pipeline without a window, and print its summary", run_command);
        run->add_option("-o,--output", arguments_.output,
                        "The session to write; by default a new one in your data folder");
        add_force(*run);
        run->add_option("--report", arguments_.report, "Also write a report to this file");

        add_for_job("summary", "Print the verdict and figures of a finished, running or killed session",
                    summary_command);

        CLI::App* report = add_for_job("report", "Export a session", report_command);
        report->add_option("-o,--output", arguments_.output, "An .html, .json, .csv or .trace.json file")
            ->required();
        report->add_flag("--no-images", arguments_.no_images,
                         "Leave out every picture, name and value from the data");
        add_force(*report);

        add_snapshot_and_compare();
        add_what_if_and_tune();
        add_for_job("audit",
                    "Look for missing and repeated picks, a repeated order and views that never change",
                    audit_command);

        const CLI::Range count(std::int64_t{0}, std::int64_t{1} << 40, "COUNT");
        CLI::App* dump = add_for_pipeline("dump", "Write what the loader delivers in one epoch as .npy files",
                                          dump_command);
        dump->add_option("-o,--output", arguments_.output, "The folder to write to")->required();
        add_force(*dump);
        dump->add_option("--epoch", arguments_.epoch, "Which epoch, from 0")->check(count);
        dump->add_option("--first-step", arguments_.first_step,
                         "Start at this step of it; of a watched session, the step whose batch was kept")
            ->check(count);
        dump->add_option("--steps", arguments_.steps, "Stop after this many steps")->check(count);

        CLI::App* view =
            add_for_pipeline("view", "Recompute one pick, and print what each transform drew", view_command);
        view->add_option("--key", arguments_.key, "SAMPLE:REPEAT:EPOCH")->required();
        view->add_option("-o,--output", arguments_.output, "A .png or .npy file")->required();
        add_force(*view);

        add_for_pipeline("check", "Read every sample once, and report faults, classes, sizes, mean and std",
                         check_command)
            ->add_option("--against", arguments_.second_input,
                         "Another split, to find the samples that both have");
        add_stress();
        add("doctor", "Describe this machine, and test each device against the CPU reference",
            doctor_command);
        app_.add_subcommand("serve", "Answer a Feedscope that has come through ssh")
            ->group("")
            ->callback(serve);
    }

    ExitStatus execute(const Words& words) {
        if (!words.empty() && words[0] == "gui") gui_command({words.begin() + 1, words.end()});
        if (is_for_the_window(words)) gui_command(words);
        try {
            app_.parse(Words(words.rbegin(), words.rend()));
        } catch (const CLI::Success& help_or_version) {
            app_.exit(help_or_version);
        } catch (const CLI::ParseError& error) {
            const std::string command = words[0].starts_with('-') ? "" : words[0] + " ";
            throw Error(fmt::format("{}; see feedscope {}--help", error.what(), command));
        }
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw Error("cannot write to standard output");
        return status_;
    }

private:
    using Command = ExitStatus (*)(const Arguments&);

    CLI::App* add(const char* name, const char* description, Command command) {
        CLI::App* added = app_.add_subcommand(name, description);
        added->add_flag("--json", arguments_.json, "Print one JSON object and nothing else");
        return added->callback([this, command] {
            const FetchedNames fetched(arguments_);
            status_ = command(arguments_);
        });
    }

    void add_init() {
        CLI::App* init = add("init", "Write a commented pipeline that suits the data", init_command);
        init->add_option("DATA", arguments_.input,
                         "A file or a folder, or the session of a watched DataLoader")
            ->required();
        init->add_option("-o,--output", arguments_.output,
                         "The .toml file to write; by default it is printed");
        add_force(*init);
        add_overrides(*init);
    }

    void add_snapshot_and_compare() {
        CLI::App* snapshot =
            add_for_session("snapshot", "Copy a session, even while it is being written", snapshot_command);
        snapshot->add_option("-o,--output", arguments_.output, "The session file to write")->required();
        add_force(*snapshot);

        CLI::App* compare =
            add("compare", "Say what changed between two sessions, in settings and results", compare_command);
        compare->add_option("A", arguments_.input, "The session to compare with")->required();
        compare->add_option("B", arguments_.second_input, "The session to judge")->required();
        compare->add_option("-o,--output", arguments_.output, "Also write an .html report");
        add_force(*compare);
        compare
            ->add_option("--fail-slower", arguments_.fail_slower,
                         "Exit with 1 if B is slower by more than this percentage")
            ->check(CLI::Range(0.0, 100.0));
    }

    void add_what_if_and_tune() {
        add_overrides(*add_for_session(
            "what-if", "Predict a session's pace with other settings, without running", what_if_command));
        CLI::App* tune =
            add_for_pipeline("tune", "Find quicker settings by predictions and short trials", tune_command);
        tune->add_option("-o,--output", arguments_.output,
                         "The .toml file to write; by default it is printed");
        add_force(*tune);
        tune->add_option("--memory", arguments_.memory,
                         "The most for the RAM cache and the batches in flight, such as 8GiB or 25%");
        tune->add_option("--disk", arguments_.disk, "The most for the disk cache");
    }

    void add_stress() {
        CLI::App* added =
            add("stress", "Try random loader settings against the plain reference", stress_command);
        added->option_defaults()->always_capture_default();
        StressRequest& stress = arguments_.stress;
        const CLI::Range samples(std::int64_t{1}, std::int64_t{100'000});
        added->add_option("--seed", stress.seed, "Fixes every cycle's settings");
        added->add_option("--cycles", stress.cycles, "Each builds a loader and checks a few epochs")
            ->check(CLI::Range(1, 1 << 30));
        added
            ->add_option("--first-cycle", stress.first_cycle,
                         "Start at this cycle, to repeat one that failed")
            ->check(CLI::Range(0, 1 << 30));
        added->add_option("--min-samples", stress.fewest_samples, "The smallest dataset")->check(samples);
        added->add_option("--max-samples", stress.most_samples, "The largest")->check(samples);
        added->add_option("--device", stress.device, "One device, in place of all that there are");
        added
            ->add_option("--max-op-ms", stress.slowest_ms,
                         "Fail if building, one batch or closing takes longer")
            ->check(CLI::NonNegativeNumber);
        added
            ->add_option("--max-memory", stress.memory_bytes,
                         "Fail if the process grows by more, such as 512MiB")
            ->transform(CLI::AsSizeValue(true));
        added
            ->add_option("--max-failure-rate", stress.failure_rate,
                         "Fail if a larger share of the cycles does")
            ->check(CLI::Range(0.0, 1.0));
    }

    CLI::App* add_for_session(const char* name, const char* description, Command command) {
        CLI::App* added = add(name, description, command);
        added->add_option("SESSION", arguments_.input, "A session file")->required();
        return added;
    }

    CLI::App* add_for_job(const char* name, const char* description, Command command) {
        CLI::App* added = add(name, description, command);
        added
            ->add_option("SESSION", arguments_.sessions,
                         "A session file, one for each rank of a job, or their name without the rank")
            ->required();
        return added;
    }

    CLI::App* add_for_pipeline(const char* name, const char* description, Command command) {
        CLI::App* added = add(name, description, command);
        added
            ->add_option("PIPELINE", arguments_.input,
                         "A .toml pipeline, a data path, or a session for its pipeline")
            ->required();
        add_overrides(*added);
        return added;
    }

    void add_force(CLI::App& command) {
        command.add_flag("--force", arguments_.force, "Replace what is there, unless it is an input");
    }

    void add_overrides(CLI::App& command) {
        command
            .add_option_function<std::string>(
                "--set",
                [this](const std::string& assignment) { arguments_.overrides.push_back(assignment); },
                "table.key=value, any number of times")
            ->trigger_on_parse();
    }

    // Throws for a first word that is neither a command nor a path.
    bool is_for_the_window(const Words& words) const {
        if (words.empty()) return true;
        std::vector<std::string_view> names;
        for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
        const std::string& first = words[0];
        if (first.starts_with('-') || std::find(names.begin(), names.end(), first) != names.end())
            return false;
        if (first.find_first_of("./") != std::string::npos || std::filesystem::exists(first)) return true;
        throw Error(fmt::format("\"{}\" is neither a command nor a file; did you mean \"{}\"?", first,
                                nearest_name(first, names)));
    }

    CLI::App app_{"Feedscope profiles and debugs the data pipelines of training jobs.", "feedscope"};
    Arguments arguments_;
    ExitStatus status_ = ExitStatus::Ok;
};

ExitStatus report_failure(const std::exception& error, const Words& words) {
    print_error(explain(error));
    if (std::find(words.begin(), words.end(), "--json") != words.end())
        print(json_text({{"error", explain(error)}}));
    if (dynamic_cast<const GaveUp*>(&error) != nullptr) return ExitStatus::Interrupted;
    // A guard that stops a dump has found something.
    return dynamic_cast<const GuardError*>(&error) != nullptr ? ExitStatus::Finding : ExitStatus::Failure;
}

}  // namespace
}  // namespace feedscope::cli

// NOLINTNEXTLINE(bugprone-exception-escape): what escapes is a failure to print the failure.
int main(int argc, char** argv) {
    using namespace feedscope::cli;
    feedscope::let_torch_threads_sleep();
    const Words words(argv + 1, argv + argc);
    try {
        return static_cast<int>(CommandLine().execute(words));
    } catch (const std::exception& error) {
        return static_cast<int>(report_failure(error, words));
    }
}
