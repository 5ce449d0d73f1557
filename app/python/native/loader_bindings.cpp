#include <bit>

#include "bindings.h"
#include "feedscope/job/open_pipeline.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/script/picture_reader.h"
#include "feedscope/script/script_loader.h"
#include "python_data.h"
#include "text.h"

namespace feedscope::python {
namespace {

using namespace pybind11::literals;

// A batch's keys, which become Python objects only if they are asked for.
struct Keys {
    std::vector<PickKey> keys;
};

// The loader asks this while it waits, so that Ctrl-C is heard.
bool hears_signal() {
    const py::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    return false;
}

Threaded<ScriptLoader> build(const std::function<DataLoader::Builder()>& open, const py::object& transform) {
    const Nanoseconds begun = now();
    const Transform own = transform.is_none() ? Transform() : transform_of(transform);
    const py::gil_scoped_release released;
    return Threaded<ScriptLoader>(new ScriptLoader(open().transform(own).give_up_when(hears_signal), begun));
}

Threaded<ScriptLoader> open_path(const Text& path, const std::vector<Text>& overrides,
                                 const py::object& transform) {
    return build(
        [&] {
            return DataLoader::from_pipeline(
                open_pipeline(path.c_str(), {overrides.begin(), overrides.end()}));
        },
        transform);
}

Threaded<ScriptLoader> open_dataset(const py::object& samples, const std::vector<std::string>& names,
                                    bool has_pictures, const std::vector<Text>& overrides,
                                    const py::object& transform) {
    // A pipeline does not parse without a path.
    Pipeline pipeline = with_overrides({.name = "feedscope.Loader", .source = {.path = "/"}},
                                       {overrides.begin(), overrides.end()});
    pipeline.source.path.clear();
    const std::shared_ptr<const DataSet> data =
        dataset_of(samples, pipeline.source.on_error == OnError::Skip);
    return build(
        [&] {
            const bool sizes_may_vary = has_pictures && !pipeline.transform.empty();
            return (sizes_may_vary ? DataLoader::from_reader(picture_reader_of(data, names))
                                   : DataLoader::from_dataset(data).names(names))
                .settings(pipeline);
        },
        transform);
}

py::object next_batch(ScriptLoader& loader) {
    std::optional<ScriptLoader::Taken> taken;
    {
        const py::gil_scoped_release released;
        taken = loader.next();
    }
    if (!taken) return py::none();
    return py::make_tuple(to_python(taken->batch.tensors), Keys{std::move(taken->batch.keys)},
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
    py::class_<ScriptLoader, Threaded<ScriptLoader>>(module, "Loader")
        .def_static("of_path", open_path, "path"_a, "overrides"_a, "transform"_a)
        .def_static("of_dataset", open_dataset, "samples"_a, "names"_a, "has_pictures"_a, "overrides"_a,
                    "transform"_a)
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
        .def("drop_findings", [](ScriptLoader& self) { self.take_findings(); })
        .def(
            "release_vram", [](ScriptLoader& self) { self.loader()->release_vram(); }, WithoutGil())
        .def(
            "make_room", [](ScriptLoader& self) { return self.loader()->make_room(); }, WithoutGil());
    module.def("setting_names", setting_names);
}

}  // namespace feedscope::python
