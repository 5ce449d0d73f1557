#include "feedscope/augment/transforms/augment_step.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "feedscope/augment/transforms/affine.h"

namespace feedscope {
namespace {

AffineMove move_of(const AugmentStep& step) {
    using enum AugmentStep::Op;
    const double shear = std::atan(step.amount) * 180 / std::numbers::pi;
    switch (step.op) {
        case ShearX: return {.shear_x = shear, .centre = {{0, 0}}};
        case ShearY: return {.shear_y = shear, .centre = {{0, 0}}};
        case TranslateX: return {.translate_x = step.amount};
        case TranslateY: return {.translate_y = step.amount};
        default: return {.angle = -step.amount};
    }
}

}  // namespace

std::string_view AugmentStep::name() const {
    constexpr std::array kNames{"Identity",     "ShearX",    "ShearY",     "TranslateX",
                                "TranslateY",   "Rotate",    "Brightness", "Color",
                                "Contrast",     "Sharpness", "Posterize",  "Solarize",
                                "AutoContrast", "Equalize",  "Invert",     "SolarizeAdd"};
    return kNames.at(static_cast<std::size_t>(op));
}

void AugmentStep::apply(Canvas& canvas, const Fill& fill, bool as_pillow) const {
    using Change = ColourChange::Kind;
    const Planes planes = canvas.planes();
    const auto recolour = [&](Change kind, double factor) {
        const ColourChange change{kind, static_cast<float>(factor), static_cast<float>(1 - factor)};
        canvas.recolour({&change, 1}, planes.channels);
    };
    switch (op) {
        case Op::Identity: return;
        case Op::Brightness: return recolour(Change::Brightness, amount);
        case Op::Color: return planes.channels == 1 ? void() : recolour(Change::Saturation, amount);
        case Op::Contrast: return recolour(Change::Contrast, amount);
        case Op::Sharpness: return canvas.sharpen({static_cast<float>(1 - amount)});
        case Op::Posterize:
            return recolour(Change::Posterize,
                            std::ldexp(planes.dtype == Dtype::UInt8 ? 256 : 1, -static_cast<int>(amount)));
        case Op::Solarize: return recolour(Change::Solarize, amount);
        case Op::AutoContrast: return canvas.use_histogram(HistogramUse::Autocontrast);
        case Op::Equalize: return canvas.use_histogram(HistogramUse::Equalize);
        case Op::Invert: return recolour(Change::Solarize, -std::numeric_limits<double>::infinity());
        case Op::SolarizeAdd: return recolour(Change::Lift, amount);
        default: break;
    }
    // A shift by whole pixels blends nothing.
    const bool is_whole_shift =
        (op == Op::TranslateX || op == Op::TranslateY) && amount == std::floor(amount);
    Warp warp = move_of(*this).warp(planes.size, is_whole_shift ? Filter::Nearest : filter, fill);
    if (as_pillow && warp.blend == Warp::Blend::Bilinear) warp.blend = Warp::Blend::PillowBilinear;
    canvas.warp(warp);
}

}  // namespace feedscope
