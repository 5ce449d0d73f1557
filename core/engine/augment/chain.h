#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedscope/augment/pass.h"
#include "feedscope/augment/transforms/expression.h"
#include "feedscope/augment/transforms/transform_op.h"
#include "feedscope/block/sample_layout.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// What one transform drew for one key, for people to read.
struct DrawnTransform {
    std::size_t index = 0;  // in the pipeline's list
    std::string op;
    DrawnParameters parameters;  // {"left", "118"}, {"flipped", "yes"}
    ArrayType output;
};

// Neighbouring transforms that share their passes, and so cannot be timed apart.
struct FusedTransforms {
    std::string name;  // "random_resized_crop + horizontal_flip"
    std::size_t end_pass = 0;
};

// The enabled transforms of a pipeline that act on one field. Immutable: any thread may call it.
// The field "mask" also gets the picture's geometric transforms, and so the same draws.
// Transform i of the pipeline draws from an Rng seeded with output i of the key's, whichever transforms are
// off.
class Chain {
public:
    // Completes the transforms' parameters. Throws ConfigError for a transform that names no field of the
    // layout, or that cannot act on this field. `compile` is called once for each run of consecutive
    // expressions, and is needed only if there are any, or for uint16.
    Chain(std::span<const StepSettings> transforms, const SampleLayout& layout, std::size_t field,
          const ExpressionCompiler& compile = {});

    // An empty chain delivers the field as it is stored.
    bool empty() const noexcept { return links_.empty(); }

    // The same for every key. Throws ConfigError where a transform cannot act on a picture of this size.
    ArrayType output_type(Extent extent) const;

    // True where no input can give a NaN or an infinity in this type, as when uint8 is normalised.
    bool always_finite(Dtype delivered = Dtype::Float32) const noexcept;

    Dtype input_dtype() const noexcept { return field_.type.dtype; }

    const ExpressionCounts& expressions() const noexcept { return expressions_; }

    // True where unnormalized() gives back what was stored, which is wherever there is no expression.
    bool is_reversible() const noexcept { return expressions_.transforms == 0; }

    // The stored value that the chain's normalisations turn into `delivered`.
    double unnormalized(std::size_t channel, double delivered) const noexcept;

    // Draws for `key` and replaces `passes` with the fewest that give the transforms' result. Their number is
    // the same for every key and extent, and 0 if empty(): those that only other keys need are marked as
    // skipped, though never all. Each of the rest reads the output of the last one that ran. Allocates
    // nothing once `passes` has room. Throws as output_type does. The passes may point into the chain.
    void plan(const PickKey& key, Extent extent, std::vector<Pass>& passes) const;

    // Whose those passes are, in order. The same for every extent; throws as output_type does.
    std::vector<FusedTransforms> fused(Extent extent) const;

    // The part of the picture on which those passes' result depends; all of it unless they begin with a crop.
    Window reach(const PickKey& key, Extent extent, std::vector<Pass>& passes) const;

    std::vector<DrawnTransform> describe(const PickKey& key, Extent extent) const;

    // The same result as the passes, byte for byte, from plain loops that apply one transform at a time.
    std::vector<std::byte> reference(const PickKey& key, Extent extent, const std::byte* input) const;

private:
    struct Link {
        std::size_t index;  // in the pipeline's list
        std::string op;
        std::shared_ptr<const TransformOp> transform;
        std::shared_ptr<const TransformOp>
            widening;  // runs first, and makes float32 of the uint16 that no transform takes
    };

    Planes planes_at(Extent extent) const noexcept;
    ArrayType type_of(const Planes& planes) const;
    void run(const PickKey& key, Canvas& canvas, std::vector<DrawnTransform>* shown = nullptr) const;

    Field field_;
    std::size_t rank_ = 0;
    Planes input_;  // its size is unset if the field has an extent
    std::vector<Link> links_;
    ExpressionCounts expressions_;
};

}  // namespace feedscope
