#pragma once
#include <algorithm>
#include <cmath>

#include "feedscope/pipeline/transform_schema.h"

// Which values the transforms' parameters take.
namespace feedscope::transform_checks {

using Values = std::span<const double>;

inline constexpr double kLargestSide = 16384;

inline bool all_within(Values values, double low, double high) {
    return !values.empty() && std::all_of(values.begin(), values.end(),
                                          [&](double value) { return value >= low && value <= high; });
}

inline bool all_whole(Values values) {
    return std::all_of(values.begin(), values.end(), [](double value) { return value == std::floor(value); });
}

inline bool is_size(Values values) {
    return values.size() <= 2 && all_whole(values) && all_within(values, 1, kLargestSide);
}

inline bool is_padding(Values values) {
    return (values.size() <= 2 || values.size() == 4) && all_whole(values) &&
           all_within(values, 0, kLargestSide);
}

inline bool is_scale(Values values) {
    return values.size() == 2 && all_within(values, 0, 1e6) && values[0] <= values[1] && values[1] > 0;
}

inline bool is_ratio(Values values) {
    return is_scale(values) && values[0] >= 1e-6;
}

// These bounds keep every normalised uint8 finite in float32.
inline bool is_mean(Values values) {
    return all_within(values, -1e12, 1e12);
}
inline bool is_deviation(Values values) {
    return all_within(values, 1e-12, 1e12);
}

inline bool is_range(Values values, double low, double high) {
    return values.size() == 2 && all_within(values, low, high) && values[0] <= values[1];
}

// A range, or one number that says how far it reaches from its middle.
inline bool is_spread(Values values, double low, double high) {
    return values.size() == 1 ? all_within(values, 0, high) : is_range(values, low, high);
}

inline bool is_only_a_word(Values values) {
    return values.size() == 1 && values[0] == kOnlyAWord;
}

template <int kFirst, int kSecond>
bool is_either(Values values) {
    return values.size() == 1 && (values[0] == kFirst || values[0] == kSecond);
}

template <int kLeast, int kMost>
bool is_within(Values values) {
    return values.size() == 1 && all_within(values, kLeast, kMost);
}

template <int kLeast, int kMost>
bool is_count(Values values) {
    return is_within<kLeast, kMost>(values) && all_whole(values);
}

inline bool is_warp_interpolation(Values values) {
    return values.size() == 1 && (values[0] == kNearest || values[0] == kBilinear || values[0] == kBicubic ||
                                  values[0] == kEitherSmooth);
}
inline bool is_resize_interpolation(Values values) {
    return is_warp_interpolation(values) || (values.size() == 1 && values[0] == kNearestExact);
}
inline bool is_longest_side(Values values) {
    return is_only_a_word(values) || (values.size() == 1 && is_size(values));
}
inline bool is_deviation_or_word(Values values) {
    return is_only_a_word(values) || is_within<0, 100>(values);
}
inline bool is_angle(Values values) {
    return is_spread(values, -3600, 3600);
}
inline bool is_translation(Values values) {
    return values.size() == 2 && all_within(values, 0, 1);
}
inline bool is_zoom(Values values) {
    return is_range(values, 1e-3, 1e3);
}
inline bool is_shear(Values values) {
    if (values.size() != 4) return is_spread(values, -89, 89);
    return is_range(values.first(2), -89, 89) && is_range(values.last(2), -89, 89);
}
inline bool is_centre(Values values) {
    return is_only_a_word(values) || (values.size() == 2 && all_within(values, -1e6, 1e6));
}
inline bool is_fill(Values values) {
    return values.size() <= 4 && all_within(values, -1e6, 1e6);
}
inline bool is_fill_or_random(Values values) {
    return is_only_a_word(values) || is_fill(values);
}

inline bool is_jitter(Values values) {
    return is_spread(values, 0, 1000);
}
inline bool is_hue(Values values) {
    return is_spread(values, -0.5, 0.5);
}

inline bool is_kernel_size(Values values) {
    return is_size(values) &&
           std::all_of(values.begin(), values.end(), [](double value) { return std::fmod(value, 2) == 1; });
}
inline bool is_blur_sigma(Values values) {
    return !values.empty() && values.size() <= 2 && all_within(values, 1e-6, 1e6) &&
           values.front() <= values.back();
}
inline bool is_share_range(Values values) {
    return is_range(values, 0, 1);
}

}  // namespace feedscope::transform_checks
