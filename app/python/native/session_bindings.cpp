#include "bindings.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/run/runner.h"
#include "feedscope/script/script_loader.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/watched_loader.h"
#include "text.h"

namespace feedscope::python {
namespace {

using KeyTuple = std::tuple<std::int64_t, std::int64_t, std::uint64_t, std::uint64_t>;
using WallAndCpu = std::pair<Nanoseconds, Nanoseconds>;

template <std::string RunInfo::*Member>
void set_text(RunInfo& info, const Text& text) {
    info.*Member = text;
}

void bind_info(py::module_& module) {
    py::class_<WatchedLoader>(module, "WatchedLoader")
        .def_rw("dataset", &WatchedLoader::dataset)
        .def_rw("sampler", &WatchedLoader::sampler)
        .def_rw("has_indices", &WatchedLoader::has_indices)
        .def_rw("num_workers", &WatchedLoader::num_workers)
        .def_rw("prefetch_factor", &WatchedLoader::prefetch_factor)
        .def_rw("pin_memory", &WatchedLoader::pin_memory)
        .def_rw("persistent_workers", &WatchedLoader::persistent_workers)
        .def_rw("start_method", &WatchedLoader::start_method);
    py::class_<RunInfo>(module, "RunInfo")
        .def("set_name", set_text<&RunInfo::name>)
        .def("set_script", set_text<&RunInfo::script>)
        .def("set_source_path", set_text<&RunInfo::source_path>)
        .def_rw("torch_version", &RunInfo::torch_version)
        .def_rw("job_id", &RunInfo::job_id)
        .def_rw("device", &RunInfo::device)
        .def_rw("device_model", &RunInfo::device_model)
        .def_rw("device_memory_bytes", &RunInfo::device_memory_bytes)
        .def_rw("samples", &RunInfo::samples)
        .def_rw("steps_per_epoch", &RunInfo::steps_per_epoch)
        .def_rw("sampler_picks", &RunInfo::sampler_picks)
        .def_rw("left_over", &RunInfo::left_over)
        .def_rw("padding", &RunInfo::padding)
        .def_rw("draws_freely", &RunInfo::draws_freely)
        .def_rw("workers", &RunInfo::workers)
        .def_rw("prefetch", &RunInfo::prefetch)
        .def_rw("row_bytes", &RunInfo::row_bytes)
        .def_rw("random_steps", &RunInfo::random_steps)
        .def_rw("same_view_chance", &RunInfo::same_view_chance)
        .def_rw("watched", &RunInfo::watched)
        .def_ro("seed", &RunInfo::seed)
        .def_ro("rank", &RunInfo::rank)
        .def_ro("world_size", &RunInfo::world_size)
        .def_ro("batch_size", &RunInfo::batch_size)
        .def_ro("shuffles", &RunInfo::shuffles)
        .def_ro("drop_last", &RunInfo::drop_last);
    module.def(
        "describe_watched",
        [](const Text& script, std::int64_t batch_size, bool shuffle, bool drop_last, std::uint64_t seed,
           std::int64_t rank, std::int64_t world_size) {
            return describe_watched({.loader = {.batch_size = batch_size,
                                                .shuffle = shuffle,
                                                .drop_last = drop_last,
                                                .rank = rank,
                                                .world_size = world_size},
                                     .run = {.seed = seed}},
                                    script);
        },
        "script"_a, "batch_size"_a, "shuffle"_a, "drop_last"_a, "seed"_a, "rank"_a, "world_size"_a);
}

// From a _probe.Report, and what the training loop adds to it.
Fetch fetch_from(const py::handle& report) {
    const auto time = [&](const char* name) {
        const auto [wall, cpu] = py::cast<WallAndCpu>(report.attr(name));
        return WorkTime{wall, cpu};
    };
    const auto [pin_start, pin_end] = py::cast<WallAndCpu>(report.attr("pinning"));
    return {.worker = py::cast<std::int32_t>(report.attr("worker")),
            .start = py::cast<Nanoseconds>(report.attr("start")),
            .sample_times = py::cast<std::vector<Nanoseconds>>(report.attr("sample_times")),
            .read = time("read"),
            .transform = time("transform"),
            .collate = time("collate"),
            .queued = py::cast<Nanoseconds>(report.attr("queued")),
            .pin_start = pin_start,
            .pin_end = pin_end};
}

void bind_watching(py::module_& module) {
    py::class_<WatchedBatches>(module, "WatchedBatches")
        .def(py::init<const RunInfo&>())
        .def(
            "snapshot",
            [](WatchedBatches& batches, const py::object& report, std::vector<std::int64_t> samples,
               const py::callable& rows_of, const py::callable& origin_of, std::int64_t step,
               std::int64_t epoch, Nanoseconds asked, Nanoseconds delivered, std::int32_t ready,
               std::int64_t duplicates) {
                Fetch fetch = fetch_from(report);
                fetch.samples = std::move(samples);
                fetch.asked = asked;
                fetch.delivered = delivered;
                fetch.ready_when_asked = ready;
                fetch.duplicates = duplicates;
                return batches.snapshot(
                    fetch,
                    [&](std::int64_t first, std::int64_t count, bool only_shown) {
                        return py::cast<std::vector<StridedArray>>(rows_of(first, count, only_shown));
                    },
                    step, epoch,
                    [&](std::int64_t sample) -> std::string { return py::cast<Text>(origin_of(sample)); });
            },
            "report"_a, "samples"_a, "rows_of"_a, "origin_of"_a, "step"_a, "epoch"_a, "asked"_a,
            "delivered"_a, "ready"_a, "duplicates"_a);
}

std::shared_ptr<ScriptSession> open_session(const Text& file, const RunInfo& info, Nanoseconds begun,
                                            const ScriptLoader* loader) {
    return threaded(
        new ScriptSession(file.c_str(), info, begun, loader != nullptr ? loader->loader() : nullptr));
}

template <class Record>
void add_record(ScriptSession& session, std::vector<Record> LoopRecords::*list, Record record) {
    LoopRecords records;
    (records.*list).push_back(std::move(record));
    session.recorder().add_loop_records(std::move(records));
}

ArrayBatch batch_from(const std::vector<KeyTuple>& keys, const std::vector<Text>& names,
                      const std::vector<StridedArray>& fields) {
    ArrayBatch batch{fields, {names.begin(), names.end()}};
    for (const auto& [sample, repeat, epoch, seed] : keys)
        batch.keys.push_back({sample, repeat, epoch, seed});
    return batch;
}

Text keep_batch(ScriptSession& session, const Violation& violation, const std::vector<KeyTuple>& keys,
                const std::vector<Text>& origins, const std::vector<Text>& names,
                const std::vector<StridedArray>& fields) {
    return {session.keep_batch(violation, batch_from(keys, names, fields),
                               std::vector<std::string>(origins.begin(), origins.end()))};
}

void keep_unfinished(ScriptSession& session, std::int64_t step, const std::vector<KeyTuple>& keys,
                     const std::vector<Text>& origins, const std::vector<Text>& names,
                     const std::vector<StridedArray>& fields) {
    session.keep_unfinished(step, batch_from(keys, names, fields),
                            std::vector<std::string>(origins.begin(), origins.end()));
}

void bind_loop_records(py::class_<ScriptSession>& session) {
    session
        .def("add_metric",
             [](ScriptSession& self, std::int64_t step, const Text& name, double value) {
                 add_record(self, &LoopRecords::metrics, {step, name, value});
             })
        .def("add_pause",
             [](ScriptSession& self, std::int64_t step, Nanoseconds start, Nanoseconds length,
                const Text& kind) {
                 add_record(self, &LoopRecords::pauses,
                            {step, self.recorder().seconds_at(start), to_seconds(length), kind});
             })
        .def("set_transform",
             [](ScriptSession& self, std::int64_t epoch, std::int64_t position, const Text& name,
                std::int64_t calls, Nanoseconds time) {
                 add_record(self, &LoopRecords::transforms, {epoch, position, name, calls, to_ms(time)});
             })
        .def("add_memory", [](ScriptSession& self, Nanoseconds time, std::int64_t epoch, std::int64_t worker,
                              std::int64_t pid, std::int64_t own, std::int64_t share) {
            add_record(self, &LoopRecords::memory,
                       {self.recorder().seconds_at(time), epoch, worker, pid, own, share});
        });
}

void bind_findings(py::module_& module, py::class_<ScriptSession>& session) {
    py::class_<Violation>(module, "Violation")
        .def(py::new_([](const std::string& guard, const std::string& context, std::int64_t step,
                         std::int64_t epoch, const Text& message, const Text& field) {
                 return Violation{.guard = guard,
                                  .context = context,
                                  .step = step,
                                  .epoch = epoch,
                                  .message = message,
                                  .field = field};
             }),
             "guard"_a, "context"_a, "step"_a, "epoch"_a, "message"_a, "field"_a = "")
        .def("sentence", [](const Violation& violation) { return Text{violation.sentence()}; });
    session
        .def("add_violation",
             [](ScriptSession& self, const Violation& violation) {
                 self.add_findings({.violations = {violation}});
             })
        .def("add_warning",
             [](ScriptSession& self, const Text& message) { self.add_findings({.warnings = {message}}); })
        .def(
            "add_checks",
            [](ScriptSession& self, std::int64_t finite, std::int64_t workers) {
                Findings findings;
                findings.checks[Guard::Finite] = finite;
                findings.checks[Guard::Workers] = workers;
                self.add_findings(std::move(findings));
            },
            "finite"_a = 0, "workers"_a = 0)
        .def("take_findings",
             [](ScriptSession& self, ScriptLoader& loader) { self.add_findings(loader.take_findings()); })
        .def("keep_batch", keep_batch, "violation"_a, "keys"_a, "origins"_a, "names"_a, "fields"_a)
        .def("keep_unfinished", keep_unfinished, "step"_a, "keys"_a, "origins"_a, "names"_a, "fields"_a);
}

}  // namespace

void bind_session(py::module_& module) {
    bind_info(module);
    bind_watching(module);
    py::class_<Delivery>(module, "Delivery").def("forget_pixels", [](Delivery& self) {
        self.checksum_rows.clear();
        self.views = nullptr;
    });
    py::enum_<RunStatus>(module, "RunStatus")
        .value("FINISHED", RunStatus::Finished)
        .value("STOPPED", RunStatus::Stopped)
        .value("FAILED", RunStatus::Failed);
    module.attr("STOPPED_BY_USER") = std::string(kStoppedByUser);

    py::class_<ScriptSession> session(module, "Session");
    session.def(py::new_(&open_session), "file"_a, "info"_a, "begun"_a, "loader"_a.none())
        .def("has_failed", &ScriptSession::has_failed)
        .def("flush", &ScriptSession::flush, WithoutGil())
        .def("restart_meter", &ScriptSession::restart_meter)
        .def(
            "add_step",
            [](ScriptSession& self, Delivery& delivery, std::int64_t step, std::int64_t epoch,
               Nanoseconds asked, Nanoseconds wait, Nanoseconds compute, Nanoseconds wall, Nanoseconds sync,
               std::optional<double> loss) {
                self.add_step({step, epoch, asked, wait, compute, wall, loss, false, sync},
                              std::move(delivery));
                release_dropped();
            },
            "delivery"_a, "step"_a, "epoch"_a, "asked"_a, "wait"_a, "compute"_a, "wall"_a, "sync"_a,
            "loss"_a.none())
        .def(
            "finish",
            [](ScriptSession& self, RunStatus status, const Text& message) { self.finish(status, message); },
            WithoutGil());
    bind_loop_records(session);
    bind_findings(module, session);

    module.def("sessions_folder", [] { return Text{sessions_folder().string()}; });
    module.def("job_of", [](const Text& file) -> std::optional<std::tuple<Text, bool, double>> {
        if (!SessionReader::is_session(file.c_str())) return std::nullopt;
        const SessionReader session(file.c_str());
        const RunInfo info = session.info();
        const RunState state = session.state();
        return std::tuple(Text{info.job_id}, state.is_live(), info.started_at + state.elapsed_s);
    });
    module.def("verdict_of",
               [](const Text& file) { return Text{summarize(SessionReader(file.c_str())).verdict.text}; });
}

}  // namespace feedscope::python
