#pragma once
#include <variant>
#include <vector>

#include "feedscope/augment/transforms/transform_op.h"

namespace feedscope {

// (x − mean) / std, where uint8 counts as 0 to 1. It draws nothing.
class Normalize {
public:
    Normalize(const StepSettings& settings, const TransformInput& input);

    static std::monostate draw(Rng& /*rng*/, Extent /*input*/) { return {}; }
    void apply(std::monostate /*draw*/, Canvas& canvas) const { canvas.normalize(levels_); }
    static DrawnParameters describe(std::monostate /*draw*/) { return {}; }
    std::span<const Levels> levels() const noexcept { return levels_; }

private:
    std::vector<Levels> levels_;
};

}  // namespace feedscope
