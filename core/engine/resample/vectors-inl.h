// The vectors that the resampler's kernels work in.
// Highway includes this once for each instruction set, which is why its guard toggles.
#if defined(FEEDSCOPE_RESAMPLE_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDSCOPE_RESAMPLE_VECTORS_INL_H
#undef FEEDSCOPE_RESAMPLE_VECTORS_INL_H
#else
#define FEEDSCOPE_RESAMPLE_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "feedscope/base/units.h"
#include "feedscope/resample/job.h"

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;

// Byte shuffles stay within blocks of 16 bytes, so a vector is one block, or two where that is native.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
constexpr int kBlocks = 2;
#else
constexpr int kBlocks = 1;
#endif
constexpr int kBlockBytes = 16;
constexpr int kBlockLanes = 4;
constexpr int kLanes = kBlocks * kBlockLanes;
constexpr int kVectorBytes = kBlocks * kBlockBytes;

using Ints = hn::FixedTag<std::int32_t, kLanes>;
using Bytes = hn::Repartition<std::uint8_t, Ints>;
using Block = hn::FixedTag<std::uint8_t, kBlockBytes>;

// In a shuffle, a byte with its top bit set picks zero.
constexpr auto kPickNothing = static_cast<std::int32_t>(0x80808080);
constexpr auto kPickOneByte = static_cast<std::int32_t>(0x80808000);   // plus its index
constexpr auto kPickTwoBytes = static_cast<std::int32_t>(0x80018000);  // plus the first one's, twice over

// Outputs are made a group of kLanes at a time. The last group overlaps the one before, to end with the row.
inline std::int32_t group_count(std::int32_t width) {
    return static_cast<std::int32_t>(divide_up(width, kLanes));
}
inline std::int32_t group_start(std::int32_t group, std::int32_t width) {
    return std::min(group * kLanes, width - kLanes);
}

HWY_INLINE void store(hn::Vec<Ints> pixels, Levels /*levels*/, std::uint8_t* output,
                      bool /*streams*/ = false) {
    hn::StoreU(hn::U8FromU32(hn::BitCast(hn::RebindToUnsigned<Ints>(), pixels)),
               hn::Rebind<std::uint8_t, Ints>(), output);
}

HWY_INLINE void store(hn::Vec<Ints> pixels, Levels levels, float* output, bool streams = false) {
    const hn::Rebind<float, Ints> floats;
    const auto centred = hn::Sub(hn::ConvertTo(floats, pixels), hn::Set(floats, levels.offset));
    const auto scaled = hn::Mul(centred, hn::Set(floats, levels.scale));
    streams ? hn::Stream(scaled, floats, output) : hn::StoreU(scaled, floats, output);
}

// Each lane of `values` and `weights` holds two int16; adds both products to that lane of `sum`.
template <class D, class Values, class Weights>
HWY_INLINE hn::Vec<D> add_products(D ints, hn::Vec<D> sum, Values values, Weights weights) {
    const hn::Repartition<std::int16_t, D> shorts;
    auto others = hn::Zero(ints);
    const auto some = hn::ReorderWidenMulAccumulate(ints, hn::BitCast(shorts, values),
                                                    hn::BitCast(shorts, weights), hn::Zero(ints), others);
    return hn::Add(sum, hn::RearrangeToOddPlusEven(some, others));
}

template <class Word>
HWY_INLINE Word word_at(const void* address) {
    Word word;
    std::memcpy(&word, address, sizeof word);
    return word;
}

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
