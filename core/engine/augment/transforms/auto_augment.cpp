#include "feedscope/augment/transforms/auto_augment.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/augment/kernels/pixel_arithmetic.h"
#include "feedscope/augment/transforms/augment_policies.h"
#include "feedscope/pipeline/transform_schema.h"

namespace feedscope {
namespace {

using StepOp = AugmentStep::Op;

// torchvision chooses among those up to Equalize, and timm among all but Identity.
constexpr std::uint64_t kTorchvisionOps = static_cast<std::uint64_t>(StepOp::Equalize) + 1;
constexpr std::uint64_t kTimmOps = static_cast<std::uint64_t>(StepOp::SolarizeAdd);

// What each operation does in the last bin.
struct Reach {
    double shear;
    double across;
    double down;
    double degrees;
    double factor;
    double lost_bits;

    static Reach usual(Extent size) {
        return {0.3, 150.0 / 331 * size.width, 150.0 / 331 * size.height, 30, 0.9, 4};
    }
    static Reach wide() { return {0.99, 32, 32, 135, 0.99, 6}; }
};

double draw_sign(Rng& rng) {
    return rng.bernoulli(kCoinToss) ? -1 : 1;
}

// So that what is shown is exactly what is applied.
double shortened(double amount) {
    constexpr double kPerUnit = 1e5;
    return std::nearbyint(amount * kPerUnit) / kPerUnit + 0.0;
}

double binned_amount(StepOp op, double bin, double bins, double sign, const Reach& reach) {
    const double share = bin / (bins - 1);
    switch (op) {
        case StepOp::ShearX:
        case StepOp::ShearY: return sign * share * reach.shear;
        case StepOp::TranslateX: return std::trunc(shortened(sign * share * reach.across));
        case StepOp::TranslateY: return std::trunc(shortened(sign * share * reach.down));
        case StepOp::Rotate: return sign * share * reach.degrees;
        case StepOp::Posterize: return std::nearbyint(8 - bin / ((bins - 1) / reach.lost_bits));
        case StepOp::Solarize: return 255 * (1 - share);
        default: return 1 + sign * share * reach.factor;
    }
}

}  // namespace

StepChooser::StepChooser(const StepSettings& settings, const TransformInput& input, double steps,
                         bool as_pillow)
    : PictureTransform(input),
      steps_(static_cast<std::size_t>(steps)),
      as_pillow_(as_pillow),
      interpolation_(settings) {
    require_grey_or_rgb(input);
    require_bytes(input);
    fill_ = fill_in(settings, "fill", input);
}

AugmentStep StepChooser::step(Rng& rng, StepOp op, double amount) const {
    AugmentStep step{op, shortened(amount)};
    if (step.moves()) step.filter = interpolation_.draw(rng);
    return step;
}

void StepChooser::apply(const Draw& draw, Canvas& canvas) const {
    canvas.by_chance(most_passes(), [&] {
        for (const AugmentStep& each : std::span(draw).first(steps_)) each.apply(canvas, fill_, as_pillow_);
    });
}

DrawnParameters StepChooser::describe(const Draw& draw) const {
    DrawnParameters shown;
    for (std::size_t index = 0; index < steps_; ++index) {
        const AugmentStep& each = draw[index];
        DrawnParameters own{{"op", std::string(each.name())}};
        if (each.has_amount()) own.emplace_back(each.name(), fmt::to_string(each.amount));
        if (each.moves()) own = interpolation_.describe(each.filter, std::move(own));
        for (const auto& [name, value] : own)
            shown.emplace_back(steps_ == 1 ? name : fmt::format("{}_{}", name, index + 1), value);
    }
    return shown;
}

RandAugment::RandAugment(const StepSettings& settings, const TransformInput& input)
    : StepChooser(settings, input, number_in(settings, "num_ops")),
      bin_(number_in(settings, "magnitude")),
      bins_(number_in(settings, "num_magnitude_bins")) {
    if (bin_ >= bins_)
        throw ConfigError(
            fmt::format("expected a magnitude below num_magnitude_bins, {}, found {}", bins_, bin_));
}

StepChooser::Draw RandAugment::draw(Rng& rng, Extent input) const {
    Draw draw;
    for (AugmentStep& each : std::span(draw).first(steps())) {
        const auto op = static_cast<StepOp>(rng.below(kTorchvisionOps));
        each = step(rng, op, binned_amount(op, bin_, bins_, draw_sign(rng), Reach::usual(input)));
    }
    return draw;
}

StepChooser::Draw TrivialAugmentWide::draw(Rng& rng, Extent /*input*/) const {
    const auto op = static_cast<StepOp>(rng.below(kTorchvisionOps));
    const auto bin = static_cast<double>(rng.below(static_cast<std::uint64_t>(bins_)));
    return {step(rng, op, binned_amount(op, bin, bins_, draw_sign(rng), Reach::wide()))};
}

StepChooser::Draw AutoAugment::draw(Rng& rng, Extent input) const {
    using namespace augment_policies;
    constexpr int kTen = 10;
    const SubPolicies& policy = *std::array{&kImageNet, &kCifar10, &kSvhn}.at(policy_);
    const std::size_t first = rng.below(policy.size() / steps()) * steps();
    Draw draw;
    for (std::size_t index = 0; index < steps(); ++index) {
        const Entry entry = policy[first + index];
        if (rng.below(kTen) < entry.tenths)
            draw[index] = step(rng, entry.op,
                               binned_amount(entry.op, entry.bin, kTen, draw_sign(rng), Reach::usual(input)));
    }
    return draw;
}

TimmRandAugment::TimmRandAugment(const StepSettings& settings, const TransformInput& input)
    : StepChooser(settings, input, number_in(settings, "num_ops"), true),
      magnitude_(number_in(settings, "magnitude")),
      deviation_(number_in(settings, "magnitude_std")),
      greatest_(number_in(settings, "magnitude_max")),
      p_(number_in(settings, "op_p")),
      is_increasing_(number_in(settings, "increasing") != 0) {}

// 1 at a magnitude of 10.
double TimmRandAugment::draw_strength(Rng& rng) const {
    const double magnitude = deviation_ == kOnlyAWord
                                 ? magnitude_ * rng.f64()
                                 : magnitude_ + deviation_ * pixel_kernel::normal_at(random_key(rng), 0);
    return std::clamp(magnitude, 0.0, greatest_) / 10;
}

double TimmRandAugment::amount_of(StepOp op, double strength, double sign, Extent input) const {
    const auto steps_of = [&](double whole) {
        const double taken = std::trunc(strength * whole);
        return is_increasing_ ? std::max(whole - taken, 0.0) : taken;
    };
    switch (op) {
        case StepOp::ShearX:
        case StepOp::ShearY: return sign * strength * 0.3;
        case StepOp::TranslateX: return sign * strength * 0.45 * input.width;
        case StepOp::TranslateY: return sign * strength * 0.45 * input.height;
        case StepOp::Rotate: return sign * strength * 30;
        case StepOp::Posterize: return std::min(steps_of(4), 8.0);
        case StepOp::Solarize: return std::min(steps_of(256), 256.0);
        case StepOp::SolarizeAdd: return std::min(std::trunc(strength * 110), 128.0);
        default: return is_increasing_ ? std::max(0.1, 1 + sign * strength * 0.9) : strength * 1.8 + 0.1;
    }
}

StepChooser::Draw TimmRandAugment::draw(Rng& rng, Extent input) const {
    Draw draw;
    for (AugmentStep& each : std::span(draw).first(steps())) {
        const auto op = static_cast<StepOp>(1 + rng.below(kTimmOps));
        if (!rng.bernoulli(p_)) continue;
        const double strength = draw_strength(rng);
        each = step(rng, op, amount_of(op, strength, draw_sign(rng), input));
    }
    return draw;
}

}  // namespace feedscope
