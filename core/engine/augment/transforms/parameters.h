#pragma once
#include <array>
#include <string>

#include "feedscope/augment/transforms/transform_op.h"

// What the transforms share in reading their parameters, drawing, and showing what they drew.
namespace feedscope {

// Its constructor throws ConfigError unless the input is a picture.
struct PictureTransform {
    explicit PictureTransform(const TransformInput& input);
    static std::span<const Levels> levels() noexcept { return {}; }
};

using DrawRange = std::array<double, 2>;

double number_in(const StepSettings& settings, const char* name);
DrawRange range_in(const StepSettings& settings, const char* name);
// The first two numbers, or one that reaches as far to either side of `middle`.
DrawRange spread_in(const StepSettings& settings, const char* name, double middle);

// One number or one for each channel. Throws ConfigError for any other count.
const std::vector<double>& per_channel(const StepSettings& settings, const char* name, std::int64_t channels);
// Also throws for a value that the input's type cannot hold.
Fill fill_in(const StepSettings& settings, const char* name, const TransformInput& input);

// Throws ConfigError.
void require_grey_or_rgb(const TransformInput& input);
void require_bytes(const TransformInput& input);

// The `interpolation` of a transform. If that is "random", it draws.
class Interpolation {
public:
    explicit Interpolation(const StepSettings& settings) : given_(number_in(settings, "interpolation")) {}

    Filter draw(Rng& rng) const;
    bool may_be_cubic() const;
    // Adds to `shown`, if it was drawn.
    DrawnParameters describe(Filter filter, DrawnParameters shown) const;

private:
    double given_;
};

double uniform(Rng& rng, DrawRange range);
// Rounded to about four digits of the width of the range, so that what is shown is exactly what is applied.
double short_uniform(Rng& rng, DrawRange range);
// Draws the top, then the left.
Window random_window(Rng& rng, Extent size, Extent within);
NoiseKey random_key(Rng& rng);

DrawnParameters describe_window(Window window);
std::string describe_key(NoiseKey key);

}  // namespace feedscope
