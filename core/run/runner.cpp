#include "feedscope/run/runner.h"

#include <fmt/chrono.h>

#include <ctime>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/machine.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/report/export.h"
#include "feedscope/run/explain.h"
#include "feedscope/run/training_loop.h"
#include "feedscope/session/session_writer.h"
#include "feedscope/source/open_source.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// Creating the file is what reserves its name against a run that starts in the same second.
fs::path reserve_session_name(const std::string& name) {
    make_folder(sessions_folder());
    const std::string stem = fmt::format("{}-{:%Y%m%d-%H%M%S}", name, fmt::localtime(std::time(nullptr)));
    for (int attempt = 1;; ++attempt) {
        fs::path file = sessions_folder() /
                        fmt::format("{}{}.feedscope", stem, attempt > 1 ? fmt::format("-{}", attempt) : "");
        if (std::FILE* created = std::fopen(file.c_str(), "wx")) {
            std::fclose(created);
            return file;
        }
        if (errno != EEXIST)
            throw FileError(fmt::format("cannot write {}: {}", file.string(), system_reason()));
    }
}

RunInfo describe_run(const Pipeline& pipeline, const DataLoader& loader, double setup_seconds) {
    const DeviceInfo& device = loader.device().info();
    return {.name = pipeline.name,
            .pipeline = to_toml(pipeline),
            .source_kind = source_kind(pipeline.source),
            .source_path = pipeline.source.path,
            .workload = pipeline.workload.kind,
            .guard_action = std::string(name_of(pipeline.guards.action)),
            .device = device.name,
            .device_model = device.model,
            .device_memory_bytes = device.memory_bytes,
            .host = host_name(),
            .cpu_model = cpu_model(),
            .cpus = usable_cpus(),
            .feedscope_version = std::string(version()),
            .torch_version = torch_version(),
            .started_at = unix_time(),
            .setup_seconds = setup_seconds,
            .seed = pipeline.run.seed,
            .samples = loader.schedule().samples(),
            .epochs = pipeline.run.epochs,
            .steps_per_epoch = loader.schedule().steps(),
            .batch_size = pipeline.loader.batch_size,
            .workers = loader.workers(),
            .prefetch = loader.prefetch(),
            .budget_bytes = loader.budgets(),
            .recorded = pipeline.run.record};
}

RunOutcome run(const RunRequest& request, const RunControl& control) {
    const Nanoseconds begun = now();
    const Pipeline& pipeline = request.pipeline;
    std::error_code absent;
    if (equivalent(request.session, pipeline.source.path, absent)) {
        throw ConfigError(request.session.string() +
                          " is the run's own data; choose another name for the session");
    }
    if (!request.session.empty()) SessionWriter::check_target(request.session, request.overwrite);

    const DeviceInfo device = find_device(pipeline.loader.device);
    DataLoader::Builder builder = DataLoader::from_pipeline(pipeline);
    const std::unique_ptr<Workload> workload = make_workload(pipeline, builder.recipe(), device, control);
    DataLoader loader = builder.give_up_when([&] { return control.stopped(); }).build();

    const RunInfo info = describe_run(pipeline, loader, to_seconds(now() - begun));
    RunOutcome outcome{.session =
                           request.session.empty() ? reserve_session_name(pipeline.name) : request.session};
    Recorder recorder({.keep_steps = pipeline.run.record, .workers = loader.workers()});
    for (const std::string& warning : loader.warnings()) recorder.add_warning(warning);
    SessionWriter writer(outcome.session, info, recorder);
    try {
        if (request.on_started) request.on_started(outcome.session);
        TrainingLoop loop(pipeline, loader, *workload, recorder, control);
        recorder.start_clock();
        outcome.end = loop.run();
        recorder.end(outcome.end == RunEnd::Finished ? RunStatus::Finished : RunStatus::Stopped,
                     outcome.end == RunEnd::StoppedByUser ? "stopped by the user" : loop.stop_reason());
    } catch (const std::exception& error) {
        recorder.end(RunStatus::Failed, explain(error));
        writer.finish();
        throw;
    }
    writer.finish();

    if (pipeline.guards.action == GuardAction::Report) {
        outcome.report = fs::path(outcome.session).replace_extension(".html");
        export_report(outcome.session, outcome.report);
    }
    return outcome;
}

}  // namespace

fs::path sessions_folder() {
    return user_data_folder() / "sessions";
}

RunOutcome run_pipeline(const RunRequest& request, const RunControl& control) {
    try {
        return run(request, control);
    } catch (const Error&) {
        throw;
    } catch (const std::exception& error) {
        throw Error(explain(error));
    }
}

}  // namespace feedscope
