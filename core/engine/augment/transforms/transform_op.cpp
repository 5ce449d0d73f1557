#include "feedscope/augment/transforms/transform_op.h"

#include <fmt/format.h>

#include <map>
#include <string_view>

#include "feedscope/augment/transforms/affine.h"
#include "feedscope/augment/transforms/colour.h"
#include "feedscope/augment/transforms/geometric.h"
#include "feedscope/augment/transforms/normalize.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

// An Op has levels(), draw(), and an apply() and a describe() that take what it returns. One that sets the
// number of channels also has output_channels().
template <class Op>
class TransformOf final : public TransformOp {
public:
    TransformOf(const StepSettings& settings, const TransformInput& input) : op_(settings, input) {}

    void run(Rng& rng, Canvas& canvas, DrawnParameters* shown) const override {
        const auto drawn = op_.draw(rng, canvas.planes().size);
        op_.apply(drawn, canvas);
        if (shown != nullptr) *shown = op_.describe(drawn);
    }
    std::span<const Levels> levels() const noexcept override { return op_.levels(); }
    std::int64_t channels_from(std::int64_t channels) const noexcept override {
        if constexpr (requires { op_.output_channels(); }) channels = op_.output_channels();
        return channels;
    }

private:
    Op op_;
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
