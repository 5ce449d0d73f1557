#include <hwy/cache_control.h>

#include <algorithm>
#include <array>

#include "feedscope/augment/kernels/halves_from_rgb.h"
#include "feedscope/augment/kernels/packing_pixels.h"
#include "feedscope/augment/packing.h"
#include "feedscope/resample/job.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/packing_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "feedscope/resample/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE

namespace hn = hwy::HWY_NAMESPACE;
using Element = Packing::Element;
using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToSigned<Floats>;
using Halves = hn::Rebind<std::uint16_t, Floats>;
constexpr auto kFloatLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));

HWY_INLINE hn::Vec<Words> ints(std::int32_t value) {
    return hn::Set(Words(), value);
}

// The same steps as to_bfloat16() and to_float16(). Highway's own conversions truncate on some CPUs.
template <int kDropped>
HWY_INLINE hn::Vec<Words> rounded_off(hn::Vec<Words> size) {
    const auto is_odd = hn::And(hn::ShiftRight<kDropped>(size), ints(1));
    return hn::ShiftRight<kDropped>(hn::Add(hn::Add(size, ints((1 << (kDropped - 1)) - 1)), is_odd));
}

template <Element kElement>
HWY_INLINE hn::Vec<Halves> to_halves(hn::Vec<Floats> values) {
    constexpr std::int32_t kRebias = (127 - 15) << 23;
    const auto bits = hn::BitCast(Words(), values);
    const auto size = hn::And(bits, ints(0x7FFFFFFF));
    auto rounded = rounded_off<16>(size);
    if constexpr (kElement == Element::Float16) {
        const auto half = hn::Set(Floats(), 0.5F);
        const auto denormal =
            hn::Sub(hn::BitCast(Words(), hn::Add(hn::Abs(values), half)), hn::BitCast(Words(), half));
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
                values = hn::ConvertTo(Floats(), hn::PromoteTo(Words(), loaded));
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
    constexpr std::size_t kVectorBytes = kFloatLanes * sizeof(Output);
    constexpr bool kCanStream = kVectorBytes >= 16;
    const bool streams = kCanStream && pass.output_bytes() >= kSmallestStreamedBytes &&
                         area % kFloatLanes == 0 &&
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
        for (std::int64_t next = 0; next < area; next += kFloatLanes) {
            const std::int64_t at = std::min(next, area - kFloatLanes);
            HWY_ALIGN std::array<Output, 3 * kFloatLanes> pixels;
            hn::StoreInterleaved3(red(at), green(at), blue(at), lanes, pixels.data());
            for (std::int64_t i = 0; i < 3 * kFloatLanes; i += kFloatLanes)
                put(hn::Load(lanes, &pixels[i]), output + 3 * at + i);
        }
    } else {
        for (std::int32_t channel = 0; channel < pass.channels; ++channel, output += area) {
            const auto own = plane(channel);
            for (std::int64_t next = 0; next < area; next += kFloatLanes) {
                const std::int64_t at = std::min(next, area - kFloatLanes);
                put(own(at), output + at);
            }
        }
    }
    if (streams) hwy::FlushStream();
}

#ifdef FEEDSCOPE_STORES_HALVES
bool pack_rgb_as_halves(const PassRow& row) {
    const std::optional<HalvesForm> form = halves_from_rgb(row.pass);
    if (!form || row.pass.columns.input < kLanes) return false;
    const std::array levels{row.pass.levels_of(0), row.pass.levels_of(1), row.pass.levels_of(2)};
    const auto* const input = reinterpret_cast<const std::uint8_t*>(row.input);
    const std::int64_t area = row.pass.columns.input;
    return with_halves_writer(
        *form, levels.data(), reinterpret_cast<std::uint16_t*>(row.output), area, area,
        [input, area](const auto write) HWY_ATTR {
            for (std::int64_t next = 0; next < area; next += kLanes) {
                const std::int64_t at = std::min(next, area - kLanes);
                const auto plane = [&](int channel) HWY_ATTR {
                    return hn::PromoteTo(
                        Ints(), hn::LoadU(hn::Rebind<std::uint8_t, Ints>(), input + channel * area + at));
                };
                write(at, plane(0), plane(1), plane(2));
            }
        });
}
#endif

template <Element kElement, class Output>
void pack_floats(const PassRow& row) {
    row.pass.float_input ? pack<kElement, float, Output>(row) : pack<kElement, std::uint8_t, Output>(row);
}

void run_any_packing(const PassRow& row) {
    const Pass& pass = row.pass;
#ifdef FEEDSCOPE_STORES_HALVES
    if (pack_rgb_as_halves(row)) return;
#endif
    if (pass.columns.input < kFloatLanes || (pass.packing.interleaves && pass.channels != 3))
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
