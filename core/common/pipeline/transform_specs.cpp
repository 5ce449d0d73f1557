#include <algorithm>

#include "feedscope/pipeline/transform_checks.h"

namespace feedscope {
namespace {

using namespace transform_checks;

ParameterSpec probability(double usual = 1, std::string_view name = "p") {
    return {name, "a probability from 0 to 1", is_within<0, 1>, {usual}};
}

ParameterSpec flag(std::string_view name, bool usual) {
    return {name, "true or false", is_either<0, 1>, {usual ? 1.0 : 0.0}, {{"true", 1}, {"false", 0}}};
}

ParameterSpec warp_interpolation(double usual = kNearest) {
    return {"interpolation",
            R"("nearest", "bilinear", "bicubic" or "random")",
            is_warp_interpolation,
            {usual},
            {{R"("nearest")", kNearest},
             {R"("bilinear")", kBilinear},
             {R"("bicubic")", kBicubic},
             {R"("random")", kEitherSmooth}}};
}

ParameterSpec resize_interpolation() {
    ParameterSpec spec = warp_interpolation(kBilinear);
    spec.expected = R"("nearest", "nearest-exact", "bilinear", "bicubic" or "random")";
    spec.accepts = is_resize_interpolation;
    spec.words.push_back({R"("nearest-exact")", kNearestExact});
    return spec;
}

ParameterSpec fill_parameter(double usual = 0) {
    return {"fill", "a number, or one for each of up to 4 channels", is_fill, {usual}};
}

ParameterSpec padding_parameter(std::vector<double> usual) {
    return {
        .name = "padding",
        .expected = "a whole number from 0 to 16384, [sides, top and bottom] or [left, top, right, bottom]",
        .accepts = is_padding,
        .fallback = std::move(usual),
        .example = {4}};
}

ParameterSpec padding_mode() {
    return {"padding_mode",
            R"("constant", "edge", "reflect" or "symmetric")",
            is_count<0, 3>,
            {0},
            {{R"("constant")", 0}, {R"("edge")", 1}, {R"("reflect")", 2}, {R"("symmetric")", 3}}};
}

ParameterSpec degrees_parameter() {
    return {.name = "degrees",
            .expected = "the largest turn either way, up to 3600, or [least, most]",
            .accepts = is_angle,
            .example = {10}};
}

ParameterSpec centre_parameter() {
    return {
        "center", R"([x, y] in pixels, or "middle")", is_centre, {kOnlyAWord}, {{R"("middle")", kOnlyAWord}}};
}

ParameterSpec count_of_ops() {
    return {"num_ops", "a whole number from 0 to 16", is_count<0, 16>, {2}};
}

ParameterSpec count_of_bins() {
    return {"num_magnitude_bins", "a whole number from 2 to 1000", is_count<2, 1000>, {31}};
}

bool always(const StepSettings& /*transform*/) {
    return true;
}

bool is_above_zero(const StepSettings& transform, const char* name) {
    return std::ranges::max(transform.parameters.at(name)) > 0;
}

bool is_wide(const StepSettings& transform, const char* name) {
    const std::vector<double>& ends = transform.parameters.at(name);
    return ends.size() > 1 && (ends[0] != ends[1] || ends[ends.size() - 2] != ends.back());
}

bool spreads(const StepSettings& transform, const char* name) {
    return transform.parameters.at(name).size() == 1 ? is_above_zero(transform, name)
                                                     : is_wide(transform, name);
}

bool draws_interpolation(const StepSettings& transform) {
    return transform.parameters.at("interpolation")[0] == kEitherSmooth;
}

bool rotation_draws(const StepSettings& transform) {
    return spreads(transform, "degrees") || draws_interpolation(transform);
}

bool has_ops(const StepSettings& transform) {
    return is_above_zero(transform, "num_ops");
}

bool affine_draws(const StepSettings& transform) {
    return rotation_draws(transform) || is_above_zero(transform, "translate") ||
           is_wide(transform, "scale") || spreads(transform, "shear");
}

bool jitter_draws(const StepSettings& transform) {
    return spreads(transform, "brightness") || spreads(transform, "contrast") ||
           spreads(transform, "saturation") || spreads(transform, "hue");
}

bool has_one_of_each(const StepSettings& transform) {
    return std::ranges::all_of(transform.parameters,
                               [](const auto& parameter) { return parameter.second.size() == 1; });
}

void start_jitter(StepSettings& transform, std::span<const StepSettings> /*others*/) {
    transform.parameters = {{"brightness", {0.4}}, {"contrast", {0.4}}, {"saturation", {0.4}}};
}

// One channel would not do for three means.
void start_grayscale(StepSettings& transform, std::span<const StepSettings> others) {
    for (const StepSettings& other : others) {
        if (transform_spec(other.op).place == TransformSpec::Place::Normalize &&
            other.parameters.at("mean").size() == 3)
            transform.parameters["num_output_channels"] = {3};
    }
}

std::vector<ParameterSpec> affine_parameters() {
    return {
        degrees_parameter(),
        {"translate", "[across, down]: the largest shifts, as shares from 0 to 1", is_translation, {0, 0}},
        {"scale", "[smallest, largest] factor, from 0.001 to 1000", is_zoom, {1, 1}},
        {"shear",
         "degrees up to 89 either way: one number, [least, most] along x, or that and the same along y",
         is_shear,
         {0}},
        warp_interpolation(),
        fill_parameter(),
        centre_parameter(),
        probability(),
    };
}

std::vector<ParameterSpec> jitter_parameters() {
    constexpr std::string_view kFactor = "how far the factor strays from 1, or [least, most]; from 0 to 1000";
    return {{"brightness", kFactor, is_jitter, {0}},
            {"contrast", kFactor, is_jitter, {0}},
            {"saturation", kFactor, is_jitter, {0}},
            {"hue", "the largest shift, from 0 to 0.5, or [least, most] from -0.5 to 0.5", is_hue, {0}},
            probability()};
}

std::vector<ParameterSpec> blur_parameters() {
    return {{.name = "kernel_size",
             .expected = "an odd number from 1 to 16383, or [width, height]",
             .accepts = is_kernel_size,
             .example = {5}},
            {"sigma", "a number above 0, or [least, most]", is_blur_sigma, {0.1, 2.0}},
            probability()};
}

std::vector<ParameterSpec> noise_parameters() {
    return {{"mean", "a number, where white is 1", is_within<-1'000'000, 1'000'000>, {0}},
            {"sigma", "a number from 0 up, where white is 1", is_within<0, 1'000'000>, {0.1}},
            flag("clip", true),
            probability()};
}

std::vector<ParameterSpec> erasing_parameters() {
    return {probability(0.5),
            {"scale", "[smallest, largest] share of the area, from 0 to 1", is_share_range, {0.02, 0.33}},
            {"ratio", "[smallest, largest] height over width, both above 0", is_ratio, {0.3, 3.3}},
            {"value",
             R"(a number, one for each of up to 4 channels, or "random")",
             is_fill_or_random,
             {0},
             {{R"("random")", kOnlyAWord}}}};
}

std::vector<ParameterSpec> timm_parameters() {
    return {
        count_of_ops(),
        {"magnitude", "a number from 0 to 100, where 10 is each op's usual limit", is_within<0, 100>, {9}},
        {"magnitude_std",
         R"(a number from 0 to 100, or "uniform")",
         is_deviation_or_word,
         {0.5},
         {{R"("uniform")", kOnlyAWord}}},
        {"magnitude_max", "a number from 0 to 100", is_within<0, 100>, {10}},
        probability(0.5, "op_p"),
        flag("increasing", true),
        warp_interpolation(kEitherSmooth),
        fill_parameter(128),
        probability()};
}

ParameterSpec policy_parameter() {
    return {"policy",
            R"("imagenet", "cifar10" or "svhn")",
            is_count<0, 2>,
            {0},
            {{R"("imagenet")", 0}, {R"("cifar10")", 1}, {R"("svhn")", 2}}};
}

bool is_mix_alpha(Values values) {
    return values.size() == 1 && all_within(values, 1e-3, 1e3);
}

bool is_class_count(Values values) {
    return is_only_a_word(values) || is_count<1, kMostMixedClasses>(values);
}

std::vector<ParameterSpec> mix_parameters(bool has_box) {
    std::vector<ParameterSpec> parameters{
        {"alpha", "a number from 0.001 to 1000; a larger one mixes more evenly", is_mix_alpha, {1}},
        {"num_classes",
         R"(a whole number from 1 to 1000000, or "auto")",
         is_class_count,
         {kOnlyAWord},
         {{R"("auto")", kOnlyAWord}}},
        {"p", "its share of the batches, from 0 to 1", is_within<0, 1>, {1}},
        {"label_smoothing", "a share from 0 to 1", is_within<0, 1>, {0}},
        {"partner",
         R"("previous" or "opposite")",
         is_either<0, 1>,
         {0},
         {{R"("previous")", 0}, {R"("opposite")", 1}}}};
    if (has_box) parameters.push_back(flag("even_box", true));
    return parameters;
}

// Mixes must agree about the labels.
void start_mix(StepSettings& transform, std::span<const StepSettings> others) {
    for (const StepSettings& other : others) {
        if (!transform_spec(other.op).mixes()) continue;
        for (const char* name : {"num_classes", "label_smoothing", "partner"})
            transform.parameters[name] = other.parameters.at(name);
        const double left = 1 - other.parameters.at("p")[0];
        transform.parameters["p"] = {left > 0 ? left : 0.5};
        transform.field = other.field;
    }
}

ParameterSpec required(std::string_view name, std::string_view expected, bool (*accepts)(Values),
                       double example) {
    return {.name = name, .expected = expected, .accepts = accepts, .example = {example}};
}

}  // namespace

const std::vector<TransformSpec>& transform_specs() {
    static const ParameterSpec size{.name = "size",
                                    .expected = "a whole number from 1 to 16384, or [height, width]",
                                    .accepts = is_size,
                                    .example = {224}};
    using Place = TransformSpec::Place;
    static const std::vector<TransformSpec> specs{
        {.op = "resize",
         .parameters = {size,
                        resize_interpolation(),
                        {"max_size",
                         R"(a whole number from 1 to 16384, or "none")",
                         is_longest_side,
                         {kOnlyAWord},
                         {{R"("none")", kOnlyAWord}}}},
         .place = Place::Resize,
         .is_geometric = true,
         .draws = draws_interpolation},
        {.op = "center_crop", .parameters = {size}, .place = Place::Crop, .is_geometric = true},
        {.op = "random_crop",
         .parameters = {size, padding_parameter({0}), flag("pad_if_needed", false), fill_parameter(),
                        padding_mode()},
         .place = Place::Crop,
         .is_geometric = true,
         .draws = always},
        {.op = "random_resized_crop",
         .parameters =
             {size,
              {"scale", "[smallest, largest] share of the area", is_scale, {0.08, 1.0}},
              {"ratio", "[smallest, largest] width over height, both above 0", is_ratio, {3.0 / 4, 4.0 / 3}},
              resize_interpolation()},
         .place = Place::Crop,
         .is_geometric = true,
         .crops_any_area = true,
         .draws = always},
        {.op = "horizontal_flip",
         .parameters = {probability(0.5)},
         .is_geometric = true,
         .draws_its_own_p = true},
        {.op = "vertical_flip",
         .parameters = {probability(0.5)},
         .is_geometric = true,
         .draws_its_own_p = true},
        {.op = "pad",
         .parameters = {padding_parameter({}), fill_parameter(), padding_mode()},
         .is_geometric = true},
        {.op = "random_rotation",
         .parameters = {degrees_parameter(), warp_interpolation(), fill_parameter(), centre_parameter(),
                        probability()},
         .is_geometric = true,
         .draws = rotation_draws},
        {.op = "random_affine",
         .parameters = affine_parameters(),
         .is_geometric = true,
         .draws = affine_draws},
        {.op = "color_jitter",
         .parameters = jitter_parameters(),
         .draws = jitter_draws,
         .start = start_jitter},
        {.op = "grayscale",
         .parameters = {{"num_output_channels", "1 or 3", is_either<1, 3>, {1}}, probability()},
         .start = start_grayscale},
        {.op = "gaussian_blur",
         .parameters = blur_parameters(),
         .draws = [](const StepSettings& transform) { return is_wide(transform, "sigma"); }},
        {.op = "gaussian_noise",
         .parameters = noise_parameters(),
         .draws = [](const StepSettings& transform) { return is_above_zero(transform, "sigma"); },
         .treats_elements_alike = always},
        {.op = "solarize",
         .parameters = {required("threshold", "a level from 0 to 256; for float32, white is 1",
                                 is_within<0, 256>, 128),
                        probability()}},
        {.op = "posterize",
         .parameters = {required("bits", "a whole number from 0 to 8", is_count<0, 8>, 4), probability()}},
        {.op = "equalize", .parameters = {probability()}},
        {.op = "autocontrast", .parameters = {probability()}},
        {.op = "invert", .parameters = {probability()}},
        {.op = "adjust_sharpness",
         .parameters = {required("sharpness_factor", "a number from 0 to 1000, where 1 changes nothing",
                                 is_within<0, 1000>, 2),
                        probability()}},
        {.op = "rand_augment",
         .parameters = {count_of_ops(),
                        {"magnitude", "a whole number below num_magnitude_bins", is_count<0, 999>, {9}},
                        count_of_bins(),
                        warp_interpolation(),
                        fill_parameter(),
                        probability()},
         .moves_by_chance = true,
         .draws = has_ops},
        {.op = "trivial_augment_wide",
         .parameters = {count_of_bins(), warp_interpolation(), fill_parameter(), probability()},
         .moves_by_chance = true,
         .draws = always},
        {.op = "auto_augment",
         .parameters = {policy_parameter(), warp_interpolation(), fill_parameter(), probability()},
         .moves_by_chance = true,
         .draws = always},
        {.op = "timm_rand_augment",
         .parameters = timm_parameters(),
         .moves_by_chance = true,
         .draws = has_ops},
        {.op = "random_erasing",
         .parameters = erasing_parameters(),
         .draws_its_own_p = true,
         .draws = always},
        {.op = "normalize",
         .parameters = {{.name = "mean",
                         .expected = "a number, or one for each channel",
                         .accepts = is_mean,
                         .example = {0.5}},
                        {.name = "std",
                         .expected = "a number above 0, or one for each channel",
                         .accepts = is_deviation,
                         .example = {0.5}}},
         .place = Place::Normalize,
         .treats_elements_alike = has_one_of_each},
        {.op = "expression", .place = Place::Last, .takes_formula = true},
        {.op = "mixup",
         .parameters = mix_parameters(false),
         .place = Place::Mix,
         .draws = always,
         .start = start_mix},
        {.op = "cutmix",
         .parameters = mix_parameters(true),
         .place = Place::Mix,
         .draws = always,
         .start = start_mix},
    };
    return specs;
}

}  // namespace feedscope
