#include <bit>

#include "bindings.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/script/script_loader.h"
#include "feedscope/session/replacement.h"
#include "parts.h"
#include "python_data.h"
#include "text.h"

namespace feedscope::python {
namespace {

// A batch's keys, which become Python objects only if they are asked for.
struct Keys {
    std::vector<PickKey> keys;
};

std::shared_ptr<ScriptLoader> build(const Parts& opened, const py::object& torch,
                                    const py::object& transform) {
    LoaderParts parts = opened.parts;
    if (!transform.is_none()) parts.transform = transform_of(transform);
    parts.framework = framework_of(torch, opened.runs_python || parts.transform);
    const py::gil_scoped_release released;
    const HearsSignals hearing;
    return threaded(new ScriptLoader(parts, opened.begun));
}

// What making the batch took of all workers' cores.
Nanoseconds workers_cpu(const Delivery& delivery) {
    Nanoseconds cpu = 0;
    for (const Task task :
         {Task::Measure, Task::Source, Task::RamFill, Task::Row, Task::Plan, Task::Finish, Task::Handover})
        cpu += delivery.trace.costs[task].cpu;
    return cpu;
}

py::object next_batch(ScriptLoader& loader, const py::callable& while_waiting) {
    std::optional<ScriptLoader::Taken> taken;
    {
        const py::gil_scoped_release released;
        taken = loader.next([&] {
            const py::gil_scoped_acquire acquired;
            if (PyErr_CheckSignals() != 0) throw py::python_error();
            while_waiting();
        });
    }
    release_dropped();
    if (!taken) return py::none();
    return py::make_tuple(std::move(taken->batch.fields), Keys{std::move(taken->batch.keys)},
                          std::move(taken->delivery));
}

std::vector<Text> field_names(const ScriptLoader& loader) {
    std::vector<Text> names;
    for (const Recipe::Output& output : loader.loader()->recipe().outputs()) names.push_back({output.name});
    return names;
}

std::vector<std::pair<std::string, std::string>> setting_names() {
    Pipeline pipeline;
    std::vector<std::pair<std::string, std::string>> names;
    for (const Setting& setting : settings_of(pipeline)) names.emplace_back(setting.table, setting.key);
    return names;
}

void bind_replacement(py::module_& module) {
    py::class_<Replacement>(module, "Replacement")
        .def(py::init<>())
        .def("set_obstacle", [](Replacement& self, const Text& text) { self = {.obstacle = text}; })
        .def("set_data", [](Replacement& self, const Text& text) { self.data = text; })
        .def("set_settings", [](Replacement& self, const Text& text) { self.settings = text; })
        .def_rw("why_no_pipeline", &Replacement::why_no_pipeline)
        .def_rw("uncached_ms", &Replacement::uncached_ms)
        .def_rw("cached_ms", &Replacement::cached_ms)
        .def_rw("cached_share", &Replacement::cached_share);
    module.def("set_replacement", [](const Text& session, const Replacement& replacement) {
        set_replacement(session.c_str(), replacement);
    });
}

}  // namespace

void bind_loader(py::module_& module) {
    bind_parts(module);
    py::class_<Keys>(module, "Keys")
        .def("__len__", [](const Keys& self) { return self.keys.size(); })
        .def("tuples", [](const Keys& self) { return to_python(self.keys); });
    py::class_<ScriptLoader>(module, "Loader")
        .def_static("of", build, "parts"_a, "torch"_a, "transform"_a.none())
        .def("info", [](const ScriptLoader& self) { return self.info(); })
        .def("names", field_names)
        .def("warnings",
             [](const ScriptLoader& self) {
                 std::vector<Text> warnings;
                 for (const std::string& warning : self.loader()->warnings()) warnings.push_back({warning});
                 return warnings;
             })
        .def("origin",
             [](const ScriptLoader& self, std::int64_t sample) {
                 const SampleReader& reader = self.loader()->recipe().reader();
                 // A sample that has been delivered never waits, and needs no change of the GIL.
                 if (sample < 0 || sample >= self.loader()->schedule().samples_so_far()) {
                     const py::gil_scoped_release released;
                     const HearsSignals hearing;
                     if (!reader.has(sample)) throw std::out_of_range("no such sample");
                 }
                 return Text{reader.origin(sample)};
             })
        .def(
            "shards_checksum",
            [](const ScriptLoader& self, std::int64_t step) {
                return self.loader()->schedule().shards_checksum(step);
            },
            WithoutGil())
        .def("is_open_ended",
             [](const ScriptLoader& self) { return self.loader()->schedule().is_open_ended(); })
        .def("knows_steps",
             [](const ScriptLoader& self) {
                 return self.loader()->schedule().count_so_far().steps_per_epoch > 0;
             })
        .def(
            "count_steps", [](const ScriptLoader& self) { return self.loader()->schedule().steps(); },
            WithoutGil())
        .def(
            "count_samples", [](const ScriptLoader& self) { return self.loader()->schedule().samples(); },
            WithoutGil())
        .def("probe_purity", &ScriptLoader::probe_purity, WithoutGil())
        .def("start", &ScriptLoader::start, "epoch"_a, "first_step"_a, "recorded_epoch"_a, WithoutGil())
        .def("leave", &ScriptLoader::leave, WithoutGil())
        .def("next", next_batch)
        .def("stop_reason", [](const ScriptLoader& self) { return Text{self.stop_reason()}; })
        .def("hand_over",
             [](ScriptLoader& self, std::uintptr_t memory, std::uintptr_t stream) {
                 self.loader()->device().hand_over(std::bit_cast<std::byte*>(memory),
                                                   std::bit_cast<void*>(stream));
             })
        .def("add_decision",
             [](ScriptLoader& self, const std::string& topic, const std::string& choice, const Text& reason) {
                 self.add_decision({topic, choice, reason});
             })
        .def(
            "reads_longer_than",
            [](const ScriptLoader& self, Nanoseconds time) {
                return self.loader()->reads_begun_before(now() - time);
            },
            WithoutGil())
        .def(
            "settles_within",
            [](ScriptLoader& self, int ms) {
                return self.loader()->settles_within(std::chrono::milliseconds(ms));
            },
            WithoutGil())
        .def(
            "forget_samples", [](ScriptLoader& self) { self.loader()->forget_samples(); }, WithoutGil())
        .def("ram_available", [](const ScriptLoader& self) { return self.info().available_bytes[Tier::Ram]; })
        .def("keeps_samples", [](const ScriptLoader& self) { return self.info().budget_bytes.sum() > 0; })
        .def("look_at_card", [](ScriptLoader& self) { self.loader()->look_at_card(); })
        .def("drop_findings", [](ScriptLoader& self) { self.take_findings(); })
        .def(
            "release_vram", [](ScriptLoader& self) { self.loader()->release_vram(); }, WithoutGil())
        .def(
            "make_room", [](ScriptLoader& self) { return self.loader()->make_room(); }, WithoutGil());
    bind_replacement(module);
    module.def("workers_cpu", workers_cpu);
    module.def("setting_names", setting_names);
}

}  // namespace feedscope::python
