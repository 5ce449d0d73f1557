#include "feedscope/run/runner.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <unistd.h>

#include <ctime>

#include "feedscope/base/error.h"
#include "feedscope/base/explain.h"
#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "feedscope/run/picture_study.h"
#include "feedscope/run/run_info.h"
#include "feedscope/run/run_loop.h"
#include "feedscope/run/run_watch.h"
#include "feedscope/run/training_loop.h"
#include "feedscope/session/file_system.h"
#include "feedscope/session/session_writer.h"
#include "feedscope/source/files/own_files.h"
#include "feedscope/store/give_up.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// Creating the file is what reserves its name against a run that starts at the same time. False if it exists.
bool reserve(const fs::path& file) {
    make_folder(file.parent_path());
    const int created = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (created < 0 && errno != EEXIST)
        throw FileError(fmt::format("cannot write {}: {}", file.string(), system_reason()));
    return created >= 0 && close(created) == 0;
}

fs::path reserve_session_name(const std::string& name) {
    const std::string stem = fmt::format("{}-{:%Y%m%d-%H%M%S}", name, fmt::localtime(std::time(nullptr)));
    for (int attempt = 1;; ++attempt) {
        fs::path file = sessions_folder() /
                        fmt::format("{}{}.feedscope", stem, attempt > 1 ? fmt::format("-{}", attempt) : "");
        if (reserve(file)) return file;
    }
}

// Until it is gone, no other run on this machine judges or replaces a session beside that one. Null for a
// folder that cannot be listed.
std::unique_ptr<Descriptor> lock_folder_of(const fs::path& session) {
    const fs::path folder = absolute(session).parent_path();
    make_folder(folder);
    if (access(folder.c_str(), R_OK) != 0) return nullptr;
    auto lock = std::make_unique<Descriptor>(folder, O_RDONLY);
    flock(lock->number(), LOCK_EX);
    return lock;
}

// Takes the reserved name back if nothing came of it.
SessionWriter start_writer(const fs::path& session, bool is_reserved, const RunInfo& info, Recorder& recorder,
                           const std::optional<PredictionRecord>& prediction) {
    try {
        return {session, info, recorder, prediction};
    } catch (const Error&) {
        std::error_code absent;
        if (is_reserved) fs::remove(session, absent);
        throw;
    }
}

RunOutcome run_recorded(const std::function<LoaderParts()>& open, const LoopRequest& request,
                        const RunControl& control) {
    if (request.epochs < 1)
        throw ConfigError(fmt::format("expected at least 1 epoch, found {}", request.epochs));
    if (!request.session.empty()) SessionWriter::check_target(request.session, request.overwrite);
    const Nanoseconds begun = now();
    const GiveUp give_up([&] { return control.stopped(); });
    LoaderParts parts = open();
    Pipeline pipeline = parts.settings;
    pipeline.run.epochs = request.epochs;
    if (pipeline.name.empty()) pipeline.name = "dataset";
    // The loop applies the action, once the violation is on record.
    parts.settings.guards.action = GuardAction::Log;
    parts.loop_makes_room = true;
    parts.end_epoch = request.epochs;
    parts.give_up = [&] { return control.stopped(); };
    const std::shared_ptr<PictureStudy> study = PictureStudy::attach_to(parts);

    Recipe recipe = parts.recipe();
    const std::unique_ptr<LoopModel> built_in =
        request.model == nullptr ? make_loop_model(parts, recipe, control) : nullptr;
    LoopModel& model = built_in ? *built_in : *request.model;
    ArrayLoader loader(parts, std::move(recipe));

    RunInfo info = describe_run(pipeline, parts.sampler.get(), loader);
    info.setup_seconds = to_seconds(now() - begun);
    if (!built_in) info.workload = "custom";
    const fs::path session = request.session.empty() ? reserve_session_name(pipeline.name) : request.session;
    const std::unique_ptr<Descriptor> lock = lock_folder_of(session);
    const bool is_reserved = request.session.empty() || reserve(session);
    // Another run may have taken the name during the set-up.
    if (!is_reserved) SessionWriter::check_target(session, request.overwrite);
    Recorder recorder(
        {.keep_steps = pipeline.run.record,
         .cores = divide_up(info.cpus, info.ranks_on_host),
         .origin_of = [&](std::int64_t sample) { return loader.recipe().reader().origin(sample); },
         .transform_times = [&] { return loader.transform_times(); },
         .pictures = [&] { return study->take(); },
         .count = [&] { return loader.schedule().count_so_far(); }});
    study->begin(loader.recipe());
    recorder.add_findings({.warnings = loader.warnings(), .decisions = loader.decisions()});
    SessionWriter writer = start_writer(session, is_reserved, info, recorder, request.prediction);
    // A forked child may hold the descriptor too.
    if (lock) flock(lock->number(), LOCK_UN);
    RunWatch watch({loader, recorder, writer, control, request.listener, session,
                    pipeline.guards.action == GuardAction::Report});
    try {
        if (request.on_started) request.on_started(session);
        TrainingLoop loop(pipeline, loader, model, recorder, control);
        recorder.start_clock();
        watch.begin();
        const RunEnd end = loop.run();
        return watch.end(end, loop.stop_reason());
    } catch (const std::exception& error) {
        watch.fail(explain(error));
        throw;
    }
}

}  // namespace

fs::path sessions_folder() {
    return user_data_folder() / "sessions";
}

RunOutcome run_pipeline(const RunRequest& request, const RunControl& control) {
    refuse_input(request.session, {.is_data = data_files_of(request.pipeline.source)});
    return run_loop([&] { return LoaderParts::of(request.pipeline); },
                    {request.pipeline.run.epochs, nullptr, request.session, request.overwrite,
                     request.on_started, request.listener, request.prediction},
                    control);
}

RunOutcome run_loop(const std::function<LoaderParts()>& open, const LoopRequest& request,
                    const RunControl& control) {
    try {
        return run_recorded(open, request, control);
    } catch (const Error&) {
        throw;
    } catch (const std::exception& error) {
        throw Error(explain(error));
    }
}

}  // namespace feedscope
