#pragma once
#include <cstdint>
#include <span>

#include "feedscope/augment/pixel_kernel.h"
#include "feedscope/block/sample_layout.h"
#include "feedscope/elementwise/program.h"
#include "feedscope/resample/axis.h"

namespace feedscope {

// A field as the transforms see it. One that is no picture is a single row.
struct Planes {
    std::int32_t channels = 1;
    Extent size;
    Dtype dtype = Dtype::UInt8;  // any but uint8 and float32 can only be evaluated, or moved as a mask
    bool is_mask = false;        // its elements are class numbers, which no move may blend
};

// What an expression makes of elements of this type.
constexpr Dtype evaluated_type(Dtype input) {
    return input == Dtype::Float64 ? Dtype::Float64 : Dtype::Float32;
}

Encoding encoding_of(Dtype dtype) noexcept;

// The operations that transforms are made of. By itself it only follows the shape; one subclass fuses the
// operations into passes and another carries them out, each overriding hooks that run before the shape
// changes.
class Canvas {
public:
    explicit Canvas(Planes planes) : planes_(planes) {}
    virtual ~Canvas() = default;

    const Planes& planes() const noexcept { return planes_; }

    // Which of the two a transform calls must not depend on its draw or on the picture's size.
    void crop(Window inside) {
        on_window(inside, false);
        planes_.size = inside.size;
    }
    // Beyond the picture are zeros, or kMaskPadding in a mask.
    // This and warp() throw ConfigError for a mask whose type cannot be padded.
    void crop_or_pad(Window anywhere) {
        check_can_pad();
        on_window(anywhere, true);
        planes_.size = anywhere.size;
    }

    // The same with another padding. A mask's constant is its own.
    void crop_or_pad(Window anywhere, Padding padding);

    // Throws ConfigError where either size is beyond the resampler's. A mask takes the nearest, as torch
    // does. torchvision goes across first, which shows where a cubic's overshoot is cut off; that order takes
    // a pass more.
    void resize(Extent size, Filter filter, bool goes_across_first);

    // For operations that some draws call and others do not. They keep the shape and the type, and take at
    // most so many passes.
    template <class Operations>
    void by_chance(std::size_t most_passes, const Operations& operations) {
        const std::size_t first = on_begin_chance();
        operations();
        on_end_chance(first + most_passes);
    }

    // Except within by_chance(), a transform calls these whatever it draws.
    void flip_columns(bool flipped) { on_flip_columns(flipped); }
    void flip_rows(bool flipped) { on_flip_rows(flipped); }
    void warp(Warp warp);
    void blur(const Blur& blur) { on_blur(blur); }
    void add_noise(const Noise& noise) { on_add_noise(noise); }
    void sharpen(Sharpness sharpness) { on_sharpen(sharpness); }
    void use_histogram(HistogramUse use) { on_use_histogram(use); }
    void erase(const Erasure& erasure) { on_erase(erasure); }

    // From one channel or three, to either. At most Colour::kMostChanges, whose order alone may be drawn.
    void recolour(std::span<const ColourChange> changes, std::int32_t channels) {
        on_recolour(changes, channels);
        planes_.channels = channels;
    }

    // One for all channels, or one for each.
    void normalize(std::span<const Levels> levels) {
        on_normalize(levels);
        planes_.dtype = Dtype::Float32;
    }

    // The program has one input, and must outlive whatever is made of this call.
    void evaluate(const Program& program) {
        on_evaluate(program);
        planes_.dtype = evaluated_type(planes_.dtype);
    }

private:
    void check_can_pad() const;

    virtual void on_window(Window /*window*/, bool /*may_pad*/) {}
    virtual void on_pad(Window /*window*/, const Padding& /*padding*/) {}
    virtual void on_resize(Extent /*size*/, Filter /*filter*/) {}
    virtual std::size_t on_begin_chance() { return 0; }
    virtual void on_end_chance(std::size_t /*end_pass*/) {}
    virtual void on_sharpen(Sharpness /*sharpness*/) {}
    virtual void on_use_histogram(HistogramUse /*use*/) {}
    virtual void on_flip_columns(bool /*flipped*/) {}
    virtual void on_flip_rows(bool /*flipped*/) {}
    virtual void on_warp(const Warp& /*warp*/) {}
    virtual void on_blur(const Blur& /*blur*/) {}
    virtual void on_add_noise(const Noise& /*noise*/) {}
    virtual void on_erase(const Erasure& /*erasure*/) {}
    virtual void on_recolour(std::span<const ColourChange> /*changes*/, std::int32_t /*channels*/) {}
    virtual void on_normalize(std::span<const Levels> /*levels*/) {}
    virtual void on_evaluate(const Program& /*program*/) {}

    Planes planes_;
};

}  // namespace feedscope
