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
    void on_resize(Extent size) override;
    void on_flip_columns(bool flipped) override;
    void on_normalize(std::span<const Levels> levels) override;
    void on_evaluate(const Program& program) override;

    // Replaces the elements, which fill planes of size `from`, with what `element(old, y, x)` gives for each
    // position of `to`; `old(y, x)` reads the same channel.
    template <class Element>
    void redraw(Extent from, Extent to, Element element);

    // Elements of any type but float32 are kept as their bytes.
    std::variant<std::vector<std::uint8_t>, std::vector<float>> elements_;
};

}  // namespace feedscope
