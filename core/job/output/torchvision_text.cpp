#include "feedscope/output/torchvision_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

using Calls = std::vector<std::string>;

[[noreturn]] void refuse_in_python(const StepSettings& transform, std::string_view why) {
    throw ConfigError(fmt::format("{} has no equal in torchvision or timm{}", transform.op, why));
}

double number_in(const StepSettings& transform, const char* name) {
    return transform.parameters.at(name).at(0);
}

std::string python_mode(double interpolation) {
    return std::string("v2.InterpolationMode.") + (interpolation == kBilinear  ? "BILINEAR"
                                                   : interpolation == kBicubic ? "BICUBIC"
                                                   : interpolation == kNearest ? "NEAREST"
                                                                               : "NEAREST_EXACT");
}

std::string python_value(const ParameterSpec& spec, const std::vector<double>& values) {
    if (spec.name == "interpolation") return python_mode(values[0]);
    std::string toml = spec.to_toml(values);
    if (spec.name == "policy") return fmt::format("v2.AutoAugmentPolicy({})", toml);
    if (toml == "true" || toml == "false") return toml == "true" ? "True" : "False";
    if (toml.starts_with('"')) return toml;
    return values.size() == 1 ? fmt::to_string(values[0]) : fmt::format("({})", fmt::join(values, ", "));
}

// The parameters have torchvision's names and defaults, so those at their default are left out.
std::string python_call(const StepSettings& transform, std::string_view name, bool takes_p) {
    Calls arguments;
    for (const ParameterSpec& spec : transform_spec(transform.op).parameters) {
        const std::vector<double>& values = transform.parameters.at(std::string(spec.name));
        if (spec.name == "p" ? takes_p : values != spec.fallback)
            arguments.push_back(fmt::format("{}={}", spec.name, python_value(spec, values)));
    }
    return fmt::format("v2.{}({})", name, fmt::join(arguments, ", "));
}

// Pillow takes three numbers only for RGB, and a name for grey pictures too.
std::string pillow_colour(const std::vector<double>& fill) {
    return fill.size() == 1 ? fmt::format(R"x("rgb({0}, {0}, {0})")x", std::lround(fill[0]))
                            : fmt::format("({})", fmt::join(fill, ", "));
}

std::string timm_call(const StepSettings& transform) {
    const double mode = number_in(transform, "interpolation");
    const double deviation = number_in(transform, "magnitude_std");
    const double magnitude = number_in(transform, "magnitude");
    if (magnitude != std::floor(magnitude)) refuse_in_python(transform, " unless its magnitude is whole");
    return fmt::format(
        R"(rand_augment_transform("rand-m{}-n{}-p{:f}{}", {{"magnitude_std": {}, "magnitude_max": {}, )"
        R"("img_mean": {}, "interpolation": {}}}))",
        magnitude, number_in(transform, "num_ops"), number_in(transform, "op_p"),
        number_in(transform, "increasing") > 0 ? "-inc1" : "",
        deviation == kOnlyAWord ? R"(float("inf"))" : fmt::to_string(deviation),
        number_in(transform, "magnitude_max"), pillow_colour(transform.parameters.at("fill")),
        mode == kEitherSmooth ? "(2, 3)" : fmt::to_string(mode));
}

class PythonList {
public:
    void add(const StepSettings& transform) {
        if (transform.op != "normalize") return calls_.push_back(with_chance(transform));
        calls_.emplace_back("v2.ToDtype(torch.float32, scale=True)");
        calls_.push_back(fmt::format("v2.Normalize(mean=[{}], std=[{}])",
                                     fmt::join(transform.parameters.at("mean"), ", "),
                                     fmt::join(transform.parameters.at("std"), ", ")));
        is_float_ = true;
    }

    void make_float() {
        if (!is_float_)
            calls_.emplace_back(
                "# Unscaled, and only because mixup takes no uint8:\n    v2.ToDtype(torch.float32)");
    }

    const Calls& calls() const noexcept { return calls_; }

private:
    std::string with_chance(const StepSettings& transform) const {
        static const std::map<std::string, std::string_view> with_own_p{
            {"horizontal_flip", "RandomHorizontalFlip"},
            {"vertical_flip", "RandomVerticalFlip"},
            {"random_erasing", "RandomErasing"},
            {"solarize", "RandomSolarize"},
            {"posterize", "RandomPosterize"},
            {"equalize", "RandomEqualize"},
            {"autocontrast", "RandomAutocontrast"},
            {"invert", "RandomInvert"},
            {"adjust_sharpness", "RandomAdjustSharpness"}};
        if (const auto found = with_own_p.find(transform.op); found != with_own_p.end())
            return python_call(transform, found->second, true);
        const double chance = transform.parameters.contains("p") ? number_in(transform, "p") : 1;
        return chance == 1 ? always(transform)
                           : fmt::format("v2.RandomApply([{}], p={})", always(transform), chance);
    }

    std::string always(const StepSettings& transform) const {
        static const std::map<std::string, std::string_view> classes{
            {"resize", "Resize"},
            {"center_crop", "CenterCrop"},
            {"random_crop", "RandomCrop"},
            {"random_resized_crop", "RandomResizedCrop"},
            {"pad", "Pad"},
            {"random_rotation", "RandomRotation"},
            {"random_affine", "RandomAffine"},
            {"color_jitter", "ColorJitter"},
            {"grayscale", "Grayscale"},
            {"gaussian_blur", "GaussianBlur"},
            {"gaussian_noise", "GaussianNoise"},
            {"rand_augment", "RandAugment"},
            {"trivial_augment_wide", "TrivialAugmentWide"},
            {"auto_augment", "AutoAugment"}};
        if (transform.op == "timm_rand_augment") return through_pillow(transform, timm_call(transform));
        const auto found = classes.find(transform.op);
        if (found == classes.end()) refuse_in_python(transform, "");
        const TransformSpec& spec = transform_spec(transform.op);
        const double mode =
            transform.parameters.contains("interpolation") ? number_in(transform, "interpolation") : kNearest;
        if (mode == kEitherSmooth) {
            if (spec.moves_by_chance) refuse_in_python(transform, R"( with interpolation = "random")");
            Calls choices;
            for (StepSettings fixed = transform; const double each : {kBilinear, kBicubic}) {
                fixed.parameters["interpolation"] = {each};
                choices.push_back(always(fixed));
            }
            return fmt::format("v2.RandomChoice([{}])", fmt::join(choices, ", "));
        }
        const std::string call = python_call(transform, found->second, false);
        // torchvision warps a tensor in no other way than nearest and bilinear.
        return mode == kBicubic && !spec.has_size() ? through_pillow(transform, call) : call;
    }

    std::string through_pillow(const StepSettings& transform, const std::string& call) const {
        if (is_float_) refuse_in_python(transform, " after normalize, since it needs one of PIL's pictures");
        return fmt::format("v2.Compose([v2.ToPILImage(), {}, v2.ToImage()])", call);
    }

    Calls calls_{"v2.ToImage()"};
    bool is_float_ = false;
};

std::string python_mix(const std::vector<StepSettings>& mixes) {
    const StepSettings& first = mixes.front();
    const double count = number_in(first, "num_classes");
    const std::string classes = count == kOnlyAWord ? "len(dataset.classes)" : fmt::to_string(count);
    const bool is_timms = number_in(first, "partner") > 0;
    std::map<std::string, double> alphas;
    std::map<std::string, double> shares;
    Calls calls;
    std::vector<double> weights;
    double total = 0;
    for (const StepSettings& mix : mixes) {
        if ((number_in(mix, "partner") > 0) != is_timms ||
            (mix.op == "cutmix" && (number_in(mix, "even_box") > 0) == is_timms) ||
            (is_timms ? alphas.contains(mix.op) : number_in(mix, "label_smoothing") > 0))
            refuse_in_python(mix, " with this partner, even_box and label_smoothing");
        total += shares[mix.op] = weights.emplace_back(number_in(mix, "p"));
        calls.push_back(fmt::format("v2.{}(alpha={:#}, num_classes={})",
                                    mix.op == "mixup" ? "MixUp" : "CutMix",
                                    alphas[mix.op] = number_in(mix, "alpha"), classes));
    }
    if (is_timms) {
        return fmt::format(
            "Mixup(mixup_alpha={}, cutmix_alpha={}, prob={:g}, switch_prob={:g}, label_smoothing={}, "
            "num_classes={})",
            alphas["mixup"], alphas["cutmix"], total, total > 0 ? shares["cutmix"] / total : 0,
            number_in(first, "label_smoothing"), classes);
    }
    if (std::abs(total - 1) > 1e-6) refuse_in_python(first, " where some batches are not mixed");
    return calls.size() == 1 ? calls[0]
                             : fmt::format("v2.RandomChoice([{}], p=[{}])", fmt::join(calls, ", "),
                                           fmt::join(weights, ", "));
}

}  // namespace

std::string torchvision_text(std::span<const StepSettings> transforms) {
    PythonList list;
    std::vector<StepSettings> mixes;
    for (const StepSettings& given : transforms) {
        if (!given.enabled) continue;
        const StepSettings transform = complete_transform(given);
        if (!transform.field.empty() && transform.field != "image")
            refuse_in_python(transform, " on a field other than the picture");
        if (transform_spec(transform.op).mixes()) {
            mixes.push_back(transform);
        } else {
            list.add(transform);
        }
    }
    if (std::ranges::count(mixes, "mixup", &StepSettings::op) > 0) list.make_float();
    std::string body = fmt::format("transform = v2.Compose([\n    {},\n    v2.ToPureTensor(),\n])\n",
                                   fmt::join(list.calls(), ",\n    "));
    if (!mixes.empty())
        body += fmt::format("# For each batch: pictures, labels = mix(pictures, labels)\nmix = {}\n",
                            python_mix(mixes));
    const auto line_if = [&](std::string_view used, const char* line) {
        return body.find(used) == std::string::npos ? "" : line;
    };
    return fmt::format(
        "{}{}{}from torchvision.transforms import v2\n\n{}", line_if("torch.", "import torch\n"),
        line_if("Mixup(", "from timm.data import Mixup\n"),
        line_if("rand_augment_transform", "from timm.data import rand_augment_transform\n"), body);
}

}  // namespace feedscope
