#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "feedscope/augment/kernels/packing_pixels.h"
#include "feedscope/augment/packing.h"
#include "feedscope/resample/job.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/packing_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE

namespace hn = hwy::HWY_NAMESPACE;
using Element = Packing::Element;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Halves = hn::Rebind<std::uint16_t, Floats>;
constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));

HWY_INLINE hn::Vec<Ints> ints(std::int32_t value) {
    return hn::Set(Ints(), value);
}

// The same steps as to_bfloat16() and to_float16(). Highway's own conversions truncate on some CPUs.
template <int kDropped>
HWY_INLINE hn::Vec<Ints> rounded_off(hn::Vec<Ints> size) {
    const auto is_odd = hn::And(hn::ShiftRight<kDropped>(size), ints(1));
    return hn::ShiftRight<kDropped>(hn::Add(hn::Add(size, ints((1 << (kDropped - 1)) - 1)), is_odd));
}

template <Element kElement>
HWY_INLINE hn::Vec<Halves> to_halves(hn::Vec<Floats> values) {
    constexpr std::int32_t kRebias = (127 - 15) << 23;
    const auto bits = hn::BitCast(Ints(), values);
    const auto size = hn::And(bits, ints(0x7FFFFFFF));
    auto rounded = rounded_off<16>(size);
    if constexpr (kElement == Element::Float16) {
        const auto half = hn::Set(Floats(), 0.5F);
        const auto denormal =
            hn::Sub(hn::BitCast(Ints(), hn::Add(hn::Abs(values), half)), hn::BitCast(Ints(), half));
        const auto normal = hn::Min(rounded_off<13>(hn::Sub(size, ints(kRebias))), ints(0x7C00));
        rounded = hn::IfThenElse(hn::Lt(size, ints(kRebias + (1 << 23))), denormal, normal);
    }
    const auto sign = hn::And(hn::ShiftRight<16>(bits), ints(0x8000));
    const auto nan = ints(kElement == Element::Float16 ? kFloat16Nan : kBFloat16Nan);
    return hn::DemoteTo(Halves(), hn::IfThenElse(hn::Gt(size, ints(0x7F800000)), nan, hn::Or(sign, rounded)));
}

// Gives the lanes to store, from a place in one plane.
template <Element kElement, class Input>
struct Plane {
    const Input* input;
    Levels levels;
    bool normalizes;

    HWY_INLINE auto operator()(std::int64_t at) const {
        const auto loaded = hn::LoadU(hn::Rebind<Input, Floats>(), input + at);
        if constexpr (kElement == Element::UInt8) {
            return loaded;
        } else {
            hn::Vec<Floats> values;
            if constexpr (std::is_same_v<Input, float>) {
                values = loaded;
            } else {
                values = hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), loaded));
            }
            if (normalizes) {
                values = hn::Mul(hn::Sub(values, hn::Set(Floats(), levels.offset)),
                                 hn::Set(Floats(), levels.scale));
            }
            if constexpr (kElement == Element::Float32) {
                return values;
            } else {
                return to_halves<kElement>(values);
            }
        }
    }
};

// A plane is at least one vector long. The last vector overlaps the one before, to end with it.
template <Element kElement, class Input, class Output>
void pack(const PassRow& row) {
    const Pass& pass = row.pass;
    const hn::Rebind<Output, Floats> lanes;
    const std::int64_t area = pass.columns.input;
    const auto plane = [&](std::int32_t channel) {
        return Plane<kElement, Input>{reinterpret_cast<const Input*>(row.input) + channel * area,
                                      pass.levels_of(channel), pass.normalizes};
    };
    auto* output = reinterpret_cast<Output*>(row.output);
    constexpr std::size_t kVectorBytes = kLanes * sizeof(Output);
    constexpr bool kCanStream = kVectorBytes >= 16;
    const bool streams = kCanStream && pass.output_bytes() >= kSmallestStreamedBytes && area % kLanes == 0 &&
                         reinterpret_cast<std::uintptr_t>(output) % kVectorBytes == 0;
    const auto put = [&](auto vector, Output* to) HWY_ATTR {
        if constexpr (kCanStream) {
            if (streams) return hn::Stream(vector, lanes, to);
        }
        hn::StoreU(vector, lanes, to);
    };
    if (pass.packing.interleaves) {
        const auto red = plane(0);
        const auto green = plane(1);
        const auto blue = plane(2);
        for (std::int64_t next = 0; next < area; next += kLanes) {
            const std::int64_t at = std::min(next, area - kLanes);
            HWY_ALIGN std::array<Output, 3 * kLanes> pixels;
            hn::StoreInterleaved3(red(at), green(at), blue(at), lanes, pixels.data());
            for (std::int64_t i = 0; i < 3 * kLanes; i += kLanes)
                put(hn::Load(lanes, &pixels[i]), output + 3 * at + i);
        }
    } else {
        for (std::int32_t channel = 0; channel < pass.channels; ++channel, output += area) {
            const auto own = plane(channel);
            for (std::int64_t next = 0; next < area; next += kLanes) {
                const std::int64_t at = std::min(next, area - kLanes);
                put(own(at), output + at);
            }
        }
    }
    if (streams) hwy::FlushStream();
}

// The usual case, which is quicker for interleaving the bytes, and for meeting no NaN. A block is a whole
// number of vectors of each kind.
constexpr std::int64_t kBlockPixels = 64;

void pack_bytes_as_bfloat16(const PassRow& row) {
    using Words = hn::RebindToUnsigned<Floats>;
    const hn::Repartition<std::uint8_t, Floats> bytes;
    const hn::Repartition<std::uint16_t, Floats> halves;
    const Pass& pass = row.pass;
    const std::int64_t area = pass.columns.input;
    const auto* const input = reinterpret_cast<const std::uint8_t*>(row.input);
    auto* output = reinterpret_cast<std::uint16_t*>(row.output);
    const bool streams = pass.output_bytes() >= kSmallestStreamedBytes &&
                         reinterpret_cast<std::uintptr_t>(output) % sizeof(hn::Vec<Floats>) == 0;
    HWY_ALIGN float offsets[3 * kBlockPixels];
    HWY_ALIGN float scales[3 * kBlockPixels];
    const auto convert = [&](const std::uint8_t* from, std::int64_t count) HWY_ATTR {
        const auto rounded = [&](std::int64_t at) HWY_ATTR {
            const auto levels = hn::ConvertTo(
                Floats(), hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), from + at)));
            const auto bits = hn::BitCast(
                Words(), (levels - hn::Load(Floats(), offsets + at)) * hn::Load(Floats(), scales + at));
            return hn::BitCast(
                halves, bits + hn::Set(Words(), 0x7FFF) + (hn::ShiftRight<16>(bits) & hn::Set(Words(), 1)));
        };
        std::uint16_t* const to = std::exchange(output, output + count);
#pragma GCC unroll 12
        for (std::int64_t at = 0; at < count; at += 2 * kLanes) {
            const auto both = hn::ConcatOdd(halves, rounded(at + kLanes), rounded(at));
            streams ? hn::Stream(both, halves, to + at) : hn::StoreU(both, halves, to + at);
        }
    };
    for (std::int32_t channel = 0; channel < (pass.packing.interleaves ? 1 : pass.channels); ++channel) {
        for (int at = 0; at < 3 * kBlockPixels; ++at) {
            const Levels levels = pass.levels_of(pass.packing.interleaves ? at % 3 : channel);
            std::tie(offsets[at], scales[at]) = std::pair(levels.offset, levels.scale);
        }
        for (const std::uint8_t* from = input + channel * area; from < input + (channel + 1) * area;
             from += kBlockPixels) {
            HWY_ALIGN std::uint8_t pixels[3 * kBlockPixels];
            for (std::int64_t at = 0; pass.packing.interleaves && at < kBlockPixels; at += 4 * kLanes) {
                hn::StoreInterleaved3(hn::LoadU(bytes, from + at), hn::LoadU(bytes, from + area + at),
                                      hn::LoadU(bytes, from + 2 * area + at), bytes, pixels + 3 * at);
            }
            pass.packing.interleaves ? convert(pixels, 3 * kBlockPixels) : convert(from, kBlockPixels);
        }
    }
    if (streams) hwy::FlushStream();
}

template <Element kElement, class Output>
void pack_floats(const PassRow& row) {
    if (kElement == Element::BFloat16 && !row.pass.float_input && row.pass.normalizes &&
        row.pass.columns.input % kBlockPixels == 0)
        return pack_bytes_as_bfloat16(row);
    row.pass.float_input ? pack<kElement, float, Output>(row) : pack<kElement, std::uint8_t, Output>(row);
}

void run_any_packing(const PassRow& row) {
    const Pass& pass = row.pass;
    if (pass.columns.input < kLanes || (pass.packing.interleaves && pass.channels != 3))
        return run_packing_share(row, 0, 1);
    switch (pass.packing.element) {
        case Element::UInt8: return pack<Element::UInt8, std::uint8_t, std::uint8_t>(row);
        case Element::Float32: return pack_floats<Element::Float32, float>(row);
        case Element::Float16: return pack_floats<Element::Float16, std::uint16_t>(row);
        case Element::BFloat16: return pack_floats<Element::BFloat16, std::uint16_t>(row);
    }
}

#else

void run_any_packing(const PassRow& row) {
    run_packing_share(row, 0, 1);
}

#endif

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(run_any_packing);

void run_packing(const PassRow& row) {
    HWY_DYNAMIC_DISPATCH(run_any_packing)(row);
}

}  // namespace feedscope
#endif
