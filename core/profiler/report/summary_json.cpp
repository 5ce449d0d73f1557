#include "feedscope/report/summary_json.h"

#include "feedscope/history/traffic_figures.h"
#include "feedscope/report/json_text.h"
#include "feedscope/report/ranks_report.h"

namespace feedscope {
namespace {

Json to_json(const Traffic& traffic) {
    const TrafficFigures figures(traffic);
    const auto if_any = [&](const Json& json) { return traffic.requests > 0 ? json : Json(); };
    return {{"requests", traffic.requests},
            {"retries", traffic.retries},
            {"bytes", traffic.bytes},
            {"busy_seconds", to_seconds(traffic.busy)},
            {"silent_seconds", to_seconds(traffic.silent)},
            {"bytes_per_s", if_any(figures.bytes_per_s)},
            {"first_byte_ms", if_any({{"mean", figures.first_byte_ms},
                                      {"min", to_ms(traffic.quickest)},
                                      {"max", to_ms(traffic.slowest)}})},
            {"body_ms", if_any(figures.body_ms)},
            {"in_flight", if_any({{"mean", figures.in_flight}, {"max", traffic.most_in_flight}})}};
}

Json to_json(const EpochRecord& epoch) {
    Json waiting = by_name(kStages, epoch.wait_ms);
    waiting["startup"] = epoch.startup_wait_ms;
    return {{"epoch", epoch.epoch},
            {"first_step", epoch.first_step},
            {"steps", epoch.steps},
            {"picks", epoch.picks()},
            {"seconds", epoch.seconds},
            {"picks_per_s", epoch.picks_per_s},
            {"wait_share", epoch.wait_share},
            {"wait_ms", {{"p50", epoch.wait_p50_ms}, {"p99", epoch.wait_p99_ms}}},
            {"wait_by_stage_ms", waiting},
            {"sync_share", sync_share(epoch)},
            {"loss", or_null(epoch.loss)},
            {"served", by_name(kTiers, epoch.served)},
            {"evictions", by_name(kKeepingTiers, epoch.evictions)},
            {"traffic", epoch.traffic ? to_json(*epoch.traffic) : Json()},
            {"workers", epoch.workers},
            {"prefetch", epoch.prefetch}};
}

Json to_json(const Violation& violation) {
    const std::optional<PickKey>& key = violation.key;
    return {{"guard", violation.guard},
            {"context", violation.context},
            {"step", violation.step},
            {"epoch", violation.epoch},
            {"sample", key ? Json(key->sample) : Json()},
            {"key", key ? Json(key->to_string()) : Json()},
            {"origin", or_null(violation.origin)},
            {"field", or_null(violation.field)},
            {"element", or_null(violation.element)},
            {"evidence_cid", or_null(violation.evidence_cid)},
            {"message", violation.message}};
}

Json to_json(const Frame& frame) {
    return {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}, {"own", frame.is_own}};
}

Json to_json(const Problem& problem) {
    Json json{{"kind", problem.kind}, {"level", name_of(problem.level)}, {"text", text_of(problem)}};
    if (!problem.advice.empty()) json["advice"] = problem.advice;
    if (problem.step) json["step"] = *problem.step;
    for (const auto& [sample, origin] : problem.samples) {
        json["samples"].push_back(sample);
        json["origins"].push_back(or_null(origin));
    }
    if (problem.worker) json["worker"] = *problem.worker;
    if (problem.rank) json["rank"] = *problem.rank;
    for (const Frame& frame : problem.stack) json["stack"].push_back(to_json(frame));
    return json;
}

Json phases_json(const std::optional<Phases>& phases) {
    if (!phases) return {};
    const auto if_seen = [](double ms) { return ms > 0 ? Json(ms) : Json(); };
    return {{"forward_ms", if_seen(phases->forward_ms)},
            {"backward_ms", if_seen(phases->backward_ms)},
            {"optimizer_ms", if_seen(phases->optimizer_ms)}};
}

Json to_json(const Advice& advice) {
    return {{"set", advice.set},
            {"speedup", advice.speedup},
            {"picks_per_s", advice.picks_per_s},
            {"wait_share", advice.wait_share},
            {"price", or_null(advice.price)},
            {"text", advice.change}};
}

Json to_json(const Decision& decision) {
    return {{"step", decision.step},
            {"topic", decision.topic},
            {"choice", decision.choice},
            {"reason", decision.reason}};
}

Json to_json(const TrialRun& trial) {
    const std::optional<TrialRun::Outcome>& outcome = trial.outcome;
    return {{"base", trial.predicted.base_file},
            {"changes", trial.changes()},
            {"predicted", trial.predicted.pace},
            {"measured", outcome ? Json(outcome->measured) : Json()},
            {"error", outcome ? Json(outcome->error) : Json()},
            {"share_error", outcome ? Json(outcome->share_error) : Json()},
            {"text", trial.to_string()}};
}

Json to_json(const WorkPart& part) {
    return {{"stage", name_of(part.stage)},
            {"name", part.name},
            {"calls", part.calls},
            {"ms_per_call", part.ms_per_call},
            {"share", part.share}};
}

Json to_json(const PauseTotal& total) {
    return {{"kind", total.kind}, {"count", total.count}, {"seconds", total.seconds}, {"share", total.share}};
}

Json to_json(const WorkerMemory& worker) {
    return {{"worker", worker.worker},
            {"own_bytes", worker.own_bytes},
            {"growth_bytes", worker.growth_bytes},
            {"growth_seconds", worker.growth_seconds}};
}

Json to_json(const CurveEnd& end) {
    return {{"name", end.name}, {"value", end.value}, {"step", end.step}, {"points", end.points}};
}

Json to_json(const Hotspot& line) {
    Json json = to_json(line.frame);
    json.update({{"share", line.share()},
                 {"running_share", line.running_share},
                 {"asleep_share", line.asleep_share}});
    return json;
}

Json moments_json(Json json, const FieldValues& values) {
    json.update({{"min", values.min},
                 {"max", values.max},
                 {"mean", values.mean},
                 {"std", values.std},
                 {"count", values.count},
                 {"sampled", values.is_sampled}});
    return json;
}

Json to_json(const FieldFigures& field) {
    Json json = moments_json({{"name", field.run.name}, {"dtype", field.run.dtype}}, field.run);
    for (const FieldValues& each : field.epochs)
        json["epochs"].push_back(moments_json({{"epoch", each.epoch}}, each));
    return json;
}

Json to_json(const TokenFigures& tokens) {
    return {
        {"per_s", or_null(tokens.per_s)},
        {"padding_share", or_null(tokens.padding_share)},
        {"target_share", or_null(tokens.target_share)},
        {"rows", tokens.counts.rows},
        {"positions", tokens.counts.positions},
        {"rows_without_targets", tokens.target_share ? Json(tokens.counts.rows_without_targets) : Json()}};
}

Json sampling_json(const StackTime& time) {
    if (!time.steps || time.looks == 0) return {};
    return {{"seconds", time.all.sum() / 1000},
            {"stack_samples", time.looks},
            {"first_step", time.steps->first},
            {"last_step", time.steps->last}};
}

Json dataloader_json(const RunInfo& info) {
    if (!info.is_watched() || !info.watched.is_dataloader) return {};
    const WatchedLoader& loader = info.watched;
    return {{"dataset", loader.dataset},
            {"sampler", or_null(loader.sampler)},
            {"has_indices", loader.has_indices},
            {"batch_size", info.batch_size > 0 ? Json(info.batch_size) : Json()},
            {"drop_last", info.drop_last},
            {"num_workers", loader.num_workers},
            {"prefetch_factor", loader.prefetch_factor > 0 ? Json(loader.prefetch_factor) : Json()},
            {"pin_memory", loader.pin_memory},
            {"persistent_workers", loader.persistent_workers},
            {"multiprocessing_context", or_null(loader.start_method)}};
}

template <class Record>
Json list_of(const std::vector<Record>& records) {
    Json list = Json::array();
    for (const Record& record : records) list.push_back(to_json(record));
    return list;
}

void add_loop(Json& json, const RunInfo& info, const LoopFigures& loop) {
    json["script"] = or_null(info.script);
    json["dataloader"] = dataloader_json(info);
    json["phases"] = phases_json(loop.phases);
    json["getitem"] = nullptr;
    json["collate"] = nullptr;
    json["transforms"] = Json::array();
    for (const WorkPart& part : loop.work.parts) {
        if (part.stage == Stage::Transform) {
            json["transforms"].push_back(to_json(part));
        } else {
            json[part.stage == Stage::Read ? "getitem" : "collate"] = to_json(part);
        }
    }
    json["pauses"] = list_of(loop.pauses);
    const MemoryFigures& memory = loop.memory;
    json["memory"] = memory.peak_total_bytes == 0 ? Json()
                                                  : Json{{"total_bytes", memory.total_bytes},
                                                         {"peak_total_bytes", memory.peak_total_bytes},
                                                         {"training_own_bytes", memory.training_own_bytes},
                                                         {"workers", list_of(memory.workers)}};
    json["curves"] = list_of(loop.curves);
}

}  // namespace

std::string summary_json(const Summary& summary, const std::filesystem::path& session) {
    const RunInfo& info = summary.info;
    const Decision mode = standing_decision(summary.decisions, "mode");
    const Decision keep = standing_decision(summary.decisions, "keep");
    Json tiers;
    for (const Tier tier : kKeepingTiers) {
        tiers[std::string(name_of(tier))] = {{"budget_bytes", info.budget_bytes[tier]},
                                             {"peak_bytes", summary.peak_bytes[tier]}};
    }
    Json json{
        {"problems", list_of(summary.problems.found)},
        {"unchecked", summary.problems.unchecked},
        {"status", name_of(summary.state.status)},
        {"message", or_null(summary.state.message)},
        {"session", absolute(summary.job ? summary.job->telling().file : session).string()},
        {"device", info.device},
        {"pinned", {{"budget_bytes", info.pinned_budget_bytes}, {"peak_bytes", summary.peak_pinned_bytes}}},
        {"model_peak_bytes", info.model_peak_bytes > 0 ? Json(info.model_peak_bytes) : Json()},
        {"workload", info.workload},
        {"samples", info.samples},
        {"likely_samples", info.is_uncounted() ? Json(info.likely_samples) : Json()},
        {"left_over", info.left_over},
        {"rank", info.rank},
        {"world_size", info.world_size},
        {"mode", or_null(mode.choice)},
        {"mode_reason", or_null(mode.reason)},
        {"keep", or_null(keep.choice)},
        {"keep_reason", or_null(keep.reason)},
        {"workers", info.workers},
        {"prefetch", info.prefetch},
        {"setup_seconds", info.setup_seconds},
        {"events_lost", summary.state.events_lost},
        {"verdict",
         {{"cause", summary.verdict.cause},
          {"text", summary.verdict.text},
          {"detail", summary.verdict.detail},
          {"cause_share", summary.verdict.cause_share},
          {"store", or_null(summary.verdict.store)},
          {"line", summary.verdict.line ? to_json(*summary.verdict.line) : Json()},
          {"advice", list_of(summary.verdict.advice)},
          {"notes", summary.verdict.notes}}},
        {"prediction", summary.trial ? to_json(*summary.trial) : Json()},
        {"epochs", list_of(summary.epochs)},
        {"tiers", tiers},
        {"download_bytes", info.download_bytes},
        {"violations", list_of(summary.violations)},
        {"skipped", summary.skipped},
        {"warnings", summary.warnings},
        {"decisions", list_of(summary.decisions)}};
    add_loop(json, info, summary.loop);
    json["hotspots"] = list_of(summary.hotspots.lines);
    json["hotspots_sampled"] = sampling_json(summary.hotspots.time);
    json["fields"] = list_of(summary.values.fields);
    json["tokens"] = summary.values.tokens ? to_json(*summary.values.tokens) : Json();
    add_ranks(json, summary.job);
    json["siblings"] = Json::array();
    for (const std::filesystem::path& file : summary.siblings)
        json["siblings"].push_back(absolute(file).string());
    return json_text(json);
}

}  // namespace feedscope
