#include "feedscope/run/loop_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/run/built_in_models.h"

namespace feedscope {
namespace {

// Stands in for a step of known length; `none` is one of no length.
class SimulatedStep final : public LoopModel {
public:
    SimulatedStep(const WorkloadSettings& settings, const RunControl& control)
        : length_(settings.kind == "fixed" ? static_cast<Nanoseconds>(settings.step_ms * 1e6) : 0),
          classes_(settings.classes.value_or(0)),
          control_(control) {}

    std::int64_t classes(std::string_view /*field*/) const override { return classes_; }

    std::unique_ptr<ModelStep> step(ArrayBatch& /*batch*/, Guarding /*guarding*/) override {
        constexpr Nanoseconds kLongestSleep = 50'000'000;
        const Nanoseconds end = now() + length_;
        for (Nanoseconds left = length_; left > 0 && !control_.stopped(); left = end - now()) {
            std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestSleep)));
        }
        return {};
    }

private:
    Nanoseconds length_;
    std::int64_t classes_;
    const RunControl& control_;
};

std::int64_t classes_to_learn(const Pipeline& pipeline, const Recipe& recipe, const ArrayBatch& example) {
    constexpr std::int64_t kMostClasses = 1'000'000;
    const std::string& kind = pipeline.workload.kind;
    const auto field = [&](std::string_view name) -> const StridedArray* {
        const auto found = std::ranges::find(example.names, name);
        return found == example.names.end() ? nullptr : &example.fields[found - example.names.begin()];
    };
    const StridedArray* const label = field("label");
    if (!label && field("input") && field("target")) {
        throw ConfigError(
            fmt::format("the {} workload learns one class for each sample, and this data has a target for "
                        "each token; use the workload \"fixed\", with your model's step_ms, or \"none\"",
                        kind));
    }
    if (!label) {
        throw ConfigError(fmt::format(
            "the {} workload needs labels, and {} has none; pictures get theirs from one subfolder per "
            "class, a table from source.label, and the workloads \"none\" and \"fixed\" need no labels",
            kind, pipeline.source.path.empty() ? "the data" : pipeline.source.path.string()));
    }
    if (const std::optional<Mix>& mix = recipe.mix(); mix && label->row(0).type == mix->soft_label())
        return mix->classes();
    if (is_floating(label->type.dtype) || label->type.shape.element_count() != 1) {
        throw ConfigError(fmt::format("the {} workload needs one whole number as a sample's label, found {}",
                                      kind, label->row(0).type.to_string()));
    }
    const std::int64_t classes =
        pipeline.workload.classes ? *pipeline.workload.classes : recipe.reader().class_count();
    if (classes < 1 || classes > kMostClasses) {
        throw ConfigError(fmt::format(
            "the {} workload takes 1 to {} classes, and the data {}; set workload.classes", kind,
            format_count(kMostClasses),
            classes < 1 ? "does not say how many it has" : fmt::format("has a label of {}", classes - 1)));
    }
    return classes;
}

}  // namespace

std::unique_ptr<LoopModel> make_loop_model(LoaderParts& parts, const Recipe& recipe,
                                           const RunControl& control) {
    const Pipeline& pipeline = parts.settings;
    const std::string& kind = pipeline.workload.kind;
    if (const std::optional<Mix>& mix = recipe.mix();
        mix && pipeline.workload.classes.value_or(mix->classes()) != mix->classes()) {
        throw ConfigError(fmt::format(
            "workload.classes is {}, but {} makes soft labels of {}; set its num_classes to the same",
            *pipeline.workload.classes, mix->name(), mix->classes()));
    }
    if (kind == "none" || kind == "fixed") return std::make_unique<SimulatedStep>(pipeline.workload, control);

    const BuiltInModels& models = built_in_models();
    parts.framework = models.framework();
    const ArrayBatch example = parts.example(recipe);
    const std::int64_t rows =
        std::min(pipeline.loader.batch_size, recipe.reader().likely_size() * pipeline.loader.views());
    return models.make({pipeline.workload, parts.all_seeds(), parts.device_info(), recipe.main_field(),
                        example.fields[recipe.main_field()].row(0).type.shape, rows,
                        classes_to_learn(pipeline, recipe, example)});
}

}  // namespace feedscope
