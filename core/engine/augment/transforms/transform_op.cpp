#include "feedscope/augment/transforms/transform_op.h"

#include <fmt/format.h>

#include <map>
#include <string_view>

#include "feedscope/augment/transforms/affine.h"
#include "feedscope/augment/transforms/auto_augment.h"
#include "feedscope/augment/transforms/colour.h"
#include "feedscope/augment/transforms/geometric.h"
#include "feedscope/augment/transforms/normalize.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

// An Op has levels(), draw(), and an apply() and a describe() that take what it returns. One that sets the
// number of channels also has output_channels(), and one that may take over two passes has most_passes().
template <class Op>
class TransformOf final : public TransformOp {
public:
    TransformOf(const StepSettings& settings, const TransformInput& input) : op_(settings, input) {
        if (settings.parameters.contains("p") && !transform_spec(settings.op).draws_its_own_p)
            p_ = number_in(settings, "p");
    }

    void run(Rng& rng, Canvas& canvas, DrawnParameters* shown) const override {
        const auto drawn = op_.draw(rng, canvas.planes().size);
        if (shown != nullptr) *shown = op_.describe(drawn);
        if (p_ == 1) return op_.apply(drawn, canvas);

        // Drawn last, which leaves the other draws as they are without it.
        const bool applies = rng.bernoulli(p_);
        std::size_t most_passes = AugmentStep::kMostPasses;
        if constexpr (requires { op_.most_passes(); }) most_passes = op_.most_passes();
        canvas.by_chance(most_passes, [&] { applies ? op_.apply(drawn, canvas) : void(); });
        if (shown == nullptr) return;
        if (!applies) shown->clear();
        shown->insert(shown->begin(), {"applied", applies ? "yes" : "no"});
    }
    std::span<const Levels> levels() const noexcept override { return op_.levels(); }
    std::int64_t channels_from(std::int64_t channels) const noexcept override {
        if constexpr (requires { op_.output_channels(); }) channels = op_.output_channels();
        return channels;
    }

private:
    Op op_;
    double p_ = 1;
};

template <class Op>
std::shared_ptr<const TransformOp> make(const StepSettings& settings, const TransformInput& input) {
    return std::make_shared<TransformOf<Op>>(settings, input);
}

}  // namespace

std::shared_ptr<const TransformOp> make_transform(const StepSettings& settings, const TransformInput& input) {
    static const std::map<std::string_view, decltype(&make_transform)> makers{
        {"resize", make<Resize>},
        {"center_crop", make<CenterCrop>},
        {"random_crop", make<RandomCrop>},
        {"random_resized_crop", make<RandomResizedCrop>},
        {"horizontal_flip", make<Flip<&Canvas::flip_columns>>},
        {"vertical_flip", make<Flip<&Canvas::flip_rows>>},
        {"random_affine", make<RandomAffine>},
        {"random_rotation", make<RandomAffine>},
        {"pad", make<Pad>},
        {"solarize", make<ToneTransform<AugmentStep::Op::Solarize>>},
        {"posterize", make<ToneTransform<AugmentStep::Op::Posterize>>},
        {"equalize", make<ToneTransform<AugmentStep::Op::Equalize>>},
        {"autocontrast", make<ToneTransform<AugmentStep::Op::AutoContrast>>},
        {"invert", make<ToneTransform<AugmentStep::Op::Invert>>},
        {"adjust_sharpness", make<ToneTransform<AugmentStep::Op::Sharpness>>},
        {"rand_augment", make<RandAugment>},
        {"trivial_augment_wide", make<TrivialAugmentWide>},
        {"auto_augment", make<AutoAugment>},
        {"timm_rand_augment", make<TimmRandAugment>},
        {"color_jitter", make<ColorJitter>},
        {"grayscale", make<Grayscale>},
        {"gaussian_blur", make<GaussianBlur>},
        {"gaussian_noise", make<GaussianNoise>},
        {"random_erasing", make<RandomErasing>},
        {"normalize", make<Normalize>},
    };
    const bool moves_a_mask = input.is_mask && transform_spec(settings.op).is_geometric;
    if (!moves_a_mask && input.dtype != Dtype::UInt8 && input.dtype != Dtype::Float32) {
        throw ConfigError(fmt::format("expected uint8 or float32, found {}", name_of(input.dtype)));
    }
    return makers.at(settings.op)(settings, input);
}

}  // namespace feedscope
