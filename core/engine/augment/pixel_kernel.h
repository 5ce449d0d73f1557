#pragma once
#include <cstdint>

#include "feedscope/resample/axis.h"

// What a pass can do in place of resampling, as drawn for one picture. nvcc compiles this header as C++17.
namespace feedscope {

enum class PixelKernel : std::uint8_t {
    None,
    Nearest,  // a mask, or a picture that is padded with other than zeros, through the axes with no blending
    Warp,
    Colour,
    Blur,
    Noise,
    Erasure,
    Packing,
    Sharpness,
    Histogram,
};

// What a mask is padded with: the class that a loss passes over.
inline constexpr int kMaskPadding = 255;

// One value for all channels, or one for each.
struct Fill {
    static constexpr int kMostValues = 4;

    float values[kMostValues];
    bool shared;

    FEEDSCOPE_HOST_DEVICE float of(std::int32_t channel) const { return values[shared ? 0 : channel]; }
};

struct Padding {
    // As torchvision numbers them.
    enum class Mode : std::uint8_t { Constant, Edge, Reflect, Symmetric };

    Mode mode;
    Fill fill;
};

inline constexpr Padding kPaddingOfMasks{Padding::Mode::Constant, {{kMaskPadding}, true}};

// An output pixel at (x, y) from the picture's middle shows the input at column
// `column[0]·x + column[1]·y + column[2]`, and likewise for its row.
struct Warp {
    // Bilinear fades into the fill, as torchvision's tensors do. Pillow's end at the picture's edge.
    enum class Blend : std::uint8_t { None, Bilinear, PillowBilinear, PillowBicubic };

    float column[3];
    float row[3];
    Blend blend;
    Fill fill;
};

struct ColourChange {
    // Solarize inverts from `factor` up. Lift adds it to the lower half. Posterize keeps multiples of it.
    enum class Kind : std::uint8_t { Brightness, Contrast, Saturation, Hue, Grey, Solarize, Lift, Posterize };

    Kind kind;
    float factor;
    float rest;  // 1 − factor
};

// Contrast needs the picture's mean grey, so it begins a pass. The pass before it writes kGreySums doubles
// ahead of its picture, where sum i is of pixels i, i + kGreySums and so on, added in that order.
// Those of uint8 are whole, and so may be shared out in any way.
struct Colour {
    static constexpr int kMostChanges = 4;
    static constexpr int kGreySums = 128;
    static constexpr int kGreySumBytes = kGreySums * sizeof(double);

    ColourChange changes[kMostChanges];
    std::uint8_t count;
    std::uint8_t output_channels;
    bool reads_sums;
    bool writes_sums;
};

// How much of the difference to a smoothed picture is added: 1 − the factor of sharpness.
struct Sharpness {
    float smoothing;
};

// Maps each channel of uint8 through a table that is made from its own histogram.
enum class HistogramUse : std::uint8_t { Equalize, Autocontrast };

// Along one axis, with the picture mirrored at its edges. `radius` is less than its size there.
struct Blur {
    std::int32_t radius;
    float falloff;  // the weight at distance d is peak × exp(falloff·d²)
    float peak;
    bool is_vertical;
};

// With an element's index, it gives that element's random number.
struct NoiseKey {
    std::uint32_t words[2];
};

// In the elements' own units.
struct Noise {
    NoiseKey key;
    float mean;
    float sigma;
    bool clips;
};

// The box lies inside the picture, and may be empty.
struct Erasure {
    std::int32_t top;
    std::int32_t left;
    std::int32_t height;
    std::int32_t width;
    Fill fill;
    bool is_random;  // only of float32
    NoiseKey key;
};

// How planes of uint8 or float32 are written into a batch. Its pass may normalise them first.
struct Packing {
    enum class Element : std::uint8_t { UInt8, Float32, Float16, BFloat16 };

    Element element;
    bool interleaves;  // the channels of a pixel lie together

    FEEDSCOPE_HOST_DEVICE int bytes() const {
        return element == Element::UInt8 ? 1 : element == Element::Float32 ? 4 : 2;
    }
};

}  // namespace feedscope
