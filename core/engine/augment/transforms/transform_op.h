#pragma once
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "feedscope/augment/canvas.h"
#include "feedscope/pick/rng.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

using DrawnParameters = std::vector<std::pair<std::string, std::string>>;

// What a transform is told of its input when it is made: all but the height and width.
struct TransformInput {
    Dtype dtype = Dtype::UInt8;
    std::size_t rank = 0;
    std::int64_t channels = 1;
    bool is_mask = false;
};

// One built-in transform. Immutable: any thread may call it.
class TransformOp {
public:
    virtual ~TransformOp() = default;

    // Draws for the canvas's size and applies the draw to it; `shown`, unless null, gets what was drawn.
    // Throws ConfigError for a size that it cannot act on, whatever it would draw.
    virtual void run(Rng& rng, Canvas& canvas, DrawnParameters* shown) const = 0;

    // How it normalises, which makes float32 of any input; empty if it does not.
    virtual std::span<const Levels> levels() const noexcept = 0;

    // How many channels it makes of these.
    virtual std::int64_t channels_from(std::int64_t channels) const noexcept { return channels; }
};

// `settings` has been through complete_transform(), and is no expression.
// Throws ConfigError for an input that the transform cannot act on.
std::shared_ptr<const TransformOp> make_transform(const StepSettings& settings, const TransformInput& input);

}  // namespace feedscope
