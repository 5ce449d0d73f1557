#include <algorithm>
#include <cstring>

#include "feedscope/augment/chain.h"
#include "feedscope/base/machine.h"
#include "feedscope/dataset/array_reader.h"
#include "feedscope/dataset/files_reader.h"
#include "feedscope/dataset/picture_reader.h"
#include "feedscope/elementwise/formula_program.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/setup/open_pipeline.h"
#include "keys.h"
#include "parts.h"
#include "python_data.h"

namespace feedscope::python {
namespace {

// A Python dataset's threads share the GIL with the training loop, so more of them mostly slow that down.
constexpr int kMostPythonWorkers = 4;

// Also for a pipeline without a path, which would not parse.
Pipeline overridden(Pipeline pipeline, const std::vector<Text>& overrides) {
    const bool has_path = !pipeline.source.path.empty() || pipeline.source.kind == "synthetic";
    if (!has_path) pipeline.source.path = "/";
    pipeline = with_overrides(pipeline, {overrides.begin(), overrides.end()});
    if (!has_path) pipeline.source.path.clear();
    return pipeline;
}

Parts open_path(const Text& path, const std::vector<Text>& overrides) {
    const Nanoseconds begun = now();
    return {LoaderParts::of(open_pipeline(path.c_str(), {overrides.begin(), overrides.end()})), begun};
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
    Pipeline start{.name = "feedscope.Loader"};
    const auto asked = [&] { return overridden(start, overrides); };
    start.loader.workers = is_known ? std::min(usable_cpus(), kMostPythonWorkers) : 1;
    if (trust == Trust::Unshared) start.loader.prefetch = 1;
    if (!is_known && asked().loader.mode != LoaderMode::Resident) {
        start.tiers.vram = start.tiers.ram = Budget();
        if (asked().tiers.disk_dir.empty()) start.tiers.disk = Budget();
        // Where nothing is kept, the dataset is free to augment.
        const TierSettings tiers = asked().tiers;
        start.guards.purity = !(tiers.vram.is_off() && tiers.ram.is_off() && tiers.disk.is_off());
    }
    return asked();
}

Parts open_dataset(const py::object& samples, const std::vector<std::string>& names, bool sizes_may_vary,
                   bool is_known, const std::vector<Text>& overrides) {
    const Nanoseconds begun = now();
    const Trust trust = trust_in_dataset(overrides, is_known);
    const Pipeline pipeline = settings_for_dataset(overrides, trust);
    const std::shared_ptr<const ArrayData> data =
        dataset_of(samples, pipeline.source.on_error == OnError::Skip);
    const py::gil_scoped_release released;
    return {{.reader = (sizes_may_vary ? picture_reader_of : reader_of)(data, names),
             .settings = pipeline,
             .trust = trust},
            begun,
            true};
}

// Each sample is its own number, for a loader whose transform reads the samples.
class SampleNumbers final : public ArrayData {
public:
    explicit SampleNumbers(std::shared_ptr<const ArrayData> named) : named_(std::move(named)) {}

    std::int64_t size() const override { return named_->size(); }
    std::string origin(std::int64_t index) const override { return named_->origin(index); }
    std::vector<StridedArray> get(std::span<const std::int64_t> indices) const override {
        const StridedArray number = StridedArray::on_host({Dtype::Int64, {}});
        std::memcpy(number.memory.get(), indices.data(), sizeof(std::int64_t));
        return {number};
    }

private:
    std::shared_ptr<const ArrayData> named_;
};

// With the settings of `like`, if there is one.
Parts open_numbers(const py::object& samples, const std::string& name, const Parts* like,
                   const std::vector<Text>& overrides) {
    Pipeline pipeline =
        overridden(like != nullptr ? like->parts.settings : Pipeline{.name = "feedscope.Loader"}, overrides);
    pipeline.source = {};
    pipeline.transform.clear();
    pipeline.tiers.vram = pipeline.tiers.ram = pipeline.tiers.disk = Budget();
    pipeline.loader.mode = LoaderMode::Auto;
    pipeline.guards.purity = pipeline.guards.divergence = false;
    return {{.reader = reader_of(std::make_shared<SampleNumbers>(dataset_of(samples, false)), {name}),
             .settings = pipeline},
            now(),
            true};
}

std::vector<StridedArray> read_sample(const Parts& self, std::int64_t index) {
    const SampleReader& reader = *self.parts.reader;
    if (!reader.has(index)) throw std::out_of_range("no such sample");
    SampleBuffer buffer;
    reader.read(index, buffer);
    std::vector<StridedArray> fields;
    for (const Field& field : reader.layout().fields) {
        const StridedArray array = StridedArray::on_host(field.type_at(buffer.extent));
        std::copy_n(buffer.bytes.data() + reader.layout().offset_of(fields.size(), buffer.extent),
                    array.type.bytes(), array.memory.get());
        fields.push_back(array);
    }
    return fields;
}

// Built-in transforms for one array at a time, of the example's dtype and, but for a picture's size, shape.
class ArrayChain {
public:
    ArrayChain(const Text& transforms, const StridedArray& example)
        : transforms_(overridden({}, {transforms}).transform),
          field_(field_for(example.type)),
          chain_(transforms_, SampleLayout{{field_}}, 0, compile_formulas) {}

    bool draws() const {
        return std::ranges::any_of(transforms_, [](const StepSettings& each) {
            return each.enabled && chance_of_same_draw(each) < 1;
        });
    }

    StridedArray apply(const StridedArray& array, const KeyTuple& key) const {
        const Shape& shape = array.type.shape;
        const Extent extent = shape.rank() == 3 ? Extent{static_cast<std::int32_t>(shape[1]),
                                                         static_cast<std::int32_t>(shape[2])}
                                                : Extent();
        if (array.type != field_.type_at(extent)) throw std::invalid_argument("it is unlike the example");
        const StridedArray result = StridedArray::on_host(chain_.output_type(extent));
        std::ranges::copy(
            chain_.reference(batch_from({key}, {}, {}).keys[0], extent, row_major(array).memory.get()),
            result.memory.get());
        return result;
    }

private:
    static Field field_for(const ArrayType& type) {
        return type.shape.rank() == 3 ? Field{"image", {type.dtype, {type.shape[0]}}, true}
                                      : Field{"image", type};
    }

    std::vector<StepSettings> transforms_;
    Field field_;
    Chain chain_;
};

}  // namespace

void bind_parts(py::module_& module) {
    py::class_<Parts>(module, "Parts")
        .def_static("of_path", open_path, "path"_a, "overrides"_a, WithoutGil())
        .def_static("of_dataset", open_dataset, "samples"_a, "names"_a, "sizes_may_vary"_a, "is_known"_a,
                    "overrides"_a)
        .def_static("of_numbers", open_numbers, "samples"_a, "name"_a, "like"_a.none(), "overrides"_a)
        .def(
            "__len__", [](const Parts& self) { return self.parts.reader->size(); }, WithoutGil())
        .def("names",
             [](const Parts& self) {
                 std::vector<Text> names;
                 for (const Field& field : self.parts.reader->layout().fields) names.push_back({field.name});
                 return names;
             })
        .def("sizes_vary", [](const Parts& self) { return self.parts.reader->layout().varies_in_size(); })
        .def("has_transforms", [](const Parts& self) { return !self.parts.settings.transform.empty(); })
        .def("packs",
             [](const Parts& self) {
                 const LoaderSettings& loader = self.parts.settings.loader;
                 return loader.channels_last || loader.output_dtype != OutputDtype::Auto;
             })
        .def("augment", [](const Parts& self) { return self.parts.settings.loader.views(); })
        .def("skips", [](const Parts& self) { return self.parts.settings.source.on_error == OnError::Skip; })
        .def(
            "origin",
            [](const Parts& self, std::int64_t index) { return Text{self.parts.reader->origin(index)}; },
            WithoutGil())
        .def("read", read_sample, WithoutGil())
        .def("device",
             [](const Parts& self, const py::object& torch) {
                 LoaderParts parts = self.parts;
                 parts.framework = framework_of(torch, false);
                 return parts.device_info().name;
             })
        .def("set",
             [](Parts& self, const std::vector<Text>& overrides) {
                 self.parts.settings = overridden(self.parts.settings, overrides);
             })
        .def("read_files",
             [](Parts& self, const std::vector<Text>& files, std::vector<std::int64_t> labels) {
                 self.parts.reader =
                     files_reader_of({files.begin(), files.end()}, std::move(labels), self.parts.reader);
             })
        .def("read_within_epochs",
             [](Parts& self) { self.parts.trust = std::max(self.parts.trust, Trust::Changing); })
        .def("read_on_demand",
             [](Parts& self) {
                 self.parts.trust = Trust::Unshared;
                 self.parts.settings.loader.prefetch = 1;
             })
        .def("expect_orders",
             [](Parts& self, std::int64_t count) {
                 const LoaderSettings& loader = self.parts.settings.loader;
                 self.parts.sampler = self.order =
                     std::make_shared<ListedSampler>(count, loader.rank, loader.world_size);
             })
        .def(
            "set_order",
            [](Parts& self, const std::vector<std::int64_t>& samples, std::optional<std::uint64_t> seed) {
                if (!self.order) throw std::logic_error("no orders are expected");
                self.order->set(samples, seed);
            },
            "samples"_a, "seed"_a = py::none());
    py::class_<ArrayChain>(module, "Chain")
        .def(py::init<const Text&, const StridedArray&>(), "transforms"_a, "example"_a)
        .def("draws", &ArrayChain::draws)
        .def("apply", &ArrayChain::apply, WithoutGil());
}

}  // namespace feedscope::python
