#include <algorithm>
#include <bit>

#include "bindings.h"
#include "feedscope/base/machine.h"
#include "feedscope/dataset/array_reader.h"
#include "feedscope/dataset/picture_reader.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/script/script_loader.h"
#include "feedscope/setup/open_pipeline.h"
#include "python_data.h"
#include "text.h"

namespace feedscope::python {
namespace {

// A Python dataset's threads share the GIL with the training loop, so more of them mostly slow that down.
constexpr int kMostPythonWorkers = 4;

// A batch's keys, which become Python objects only if they are asked for.
struct Keys {
    std::vector<PickKey> keys;
};

std::shared_ptr<ScriptLoader> build(const std::function<LoaderParts()>& open, const py::object& torch,
                                    const py::object& transform, bool has_dataset) {
    const Nanoseconds begun = now();
    const ArrayTransform own = transform.is_none() ? ArrayTransform() : transform_of(transform);
    const Framework framework = framework_of(torch, has_dataset || own);
    const py::gil_scoped_release released;
    LoaderParts parts = open();
    parts.transform = own;
    parts.framework = framework;
    return threaded(new ScriptLoader(parts, begun));
}

std::shared_ptr<ScriptLoader> open_path(const Text& path, const std::vector<Text>& overrides,
                                        const py::object& torch, const py::object& transform) {
    return build(
        [&] {
            return LoaderParts::of(open_pipeline(path.c_str(), {overrides.begin(), overrides.end()}));
        },
        torch, transform, false);
}

Trust trust_in_dataset(const std::vector<Text>& overrides, bool is_known) {
    const auto allows_threads = [](const Text& each) {
        return each.starts_with("loader.workers=") || each.starts_with("loader.prefetch=");
    };
    return is_known                                         ? Trust::Checked
           : std::ranges::any_of(overrides, allows_threads) ? Trust::Changing
                                                            : Trust::Unshared;
}

Pipeline settings_for_dataset(const std::vector<Text>& overrides, Trust trust) {
    const bool is_known = trust == Trust::Checked;
    // A pipeline does not parse without a path.
    Pipeline start{.name = "feedscope.Loader", .source = {.path = "/"}};
    const auto asked = [&] { return with_overrides(start, {overrides.begin(), overrides.end()}); };
    start.loader.workers = is_known ? std::min(usable_cpus(), kMostPythonWorkers) : 1;
    if (trust == Trust::Unshared) start.loader.prefetch = 1;
    if (!is_known && asked().loader.mode != LoaderMode::Resident) {
        start.tiers.vram = start.tiers.ram = Budget();
        if (asked().tiers.disk_dir.empty()) start.tiers.disk = Budget();
        // Where nothing is kept, the dataset is free to augment.
        const TierSettings tiers = asked().tiers;
        start.guards.purity = !(tiers.vram.is_off() && tiers.ram.is_off() && tiers.disk.is_off());
    }
    Pipeline pipeline = asked();
    pipeline.source.path.clear();
    return pipeline;
}

std::shared_ptr<ScriptLoader> open_dataset(const py::object& samples, const std::vector<std::string>& names,
                                           bool has_pictures, bool is_known,
                                           const std::vector<Text>& overrides, const py::object& torch,
                                           const py::object& transform) {
    const Trust trust = trust_in_dataset(overrides, is_known);
    const Pipeline pipeline = settings_for_dataset(overrides, trust);
    const std::shared_ptr<const ArrayData> data =
        dataset_of(samples, pipeline.source.on_error == OnError::Skip);
    return build(
        [&] {
            const bool sizes_may_vary = has_pictures && !pipeline.transform.empty();
            return LoaderParts{.reader = (sizes_may_vary ? picture_reader_of : reader_of)(data, names),
                               .settings = pipeline,
                               .trust = trust};
        },
        torch, transform, true);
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

}  // namespace

void bind_loader(py::module_& module) {
    py::class_<Keys>(module, "Keys")
        .def("__len__", [](const Keys& self) { return self.keys.size(); })
        .def("tuples", [](const Keys& self) { return to_python(self.keys); });
    py::class_<ScriptLoader>(module, "Loader")
        .def_static("of_path", open_path, "path"_a, "overrides"_a, "torch"_a, "transform"_a.none())
        .def_static("of_dataset", open_dataset, "samples"_a, "names"_a, "has_pictures"_a, "is_known"_a,
                    "overrides"_a, "torch"_a, "transform"_a.none())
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
                 if (sample < 0 || sample >= self.info().samples) throw py::index_error("no such sample");
                 return Text{self.loader()->recipe().reader().origin(sample)};
             })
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
        .def("keeps_samples", [](const ScriptLoader& self) { return self.info().budget_bytes.sum() > 0; })
        .def("look_at_card", [](ScriptLoader& self) { self.loader()->look_at_card(); })
        .def("drop_findings", [](ScriptLoader& self) { self.take_findings(); })
        .def(
            "release_vram", [](ScriptLoader& self) { self.loader()->release_vram(); }, WithoutGil())
        .def(
            "make_room", [](ScriptLoader& self) { return self.loader()->make_room(); }, WithoutGil());
    module.def("setting_names", setting_names);
}

}  // namespace feedscope::python
