#include "bindings.h"
#include "feedscope/analysis/summary.h"
#include "feedscope/base/suspension.h"
#include "feedscope/run/runner.h"
#include "feedscope/script/script_loader.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/stall_watch.h"
#include "feedscope/session/session_edits.h"
#include "keys.h"
#include "stacks.h"

namespace feedscope::python {
namespace {

std::shared_ptr<ScriptSession> open_session(const Text& file, const RunInfo& info, Nanoseconds begun,
                                            const ScriptLoader* loader) {
    return threaded(new ScriptSession(file.c_str(), info, begun,
                                      loader != nullptr ? loader->loader() : nullptr,
                                      loader != nullptr ? loader->study() : nullptr));
}

template <class Record>
void add_record(ScriptSession& session, std::vector<Record> LoopRecords::*list, Record record) {
    LoopRecords records;
    (records.*list).push_back(std::move(record));
    session.recorder().add_loop_records(std::move(records));
}

void add_problem(ScriptSession& session, const py::handle& found) {
    const auto text = [&](const char* name) -> std::string { return py::cast<Text>(found.attr(name)); };
    Problem problem{text("kind"),
                    py::cast<bool>(found.attr("is_fault")) ? Problem::Level::Fault : Problem::Level::Warning,
                    text("title"),
                    text("detail"),
                    text("advice"),
                    py::cast<std::optional<std::int64_t>>(found.attr("step"))};
    for (const auto& [sample, origin] :
         py::cast<std::vector<std::pair<std::int64_t, Text>>>(found.attr("samples")))
        problem.samples.push_back({sample, origin});
    problem.worker = py::cast<std::optional<std::int64_t>>(found.attr("worker"));
    problem.stack = stack_of(py::cast<Frames>(found.attr("stack")));
    add_record(session, &LoopRecords::problems, std::move(problem));
}

// The problems, and then the verdict.
std::vector<Text> sentences_on(const Text& name) {
    const std::filesystem::path file = name.c_str();
    const Summary summary = summarize(SessionReader(file));
    std::vector<Text> sentences;
    for (const Problem& problem : problems_in({&file, 1}).found)
        sentences.push_back({text_of(problem, summary.info.source_path)});
    sentences.push_back({summary.verdict.text});
    return sentences;
}

void keep_unfinished(ScriptSession& session, std::int64_t step, const std::vector<KeyTuple>& keys,
                     const std::vector<Text>& origins, const std::vector<Text>& names,
                     const std::vector<StridedArray>& fields) {
    session.keep_unfinished(step, batch_from(keys, names, fields),
                            std::vector<std::string>(origins.begin(), origins.end()));
}

void bind_loop_records(py::class_<ScriptSession>& session) {
    session.def("note_first_batch", [](ScriptSession& self) { self.recorder().note_first_batch(); })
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
        .def(
            "amend",
            [](ScriptSession& self, const Text& name, const std::string& role, std::int64_t steps_per_epoch) {
                self.recorder().add_loop_records({.amendment = Amendment{name, role, steps_per_epoch}});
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
        .def(
            "of_sample",
            [](Violation violation, const KeyTuple& key, const Text& origin, const Text& field,
               const std::optional<StridedArray>& row) {
                violation.context = "batch";
                violation.key = batch_from({key}, {}, {}).keys[0];
                violation.origin = origin;
                violation.field = field;
                if (row) return with_evidence(std::move(violation), *row);
                violation.message = "NaN or Inf in " + violation.field + ". " + violation.message;
                return violation;
            },
            "key"_a, "origin"_a, "field"_a, "row"_a.none())
        .def_prop_ro("message", [](const Violation& violation) { return Text{violation.message}; })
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
        .def("add_problem", add_problem)
        .def("note_new_model",
             [](ScriptSession& self, std::int64_t step) {
                 self.add_findings(
                     {.decisions = {{"model", "new", "the script trains another model from here on", step}}});
             })
        .def("add_records",
             [](ScriptSession& self, LoopRecords& records, std::int64_t step, std::int64_t epoch) {
                 self.recorder().add_loop_records(of_step(std::move(records), step, epoch));
             })
        .def("keep_unfinished", keep_unfinished, "step"_a, "keys"_a, "origins"_a, "names"_a, "fields"_a);
}

}  // namespace

void bind_session(py::module_& module) {
    bind_watching(module);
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
               std::optional<double> loss, Nanoseconds forward, Nanoseconds backward, Nanoseconds optimizer) {
                const bool paused = was_suspended(std::min(asked, delivery.trace.requested), asked + wall);
                self.add_step({step,
                               epoch,
                               asked,
                               wait,
                               compute,
                               wall,
                               loss,
                               paused,
                               sync,
                               {to_ms(forward), to_ms(backward), to_ms(optimizer)}},
                              std::move(delivery));
                release_dropped();
            },
            "delivery"_a, "step"_a, "epoch"_a, "asked"_a, "wait"_a, "compute"_a, "wall"_a, "sync"_a,
            "loss"_a.none(), "forward"_a, "backward"_a, "optimizer"_a)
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
    module.def("sentences_on", sentences_on);
    module.def("set_ending", [](const Text& file, RunStatus status, const Text& message) {
        set_session_ending(file.c_str(), status, message);
    });
}

}  // namespace feedscope::python
