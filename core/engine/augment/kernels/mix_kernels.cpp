#include <algorithm>
#include <memory>

#include "feedscope/augment/kernels/mix_share.h"

// Highway compiles this file once for each instruction set, and the compiler vectorises its loops.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/mix_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

// Each of the two takes from the other, and `theirs` gets what `mine` held unless they are opposites.
template <class Kind, bool kOpposite, class Type = typename Kind::Type>
void mix_line(const MixRow& mix, Type* HWY_RESTRICT mine, Type* HWY_RESTRICT theirs) {
    const Pairing by = mix.pairing;
    const std::int64_t width = mix.width;
    if (mix.work == MixRow::Work::Paste) {
        std::swap_ranges(mine, mine + width, theirs);
        return;
    }
    for (std::int64_t i = 0; i < width; ++i) {
        const Type own = mine[i];
        const Type other = theirs[i];
        mine[i] = Kind::blend(by, own, other);
        theirs[i] = kOpposite ? Kind::blend(by, other, own) : own;
    }
}

// Reads and writes each element once. One row's worth is carried along, which stays in the core's cache.
template <class Kind>
void mix_rows_of(const MixRow& mix) {
    using Type = typename Kind::Type;
    const Pairing& by = mix.pairing;
    const std::int64_t lines = mix.planes * mix.height;
    Type* const batch = reinterpret_cast<Type*>(mix.batch);
    if (by.is_opposite) {
        for (std::int64_t row = 0; row < by.rows / 2; ++row) {
            for (std::int64_t line = 0; line < lines; ++line) {
                Type* const start = batch + mix.start_of(line);
                mix_line<Kind, true>(mix, start + row * mix.row_elements,
                                     start + by.partner_of(row) * mix.row_elements);
            }
        }
        return;
    }
    const auto carried = std::make_unique_for_overwrite<Type[]>(mix.items());  // NOLINT(*-avoid-c-arrays)
    for (std::int64_t line = 0; line < lines; ++line)
        std::copy_n(batch + (by.rows - 1) * mix.row_elements + mix.start_of(line), mix.width,
                    &carried[line * mix.width]);
    for (std::int64_t row = 0; row < by.rows; ++row) {
        for (std::int64_t line = 0; line < lines; ++line)
            mix_line<Kind, false>(mix, batch + row * mix.row_elements + mix.start_of(line),
                                  &carried[line * mix.width]);
    }
}

void soften_labels(const MixRow& mix) {
    for (std::int64_t row = 0; row < mix.pairing.rows; ++row) {
        float* const soft = reinterpret_cast<float*>(mix.batch) + row * mix.row_elements;
        const std::int64_t own = mix.class_of(row);
        const std::int64_t other = mix.class_of(mix.pairing.partner_of(row));
        std::fill_n(soft, mix.row_elements, mix.soft_label(row, false, false));
        // A label that was damaged after its check must not lead outside the row.
        for (const std::int64_t label : {own, other}) {
            if (label >= 0 && label < mix.row_elements)
                soft[label] = mix.soft_label(row, label == own, label == other);
        }
    }
}

void run_any_mix(const MixRow& mix) {
    if (mix.work == MixRow::Work::SoftLabels) return soften_labels(mix);
    switch (mix.element) {
        case Packing::Element::UInt8: return mix_rows_of<mix_share::Bytes>(mix);
        case Packing::Element::Float32: return mix_rows_of<mix_share::Floats>(mix);
        case Packing::Element::Float16: return mix_rows_of<mix_share::Halves>(mix);
        case Packing::Element::BFloat16: return mix_rows_of<mix_share::BrainHalves>(mix);
    }
}

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(run_any_mix);

void mix_on_host(const MixRow& mix) {
    HWY_DYNAMIC_DISPATCH(run_any_mix)(mix);
}

}  // namespace feedscope
#endif
