// Normalises RGB levels and stores them as 16-bit floats, with vectors of two blocks.
// Highway includes this once for each instruction set, which is why its guard toggles.
#if defined(FEEDSCOPE_RESAMPLE_HALVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDSCOPE_RESAMPLE_HALVES_INL_H
#undef FEEDSCOPE_RESAMPLE_HALVES_INL_H
#else
#define FEEDSCOPE_RESAMPLE_HALVES_INL_H
#endif

#include <hwy/cache_control.h>

#include <array>

#include "feedscope/resample/vectors-inl.h"

#undef FEEDSCOPE_STORES_HALVES
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
#define FEEDSCOPE_STORES_HALVES 1

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {

template <bool kIsBFloat, bool kInterleaves>
class HalvesWriter {
public:
    // Every place that is written to is a multiple of `alignment` pixels.
    HalvesWriter(const Levels* levels, std::uint16_t* output, std::int64_t area, std::int64_t alignment)
        : levels_{levels[0], levels[1], levels[2]},
          output_(output),
          area_(area),
          streams_(kInterleaves && area * 6 >= kSmallestStreamedBytes && alignment % kLanes == 0 &&
                   reinterpret_cast<std::uintptr_t>(output) % kBlockBytes == 0) {}

    // Rounding to bfloat16 is one addition if all the ties among the 256 levels go the same way. False if
    // not.
    bool settle_ties() {
        constexpr std::int32_t kHalf = 0x8000;
        auto up = hn::FirstN(Ints(), 0);
        auto down = up;
        for (int channel = 0; kIsBFloat && channel < 3; ++channel) {
            for (int level = 0; level < 256; level += kLanes) {
                const auto last_bits = hn::BitCast(Ints(), normalized(hn::Iota(Ints(), level), channel)) &
                                       hn::Set(Ints(), 4 * kHalf - 1);
                up = hn::Or(up, last_bits == hn::Set(Ints(), 3 * kHalf));
                down = hn::Or(down, last_bits == hn::Set(Ints(), kHalf));
            }
        }
        rounding_ = hn::AllFalse(Ints(), down) ? kHalf : kHalf - 1;
        return hn::AllFalse(Ints(), down) || hn::AllFalse(Ints(), up);
    }

    // Writes kLanes pixels, from number `at` on.
    HWY_INLINE void operator()(std::int64_t at, hn::Vec<Ints> red, hn::Vec<Ints> green,
                               hn::Vec<Ints> blue) const {
        if constexpr (kInterleaves) {
            // Both blocks fill a block of output, and half of the one between those.
            alignas(kVectorBytes) static constexpr std::array<Picks, 4> kPicks{
                picks({0, 1, -1, 2, 3, -1, 4, 5, 3, -1, 4, 5, -1, 6, 7, -1}),
                picks({-1, -1, 1, -1, -1, 3, -1, -1, -1, 3, -1, -1, 5, -1, -1, 7}),
                picks({-1, 6, 7, -1, -1, -1, -1, -1, -1, -1, -1, -1, 0, 1, -1, 2}),
                picks({5, -1, -1, 7, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 1, -1})};
            const auto pairs =
                hn::OddEven(narrowed(green, 1),
                            hn::BitCast(Shorts(), hn::ShiftRight<16>(hn::BitCast(Ints(), narrowed(red, 0)))));
            const auto blues = narrowed(blue, 2);
            const auto picked = [&](int first) HWY_ATTR {
                return hn::TableLookupBytesOr0(pairs, hn::Load(Shorts(), kPicks[first].data())) |
                       hn::TableLookupBytesOr0(blues, hn::Load(Shorts(), kPicks[first + 1].data()));
            };
            const auto outer = picked(0);
            const auto inner = picked(2);
            put(output_ + 3 * at, kLanes, hn::LowerHalf(outer),
                hn::LowerHalf(inner) | hn::UpperHalf(Halves(), inner), hn::UpperHalf(Halves(), outer));
        } else {
            const auto plane = [&](hn::Vec<Ints> pixels, int channel) HWY_ATTR {
                if constexpr (kIsBFloat) {
                    const auto both = narrowed(pixels, channel);
                    return hn::LowerHalf(hn::ConcatOdd(Shorts(), both, both));
                } else {
                    return as_float16(normalized(pixels, channel));
                }
            };
            put(output_ + at, area_, plane(red, 0), plane(green, 1), plane(blue, 2));
        }
    }

    void finish() const {
        if (streams_) hwy::FlushStream();
    }

private:
    using Floats = hn::Rebind<float, Ints>;
    using Shorts = hn::Repartition<std::uint16_t, Ints>;
    using Halves = hn::Half<Shorts>;
    using Picks = std::array<std::uint16_t, 2 * kLanes>;

    // A shuffle that takes these 16-bit lanes of each block, and zero for -1.
    static constexpr Picks picks(std::array<int, 2 * kLanes> lanes) {
        Picks bytes{};
        for (std::size_t i = 0; i < lanes.size(); ++i)
            bytes[i] = lanes[i] < 0 ? 0x8080 : 0x0100 + lanes[i] * 0x0202;
        return bytes;
    }

    HWY_INLINE hn::Vec<Floats> normalized(hn::Vec<Ints> pixels, int channel) const {
        return (hn::ConvertTo(Floats(), pixels) - hn::Set(Floats(), levels_[channel].offset)) *
               hn::Set(Floats(), levels_[channel].scale);
    }

    // These CPUs round it to the nearest, and a tie to the even one.
    static HWY_INLINE hn::Vec<Halves> as_float16(hn::Vec<Floats> values) {
        return hn::BitCast(Halves(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Ints>(), values));
    }

    // In the odd lanes. No level gives a NaN.
    HWY_INLINE hn::Vec<Shorts> narrowed(hn::Vec<Ints> pixels, int channel) const {
        const auto values = normalized(pixels, channel);
        if constexpr (kIsBFloat) {
            return hn::BitCast(Shorts(), hn::BitCast(Ints(), values) + hn::Set(Ints(), rounding_));
        } else {
            return hn::BitCast(Shorts(), hn::ShiftLeft<16>(hn::PromoteTo(Ints(), as_float16(values))));
        }
    }

    HWY_INLINE void put(std::uint16_t* to, std::int64_t stride, hn::Vec<Halves> first, hn::Vec<Halves> second,
                        hn::Vec<Halves> third) const {
        if (streams_) {
            hn::Stream(first, Halves(), to);
            hn::Stream(second, Halves(), to + stride);
            hn::Stream(third, Halves(), to + 2 * stride);
        } else {
            hn::StoreU(first, Halves(), to);
            hn::StoreU(second, Halves(), to + stride);
            hn::StoreU(third, Halves(), to + 2 * stride);
        }
    }

    std::array<Levels, 3> levels_;
    std::uint16_t* output_;
    std::int64_t area_;
    bool streams_;  // three streams of parts of cache lines would be slow, so planes are not
    std::int32_t rounding_ = 0;
};

// Calls `use` with the writer for this form, unless it cannot round these levels.
template <class Use>
HWY_INLINE bool with_halves_writer(HalvesForm form, const Levels* levels, std::uint16_t* output,
                                   std::int64_t area, std::int64_t alignment, const Use& use) {
    const auto run = [&]<bool kIsBFloat, bool kInterleaves>() HWY_ATTR {
        HalvesWriter<kIsBFloat, kInterleaves> writer(levels, output, area, alignment);
        if (!writer.settle_ties()) return false;
        use(writer);
        writer.finish();
        return true;
    };
    if (form.is_bfloat)
        return form.interleaves ? run.template operator()<true, true>()
                                : run.template operator()<true, false>();
    return form.interleaves ? run.template operator()<false, true>()
                            : run.template operator()<false, false>();
}

}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#endif
