#include <fmt/format.h>

#include <thread>

#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/sleep.h"
#include "feedscope/output/export.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/summary_json.h"
#include "feedscope/report/summary_text.h"
#include "feedscope/run/runner.h"
#include "feedscope/session/snapshot.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/source/files/own_files.h"
#include "terminal.h"

namespace feedscope::cli {
namespace fs = std::filesystem;
namespace {

std::string progress_line(const SessionReader& session) {
    const std::vector<EpochRecord> epochs = session.epochs();
    if (epochs.empty())
        return session.latest_occupancy() ? "in the first step" : "waiting for the first batch";
    const RunInfo info = session.info();
    const EpochRecord& epoch = epochs.back();
    return fmt::format("epoch {} ({} of {}), step {}{}, {} samples/s, waiting {:.0f}%{}", epoch.epoch,
                       epoch.epoch + 1, info.epochs, epoch.steps,
                       info.steps_per_epoch > 0 ? fmt::format(" of {}", info.steps_per_epoch) : "",
                       format_figure(epoch.picks_per_s), epoch.wait_share * 100,
                       epoch.loss ? ", loss " + format_wide_figure(*epoch.loss) : "");
}

void show_progress(const std::stop_token& stop, const fs::path& session) {
    const ProgressLine line;
    while (sleep_unless_stopped(stop, line.interval())) {
        try {
            line.show(progress_line(SessionReader(session)));
        } catch (const std::exception&) {
            // A session that cannot be read is reported when the run ends.
            break;
        }
    }
}

// What can be known to be wrong should not wait until after the training.
void check_outputs(const Arguments& arguments, const Pipeline& pipeline) {
    const OutputRules rules{arguments.force, {arguments.input}, data_files_of(pipeline.source)};
    refuse_input(arguments.output, {.inputs = rules.inputs});
    if (arguments.report.empty()) return;
    check_report_name(arguments.report);
    if (fs::weakly_canonical(fs::absolute(arguments.report)) ==
        fs::weakly_canonical(fs::current_path() / arguments.output))
        throw ConfigError("the session and the report need different names");
    check_output(arguments.report, rules);
    make_folder(fs::path(arguments.report).parent_path());
}

void print_summary(const std::vector<fs::path>& sessions, bool json) {
    const Summary summary = summarize_job(sessions);
    print(json ? summary_json(summary, sessions[0]) : summary_text(summary));
}

ExitStatus conclude(const RunOutcome& outcome, const Arguments& arguments) {
    print_summary({outcome.session}, arguments.json);
    std::fflush(stdout);
    try {
        if (!arguments.report.empty())
            export_report(outcome.session, arguments.report, {.force = arguments.force});
    } catch (const Error& error) {
        // Standard output already has its one object.
        print_error(error.what());
        return ExitStatus::Failure;
    }
    for (const fs::path& report : {outcome.report, fs::path(arguments.report)}) {
        if (!report.empty()) tell(fmt::format("Report: {}\n", absolute(report).string()));
    }
    if (outcome.end == RunEnd::StoppedByUser) return ExitStatus::Interrupted;
    return outcome.end == RunEnd::StoppedByGuard ? ExitStatus::Finding : ExitStatus::Ok;
}

// For when the main thread is held up, and so cannot return.
[[noreturn]] void exit_at_once(ExitStatus status) {
    std::fflush(stdout);
    std::_Exit(static_cast<int>(status));
}

// Opening the data may take long or never end, and until it has there is nothing to save.
void exit_when_stopped(const std::stop_token& set_up, const RunControl& control, const Arguments& arguments) {
    constexpr std::chrono::milliseconds kPollInterval(50);
    constexpr std::chrono::milliseconds kPatience(300);
    while (!control.stopped()) {
        if (!sleep_unless_stopped(set_up, kPollInterval)) return;
    }
    if (!sleep_unless_stopped(set_up, kPatience)) return;
    const std::string message = "interrupted while opening " + arguments.input;
    print_error(message);
    if (arguments.json) print(json_text({{"error", message}}));
    exit_at_once(ExitStatus::Interrupted);
}

}  // namespace

ExitStatus run_command(const Arguments& arguments) {
    const RunControl& control = stop_on_signals();
    std::jthread set_up(exit_when_stopped, std::cref(control), std::cref(arguments));
    RunRequest request{open_pipeline(arguments.input, arguments.overrides), arguments.output,
                       arguments.force};
    check_outputs(arguments, request.pipeline);

    fs::path session;
    std::jthread progress;
    request.on_started = [&](const fs::path& file) {
        set_up = {};
        session = file;
        tell(fmt::format("Recording to {}\n", file.string()));
        for (const std::string& warning : SessionReader(file).warnings()) print_warning(warning);
        progress = std::jthread(show_progress, file);
    };
    request.listener.on_warning = print_warning;
    request.listener.on_left_behind = [&](const RunOutcome& outcome) {
        progress = {};
        try {
            exit_at_once(conclude(outcome, arguments));
        } catch (const std::exception& error) {
            print_error(error.what());
            exit_at_once(ExitStatus::Failure);
        }
    };

    RunOutcome outcome;
    try {
        outcome = run_pipeline(request, control);
    } catch (const Error& error) {
        if (session.empty()) throw;
        progress = {};
        if (arguments.json) print_summary({session}, true);
        print_error(error.what());
        return ExitStatus::Failure;
    }
    progress = {};
    return conclude(outcome, arguments);
}

ExitStatus summary_command(const Arguments& arguments) {
    print_summary(sessions_named(arguments.sessions), arguments.json);
    return ExitStatus::Ok;
}

ExitStatus snapshot_command(const Arguments& arguments) {
    snapshot_session(arguments.input, arguments.output,
                     rules_for_export(std::array{fs::path(arguments.input)}, arguments.force));
    const std::string file = fs::absolute(arguments.output);
    print(arguments.json ? json_text({{"snapshot", file}}) : fmt::format("Wrote {}\n", file));
    return ExitStatus::Ok;
}

ExitStatus report_command(const Arguments& arguments) {
    export_job_report(sessions_named(arguments.sessions), arguments.output,
                      {!arguments.no_images, arguments.force});
    const std::string file = fs::absolute(arguments.output);
    print(arguments.json ? json_text({{"report", file}}) : fmt::format("Wrote {}\n", file));
    return ExitStatus::Ok;
}

}  // namespace feedscope::cli
