#pragma once
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// The value of a word that stands for no number, such as "random".
inline constexpr double kOnlyAWord = std::numeric_limits<double>::infinity();
// Of `interpolation`, numbered as Pillow and torchvision do.
inline constexpr double kNearest = 0;
inline constexpr double kBilinear = 2;
inline constexpr double kBicubic = 3;
inline constexpr double kNearestExact = 10;
inline constexpr double kEitherSmooth = 11;  // bilinear or bicubic, drawn each time

// No parameter makes a transform write or add a value beyond this, either way.
inline constexpr double kLargestTransformValue = 1e7;

// Of a soft label.
inline constexpr int kMostMixedClasses = 1'000'000;

struct ParameterSpec {
    // Another way to write one value.
    struct Word {
        std::string_view toml;  // true, or "nearest" with its quotes
        double value;
    };

    std::string_view name;
    std::string_view expected;  // completes "expected ..."
    bool (*accepts)(std::span<const double> values);
    std::vector<double> fallback;  // empty: the parameter is required
    std::vector<Word> words;
    std::vector<double> example;  // of a required one: what a form may start from

    // As a pipeline file has them: a word, a number or a list.
    std::string to_toml(std::span<const double> values) const;
    // As a field shows them: without quotes or brackets, and to six digits.
    std::string to_text(std::span<const double> values) const;
};

// All that is known of a transform but its draw and apply, which are the engine's. Nothing else tests its
// name.
struct TransformSpec {
    // Where a new one goes among a pipeline's others.
    enum class Place { Resize, Crop, Middle, Normalize, Last, Mix };

    std::string_view op;
    std::vector<ParameterSpec> parameters;
    Place place = Place::Middle;
    bool takes_formula = false;    // as `value`
    bool is_geometric = false;     // it moves pixels, and the mask with them
    bool draws_its_own_p = false;  // otherwise, if it has a `p`, the chain draws whether it runs
    bool moves_by_chance =
        false;  // some draws move pixels and others change them, so it cannot take a mask along
    bool crops_any_area = false;  // so that as the first transform it spares a JPEG decoder much of its work

    // These take completed settings.
    // Whether it draws from a range, apart from any `p`.
    bool (*draws)(const StepSettings& settings) = [](const StepSettings&) { return false; };
    // Whether it does the same to every element, so that the order of the axes does not matter.
    bool (*treats_elements_alike)(const StepSettings& settings) = [](const StepSettings&) { return false; };
    // Changes a new one whose defaults would do nothing, or would not suit the others.
    void (*start)(StepSettings& settings,
                  std::span<const StepSettings> others) = [](StepSettings&, std::span<const StepSettings>) {};

    bool has_size() const noexcept { return place <= Place::Crop; }
    // It acts on a finished batch, and is in no field's chain.
    bool mixes() const noexcept { return place == Place::Mix; }
    // Throws ConfigError with the nearest valid name.
    const ParameterSpec& parameter(std::string_view name) const;
};

const std::vector<TransformSpec>& transform_specs();

// Throws ConfigError with the nearest valid name.
const TransformSpec& transform_spec(std::string_view op);

// Returns the transform with every parameter checked and the missing ones defaulted. Throws ConfigError.
StepSettings complete_transform(StepSettings transform);

// What is taken for a draw whose outcomes are not counted: that it has at least two.
inline constexpr double kCoinToss = 0.5;

// At most that of its likeliest draw; 1 if it draws nothing. Throws as complete_transform() does.
double chance_of_same_draw(const StepSettings& transform);

}  // namespace feedscope
