#include "bindings.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/run/runner.h"
#include "feedscope/script/script_loader.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/watched_loader.h"
#include "feedscope/tensor/tensors.h"
#include "text.h"

namespace feedscope::python {
namespace {

using namespace pybind11::literals;
using KeyTuple = std::tuple<std::int64_t, std::int64_t, std::uint64_t, std::uint64_t>;
using WallAndCpu = std::pair<Nanoseconds, Nanoseconds>;

template <std::string RunInfo::*Member>
void set_text(RunInfo& info, const Text& text) {
    info.*Member = text;
}

void bind_info(py::module_& module) {
    py::class_<WatchedLoader>(module, "WatchedLoader")
        .def_readwrite("dataset", &WatchedLoader::dataset)
        .def_readwrite("sampler", &WatchedLoader::sampler)
        .def_readwrite("has_indices", &WatchedLoader::has_indices)
        .def_readwrite("num_workers", &WatchedLoader::num_workers)
        .def_readwrite("prefetch_factor", &WatchedLoader::prefetch_factor)
        .def_readwrite("pin_memory", &WatchedLoader::pin_memory)
        .def_readwrite("persistent_workers", &WatchedLoader::persistent_workers)
        .def_readwrite("start_method", &WatchedLoader::start_method);
    py::class_<RunInfo>(module, "RunInfo")
        .def("set_name", set_text<&RunInfo::name>)
        .def("set_script", set_text<&RunInfo::script>)
        .def("set_source_path", set_text<&RunInfo::source_path>)
        .def_readwrite("job_id", &RunInfo::job_id)
        .def_readwrite("device", &RunInfo::device)
        .def_readwrite("device_model", &RunInfo::device_model)
        .def_readwrite("device_memory_bytes", &RunInfo::device_memory_bytes)
        .def_readwrite("samples", &RunInfo::samples)
        .def_readwrite("steps_per_epoch", &RunInfo::steps_per_epoch)
        .def_readwrite("sampler_picks", &RunInfo::sampler_picks)
        .def_readwrite("left_over", &RunInfo::left_over)
        .def_readwrite("padding", &RunInfo::padding)
        .def_readwrite("draws_freely", &RunInfo::draws_freely)
        .def_readwrite("workers", &RunInfo::workers)
        .def_readwrite("prefetch", &RunInfo::prefetch)
        .def_readwrite("row_bytes", &RunInfo::row_bytes)
        .def_readwrite("random_steps", &RunInfo::random_steps)
        .def_readwrite("same_view_chance", &RunInfo::same_view_chance)
        .def_readwrite("watched", &RunInfo::watched)
        .def_readonly("seed", &RunInfo::seed)
        .def_readonly("rank", &RunInfo::rank)
        .def_readonly("world_size", &RunInfo::world_size)
        .def_readonly("batch_size", &RunInfo::batch_size)
        .def_readonly("shuffles", &RunInfo::shuffles)
        .def_readonly("drop_last", &RunInfo::drop_last);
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
        const auto [wall, cpu] = report.attr(name).cast<WallAndCpu>();
        return WorkTime{wall, cpu};
    };
    const auto [pin_start, pin_end] = report.attr("pinning").cast<WallAndCpu>();
    return {.worker = report.attr("worker").cast<std::int32_t>(),
            .start = report.attr("start").cast<Nanoseconds>(),
            .sample_times = report.attr("sample_times").cast<std::vector<Nanoseconds>>(),
            .read = time("read"),
            .transform = time("transform"),
            .collate = time("collate"),
            .queued = report.attr("queued").cast<Nanoseconds>(),
            .pin_start = pin_start,
            .pin_end = pin_end};
}

void bind_watching(py::module_& module) {
    py::class_<WatchedBatches>(module, "WatchedBatches")
        .def(py::init<const RunInfo&>())
        .def(
            "look_at",
            [](WatchedBatches& batches, const py::object& report, std::vector<std::int64_t> samples,
               const py::iterable& fields, const py::function& origin_of, std::int64_t step,
               std::int64_t epoch, Nanoseconds asked, Nanoseconds delivered, std::int32_t ready,
               std::int64_t duplicates) {
                Fetch fetch = fetch_from(report);
                fetch.samples = std::move(samples);
                fetch.asked = asked;
                fetch.delivered = delivered;
                fetch.ready_when_asked = ready;
                fetch.duplicates = duplicates;
                return batches.look_at(
                    fetch, tensors_from(fields), step, epoch,
                    [&](std::int64_t sample) -> std::string { return origin_of(sample).cast<Text>(); });
            },
            "report"_a, "samples"_a, "fields"_a, "origin_of"_a, "step"_a, "epoch"_a, "asked"_a, "delivered"_a,
            "ready"_a, "duplicates"_a);
}

Threaded<ScriptSession> open_session(const Text& file, const RunInfo& info, Nanoseconds begun,
                                     const ScriptLoader* loader) {
    return Threaded<ScriptSession>(
        new ScriptSession(file.c_str(), info, begun, loader != nullptr ? loader->loader() : nullptr));
}

template <class Record>
void add_record(ScriptSession& session, std::vector<Record> LoopRecords::*list, Record record) {
    LoopRecords records;
    (records.*list).push_back(std::move(record));
    session.recorder().add_loop_records(std::move(records));
}

Batch batch_from(const std::vector<KeyTuple>& keys, const std::vector<Text>& names,
                 const py::iterable& fields) {
    Batch::Parts parts{tensors_from(fields), {names.begin(), names.end()}};
    for (const auto& [sample, repeat, epoch, seed] : keys)
        parts.keys.push_back({sample, repeat, epoch, seed});
    return Batch(std::move(parts));
}

Text keep_batch(ScriptSession& session, const Violation& violation, const std::vector<KeyTuple>& keys,
                const std::vector<Text>& origins, const std::vector<Text>& names,
                const py::iterable& fields) {
    return {session.keep_batch(violation, batch_from(keys, names, fields),
                               std::vector<std::string>(origins.begin(), origins.end()))};
}

void keep_unfinished(ScriptSession& session, std::int64_t step, const std::vector<KeyTuple>& keys,
                     const std::vector<Text>& origins, const std::vector<Text>& names,
                     const py::iterable& fields) {
    session.keep_unfinished(step, batch_from(keys, names, fields),
                            std::vector<std::string>(origins.begin(), origins.end()));
}

void bind_loop_records(py::class_<ScriptSession, Threaded<ScriptSession>>& session) {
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

void bind_findings(py::module_& module, py::class_<ScriptSession, Threaded<ScriptSession>>& session) {
    py::class_<Violation>(module, "Violation")
        .def(py::init([](const std::string& guard, const std::string& context, std::int64_t step,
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
        self.witness_rows.clear();
        self.views = nullptr;
    });
    module.def("copy_to_host_async", [](const py::object& tensor) -> py::object {
        return to_python({copy_to_host_async(tensors_from(py::make_tuple(tensor)).front())})[0];
    });
    py::enum_<RunStatus>(module, "RunStatus")
        .value("FINISHED", RunStatus::Finished)
        .value("STOPPED", RunStatus::Stopped)
        .value("FAILED", RunStatus::Failed);
    module.attr("STOPPED_BY_USER") = kStoppedByUser;

    py::class_<ScriptSession, Threaded<ScriptSession>> session(module, "Session");
    session.def(py::init(&open_session), "file"_a, "info"_a, "begun"_a, "loader"_a)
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
            },
            "delivery"_a, "step"_a, "epoch"_a, "asked"_a, "wait"_a, "compute"_a, "wall"_a, "sync"_a, "loss"_a)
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
