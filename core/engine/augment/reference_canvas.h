#pragma once
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "feedscope/augment/canvas.h"

namespace feedscope {

// Carries out each operation by itself, in plain loops: what the fused kernels are checked against.
class ReferenceCanvas final : public Canvas {
public:
    ReferenceCanvas(Planes planes, const std::byte* input);

    std::vector<std::byte> bytes() const;

private:
    void on_window(Window window, bool may_pad) override;
    void on_pad(Window window, const Padding& padding) override;
    void on_resize(Extent size, Filter filter) override;
    void on_sharpen(Sharpness sharpness) override;
    void on_use_histogram(HistogramUse use) override;
    void on_flip_columns(bool flipped) override;
    void on_flip_rows(bool flipped) override;
    void on_warp(const Warp& warp) override;
    void on_blur(const Blur& blur) override;
    void on_add_noise(const Noise& noise) override;
    void on_erase(const Erasure& erasure) override;
    void on_recolour(std::span<const ColourChange> changes, std::int32_t channels) override;
    void on_normalize(std::span<const Levels> levels) override;
    void on_evaluate(const Program& program) override;

    void load(Dtype dtype, const std::byte* input, std::int64_t count);

    // Calls `use` with the elements, which are uint8 or float32.
    template <class Use>
    void with_pixels(Use use);

    // Each type is kept as the one that moves it.
    std::variant<std::vector<std::uint8_t>, std::vector<std::uint16_t>, std::vector<std::uint32_t>,
                 std::vector<std::uint64_t>, std::vector<float>, std::vector<double>>
        elements_;
};

}  // namespace feedscope
