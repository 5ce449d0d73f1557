#include "feedscope/verdict/loop_figures.h"

#include <fmt/format.h>

#include <algorithm>

#include <utility>
#include "feedscope/base/units.h"
#include "feedscope/verdict/verdict.h"

namespace feedscope {
namespace {

double wall_ms(const Cost& cost) {
    return to_ms(cost.cpu + cost.asleep + cost.queued);
}

Cell percent_cell(double share) {
    return {fmt::format("{:.1f}%", 100 * share)};
}

}  // namespace

std::optional<Phases> mean_phases(const SessionReader& session, const EpochRecord& epoch) {
    constexpr std::int64_t kMostSteps = 256;
    // The run's first step compiles and allocates.
    const std::int64_t steps =
        std::min(epoch.steps - (epoch.first_step == 0 && epoch.steps > 1 ? 1 : 0), kMostSteps);
    Phases sums;
    double forwards = 0;
    double backwards = 0;
    for (const StepRecord& step : session.steps(epoch.first_step + epoch.steps - steps, steps)) {
        sums = {sums.forward_ms + step.phases.forward_ms, sums.backward_ms + step.phases.backward_ms,
                sums.optimizer_ms + step.phases.optimizer_ms};
        forwards += step.phases.forward_ms > 0 ? 1 : 0;
        backwards += step.phases.backward_ms > 0 ? 1 : 0;
    }
    if (backwards == 0) return std::nullopt;
    return Phases{sums.forward_ms / std::max(forwards, 1.0), sums.backward_ms / backwards,
                  sums.optimizer_ms / backwards};
}

const WorkPart* WorkFigures::costliest_transform() const {
    const WorkPart* costliest = nullptr;
    for (const WorkPart& part : parts) {
        if (part.stage == Stage::Transform && (costliest == nullptr || part.share > costliest->share))
            costliest = &part;
    }
    return costliest;
}

WorkFigures work_figures(const SessionReader& session, const EpochRecord& epoch) {
    WorkFigures work{epoch.epoch};
    double all_ms = 0;
    const auto add = [&](Stage stage, const std::string& name, std::int64_t calls, double ms) {
        if (calls <= 0 || ms <= 0) return;
        work.parts.push_back({stage, name, calls, ms / static_cast<double>(calls), ms});
        all_ms += ms;
    };
    const PerTask<Cost> costs = session.costs(epoch.epoch, epoch.epoch + 1);
    const RunInfo info = session.info();
    const WatchedLoader& loader = info.watched;
    work.is_built_in = !info.is_watched();
    if (!work.is_built_in)
        add(Stage::Read, loader.is_dataloader ? "__getitem__" : loader.dataset, costs[Task::Source].count,
            wall_ms(costs[Task::Source]));
    for (const TransformRecord& member : session.transforms(epoch.epoch))
        add(Stage::Transform, member.name, member.calls, member.ms);
    if (!work.is_built_in) add(Stage::Collate, "collate_fn", epoch.steps, wall_ms(costs[Task::Finish]));
    for (WorkPart& part : work.parts) part.share /= all_ms;
    return work;
}

LoopFigures LoopFollower::refresh(const SessionReader& session) {
    LoopFigures figures = refresh_but_curves(session);
    for (const MetricRecord& metric : session.metrics(metrics_read_)) {
        CurveEnd& end = curves_[metric.name];
        end = {metric.name, end.points + 1, metric.step, metric.value};
        ++metrics_read_;
    }
    for (const auto& [name, end] : curves_) figures.curves.push_back(end);
    return figures;
}

LoopFigures LoopFollower::refresh_but_curves(const SessionReader& session) {
    LoopFigures figures;
    const RunInfo info = session.info();
    const std::vector<EpochRecord> epochs = session.epochs();
    const EpochRecord* const judged = judged_epoch(epochs);
    if (judged != nullptr) figures.work = work_figures(session, *judged);
    if (!info.offers().script_figures) return figures;
    if (judged != nullptr) figures.phases = mean_phases(session, *judged);

    for (const PauseRecord& pause : session.pauses(pauses_read_)) {
        PauseTotal& total = pauses_[pause.kind];
        total = {pause.kind, total.count + 1, total.seconds + pause.seconds};
        ++pauses_read_;
    }
    double seconds = 0;
    for (const EpochRecord& epoch : epochs) seconds += epoch.seconds;
    for (const auto& [kind, total] : pauses_) seconds += figures.pauses.emplace_back(total).seconds;
    for (PauseTotal& total : figures.pauses) total.share = seconds > 0 ? total.seconds / seconds : 0;
    std::ranges::stable_sort(figures.pauses, std::greater(), &PauseTotal::seconds);

    for (const ProcessMemoryRecord& record : session.process_memory(memory_read_)) add(record);
    for (const auto& [worker, life] : lives_) {
        if (worker == ProcessMemoryRecord::kTrainingProcess) {
            figures.memory.training_own_bytes = life.latest.own_bytes;
        } else {
            figures.memory.workers.push_back(life.figures);
        }
    }
    figures.memory.total_bytes = total_bytes_;
    figures.memory.peak_total_bytes = peak_total_bytes_;
    return figures;
}

void LoopFollower::add(const ProcessMemoryRecord& record) {
    ++memory_read_;
    Life& life = lives_.try_emplace(record.worker, Life{record}).first->second;
    total_bytes_ += record.share_bytes - std::exchange(life.latest, record).share_bytes;
    peak_total_bytes_ = std::max(peak_total_bytes_, total_bytes_);
    WorkerMemory& figures = life.figures;
    if (life.first.pid != record.pid) {
        life.first = record;
        figures.grew_earlier = figures.growth_bytes > 0;
    }
    figures.worker = record.worker;
    figures.own_bytes = record.own_bytes;
    if (const std::int64_t growth = record.own_bytes - life.first.own_bytes; growth > figures.growth_bytes) {
        figures.growth_bytes = growth;
        figures.growth_seconds = record.time_s - life.first.time_s;
        figures.grew_earlier = false;
    }
}

LoopFigures loop_figures(const SessionReader& session) {
    return LoopFollower().refresh(session);
}

Listing work_listing(const WorkFigures& work) {
    Listing listing{{"Work on the samples"},
                    "No work was timed. That takes a watched DataLoader.",
                    {{"Part"}, {"Calls", 76, true}, {"ms a call", 76, true}, {"Share", 66, true}}};
    if (!work.parts.empty()) listing.heading.caption = fmt::format("epoch {}, by the wall clock", work.epoch);
    if (work.is_built_in) {
        listing.heading = {"Transforms", "CPU time of some rows; a + joins those that run as one"};
        listing.columns[1].title = "Rows timed";
    }
    const WorkPart* const costliest = work.costliest_transform();
    for (const WorkPart& part : work.parts) {
        const bool has_compose_apart = part.stage == Stage::Read && costliest != nullptr;
        listing.rows.push_back(
            {.cells = {{.text = part.name + (has_compose_apart ? ", without Compose" : ""),
                        .key = ink_of(part.stage)},
                       {format_count(part.calls)},
                       {work.is_built_in && part.ms_per_call < 0.01 ? fmt::format("{:.5f}", part.ms_per_call)
                                                                    : format_figure(part.ms_per_call)},
                       percent_cell(part.share)},
             .strong = &part == costliest});
    }
    return listing;
}

Listing phases_listing(const std::optional<Phases>& phases) {
    Listing listing{{"A step"}, "No backward pass was seen.", {{"Phase"}, {"ms", 60, true}}};
    if (!phases) return listing;
    for (const auto& [name, ms] :
         {std::pair("forward", phases->forward_ms), std::pair("backward", phases->backward_ms),
          std::pair("optimizer", phases->optimizer_ms)})
        listing.rows.push_back({{{name}, {ms > 0 ? format_figure(ms) : "not seen"}}});
    return listing;
}

Listing pauses_listing(const std::vector<PauseTotal>& pauses) {
    Listing listing{{"Pauses", "left out of steps and epochs"},
                    "The loop has not paused.",
                    {{"Kind"}, {"Count", 60, true}, {"Seconds", 72, true}, {"Of the run", 80, true}}};
    for (const PauseTotal& total : pauses) {
        listing.rows.push_back({{{total.kind},
                                 {format_count(total.count)},
                                 {format_figure(total.seconds)},
                                 percent_cell(total.share)}});
    }
    return listing;
}

Listing memory_listing(const MemoryFigures& memory) {
    Listing listing{{"Memory"},
                    "No process's memory was measured.",
                    {{"Process"}, {"Own pages", 84, true}, {"Grew by", 150, true}}};
    if (memory.peak_total_bytes == 0) return listing;
    listing.heading.caption =
        fmt::format("{} in all, {} at the peak; shared pages count once", format_bytes(memory.total_bytes),
                    format_bytes(memory.peak_total_bytes));
    listing.rows.push_back({{{"training process"}, {format_bytes(memory.training_own_bytes)}, {}}});
    for (const WorkerMemory& worker : memory.workers) {
        listing.rows.push_back({{{fmt::format("worker {}", worker.worker)},
                                 {format_bytes(worker.own_bytes)},
                                 {worker.growth_bytes == 0
                                      ? ""
                                      : fmt::format("{} in {} s{}", format_bytes(worker.growth_bytes),
                                                    format_figure(worker.growth_seconds),
                                                    worker.grew_earlier ? ", in an earlier process" : "")}}});
    }
    return listing;
}

Listing curves_listing(const std::vector<CurveEnd>& curves) {
    Listing listing{{"Curves", "the latest value of each"},
                    "Add one with feedscope.log(name=value).",
                    {{"Name"}, {"Value", 84, true}, {"At step", 72, true}, {"Points", 68, true}}};
    for (const CurveEnd& end : curves) {
        listing.rows.push_back({{{end.name},
                                 {format_wide_figure(end.value)},
                                 {format_count(end.step)},
                                 {format_count(end.points)}}});
    }
    return listing;
}

std::vector<std::pair<std::string, std::string>> dataloader_settings(const RunInfo& info) {
    if (!info.is_watched() || !info.watched.is_dataloader) return {};
    const WatchedLoader& loader = info.watched;
    const auto truth = [](bool value) { return value ? "True" : "False"; };
    const auto count = [](std::int64_t value) { return value > 0 ? std::to_string(value) : "None"; };
    const auto name = [](const std::string& value) { return value.empty() ? "None" : value; };
    return {{"dataset", loader.dataset},
            {"sampler", name(loader.sampler)},
            {"batch_size", count(info.batch_size)},
            {"drop_last", truth(info.drop_last)},
            {"num_workers", std::to_string(loader.num_workers)},
            {"prefetch_factor", count(loader.prefetch_factor)},
            {"pin_memory", truth(loader.pin_memory)},
            {"persistent_workers", truth(loader.persistent_workers)},
            {"multiprocessing_context", name(loader.start_method)}};
}

}  // namespace feedscope
