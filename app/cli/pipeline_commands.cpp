#include <fmt/format.h>

#include <map>

#include "commands.h"
#include "feedscope/base/error.h"
#include "feedscope/inspect/view.h"
#include "feedscope/output/dump.h"
#include "feedscope/output/export.h"
#include "feedscope/output/replay_command.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/kept_batch_export.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/source/files/own_files.h"
#include "terminal.h"

namespace feedscope::cli {
namespace {

Json to_json(const DumpOutcome& outcome) {
    return {{"steps", outcome.steps},         {"picks", outcome.served.sum()},
            {"left_over", outcome.left_over}, {"served", by_name(kTiers, outcome.served)},
            {"files", outcome.files},         {"skipped", outcome.skipped},
            {"warnings", outcome.warnings}};
}

Json to_json(const View& view) {
    Json steps = Json::array();
    for (const DrawnTransform& step : view.transforms) {
        Json drawn = Json::object();
        for (const auto& [name, value] : step.parameters) drawn[name] = value;
        steps.push_back(
            {{"index", step.index}, {"op", step.op}, {"drawn", drawn}, {"shape", step.output.shape.dims()}});
    }
    return {{"key", view.key.to_string()},
            {"origin", view.origin},
            {"field", view.field},
            {"steps", steps},
            {"shape", view.type.shape.dims()},
            {"dtype", name_of(view.type.dtype)}};
}

std::string to_text(const View& view) {
    std::string text = fmt::format("Key {}, seed {}: {}\n  {:<21} {}\n", view.key.to_string(), view.key.seed,
                                   view.origin, view.field + ", as stored", view.stored.to_string());
    for (const DrawnTransform& step : view.transforms) {
        std::vector<std::string> drawn;
        drawn.reserve(step.parameters.size());
        for (const auto& [name, value] : step.parameters) drawn.push_back(fmt::format("{} {}", name, value));
        text += fmt::format("  {:<21} {:<20} {}\n", step.op, step.output.to_string(), fmt::join(drawn, "; "));
    }
    return text;
}

std::string way_to_get(const std::filesystem::path& file, std::int64_t step) {
    const SessionReader session(file);
    if (!session.step(step)) return fmt::format("It has no record of step {}", step);
    if (const std::string why = session.why_no_replay(); !why.empty())
        return "No step can be replayed: " + why;
    return fmt::format("To add step {} to it, run this with the script's own arguments at the end: {}", step,
                       replay_command(file, session.info(), step));
}

// The first that any of these sessions kept, or that of the step.
std::pair<std::filesystem::path, KeptBatch> kept_batch_of(const std::vector<std::filesystem::path>& sessions,
                                                          const Arguments& arguments) {
    std::map<std::int64_t, std::filesystem::path> kept;
    for (const std::filesystem::path& file : sessions) {
        for (const std::int64_t step : SessionReader(file).kept_steps()) kept.try_emplace(step, file);
    }
    const auto found = arguments.first_step ? kept.find(*arguments.first_step) : kept.begin();
    if (found != kept.end()) {
        if (std::optional<KeptBatch> batch = SessionReader(found->second).kept_batch(found->first))
            return {found->second, std::move(*batch)};
    }
    std::vector<std::int64_t> steps;
    steps.reserve(kept.size());
    for (const auto& [step, file] : kept) steps.push_back(step);
    const std::string lack = kept.empty()
                                 ? "is of a watched PyTorch DataLoader, and has kept no batch"
                                 : fmt::format("has not kept the batch of step {}, only of: {}",
                                               arguments.first_step.value_or(0), fmt::join(steps, ", "));
    throw SessionError(fmt::format("{} {}. {}", arguments.input, lack,
                                   way_to_get(sessions[0], arguments.first_step.value_or(0))));
}

void dump_kept_batch(const std::vector<std::filesystem::path>& sessions, const Arguments& arguments) {
    if (!arguments.overrides.empty() || arguments.epoch != 0 || arguments.steps.value_or(1) != 1) {
        throw ConfigError(
            "of a watched session, dump writes one kept batch as it was, so it takes no --set, --epoch or "
            "--steps; choose it with --first-step, counted through the whole run");
    }
    const auto [session, batch] = kept_batch_of(sessions, arguments);
    DumpOutcome outcome{
        .steps = 1,
        .files = export_kept_batch(batch, arguments.output, rules_for_export(sessions, arguments.force))};
    outcome.served[Tier::Source] = std::ssize(batch.rows);
    if (!batch.is_in_order())
        print_warning(outcome.warnings.emplace_back(
            "keys.npy and origins.txt list the batch's samples, but which row is whose cannot be told"));
    Json json = to_json(outcome);
    json["session"] = absolute(session).string();
    json["step"] = batch.step;
    print(arguments.json ? json_text(json)
                         : fmt::format("Wrote the {} that {} kept of step {} to {}: {}\n",
                                       format_counted(std::ssize(batch.rows), "row"), session.string(),
                                       batch.step, arguments.output, fmt::join(outcome.files, ", ")));
}

}  // namespace

ExitStatus dump_command(const Arguments& arguments) {
    if (const std::vector sessions = sessions_named({arguments.input});
        SessionReader::is_session(sessions[0]) && !SessionReader(sessions[0]).info().offers().replay) {
        dump_kept_batch(sessions, arguments);
        return ExitStatus::Ok;
    }
    const RunControl& control = stop_on_signals();
    const DumpOutcome outcome = dump({open_pipeline(arguments.input, arguments.overrides),
                                      arguments.output,
                                      arguments.epoch,
                                      arguments.first_step.value_or(0),
                                      arguments.steps,
                                      {arguments.force, {arguments.input}}},
                                     control);
    if (outcome.files.empty()) {
        print_error("interrupted; nothing was written");
        return ExitStatus::Interrupted;
    }
    for (const std::string& warning : outcome.warnings) print_warning(warning);
    for (const SkippedSample& sample : outcome.skipped)
        print_warning(fmt::format("skipped {}: {}", sample.origin, sample.reason));
    if (arguments.json) {
        print(json_text(to_json(outcome)));
    } else {
        print(fmt::format("Wrote {} in {} to {}: {}\n", format_counted(outcome.served.sum(), "row"),
                          format_counted(outcome.steps, "step"), arguments.output,
                          fmt::join(outcome.files, ", ")));
        if (outcome.left_over > 0)
            print(fmt::format("loader.drop_last or run.steps leaves {} out of each epoch\n",
                              format_counted(outcome.left_over, "sample")));
    }
    return ExitStatus::Ok;
}

ExitStatus view_command(const Arguments& arguments) {
    const Pipeline pipeline = open_pipeline(arguments.input, arguments.overrides);
    const bool is_as_run = arguments.overrides.empty() && SessionReader::is_session(arguments.input);
    const View view = make_view(pipeline, PickKey::parse(arguments.key, pipeline.run.seed),
                                is_as_run ? arguments.input : "");
    save_view(view, arguments.output, {arguments.force, {arguments.input}, data_files_of(pipeline.source)});
    if (is_as_run && differs_from_recording(view, arguments.input)) {
        print_warning(fmt::format("this is not what the run saw for key {}: the data has changed since",
                                  view.key.to_string()));
    }
    print(arguments.json ? json_text(to_json(view)) : to_text(view));
    return ExitStatus::Ok;
}

}  // namespace feedscope::cli
