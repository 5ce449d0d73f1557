#include "feedscope/augment/step.h"

#include <fmt/format.h>

#include <map>
#include <string_view>

#include "feedscope/augment/affine_step.h"
#include "feedscope/augment/colour_steps.h"
#include "feedscope/augment/geometric_steps.h"
#include "feedscope/augment/normalize_step.h"
#include "feedscope/base/error.h"
#include "feedscope/pipeline/step_schema.h"

namespace feedscope {
namespace {

// An Op has levels(), draw(), and an apply() and a describe() that take what it returns. One that sets the
// number of channels also has output_channels().
template <class Op>
class StepOf final : public Step {
public:
    StepOf(const StepSettings& settings, const StepInput& input) : op_(settings, input) {}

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
std::shared_ptr<const Step> make(const StepSettings& settings, const StepInput& input) {
    return std::make_shared<StepOf<Op>>(settings, input);
}

}  // namespace

std::shared_ptr<const Step> make_step(const StepSettings& settings, const StepInput& input) {
    static const std::map<std::string_view, decltype(&make_step)> makers{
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
    const bool moves_a_mask = input.is_mask && step_spec(settings.op).is_geometric;
    if (!moves_a_mask && input.dtype != Dtype::UInt8 && input.dtype != Dtype::Float32) {
        throw ConfigError(fmt::format("expected uint8 or float32, found {}", name_of(input.dtype)));
    }
    return makers.at(settings.op)(settings, input);
}

}  // namespace feedscope
