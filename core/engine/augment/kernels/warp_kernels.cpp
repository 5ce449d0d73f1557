#include <algorithm>

#include "feedscope/augment/kernels/pixel_kernels.h"
#include "feedscope/augment/kernels/pixel_ops.h"
#include "feedscope/resample/job.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/warp_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

// These are the steps of WarpMap. The picture is first copied with each pixel's channels in one word and its
// edges repeated, so that two neighbours are one load, from wherever a point falls.
#if HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 8>;
using Ints = hn::RebindToSigned<Floats>;
using Bytes = hn::Rebind<std::uint8_t, Floats>;
using Vec = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vec all(float value) {
    return hn::Set(Floats(), value);
}

using Words = hn::Vec<Ints>;
constexpr int kMargin = pixel_kernel::WarpMap::kMargin;
constexpr int kBefore = kMargin + 1;
constexpr int kAfter = kMargin + 4;

struct Framed {
    const std::int32_t* corner;  // the picture's own first pixel
    std::int32_t pitch;
};

template <int kChannels>
Framed framed(const PixelKernelPlanes<std::uint8_t>& planes, std::vector<float>& scratch) {
    const std::int32_t width = planes.width;
    const std::int32_t pitch = kBefore + width + kAfter;
    auto* const first = reinterpret_cast<std::int32_t*>(
        room_for(scratch, std::int64_t{pitch} * (kBefore + planes.height + kAfter)));
    std::int32_t* to = first + kBefore;
    for (std::int32_t y = -kBefore; y < planes.height + kAfter; ++y, to += pitch) {
        const std::uint8_t* line = planes.input + std::int64_t{std::clamp(y, 0, planes.height - 1)} * width;
        for (std::int32_t next = 0; next < width; next += kLanes) {
            const std::int32_t x = std::min(next, width - kLanes);
            const auto levels = [&](int channel) HWY_ATTR {
                return hn::PromoteTo(Ints(), hn::LoadU(Bytes(), line + channel * planes.area + x));
            };
            Words words = levels(0);
            if constexpr (kChannels == 3)
                words = words | hn::ShiftLeft<8>(levels(1)) | hn::ShiftLeft<16>(levels(2));
            hn::StoreU(words, Ints(), to + x);
        }
        std::fill_n(to - kBefore, kBefore, to[0]);
        std::fill_n(to + width, kAfter, to[width - 1]);
    }
    return {first + std::int64_t{kBefore} * pitch + kBefore, pitch};
}

// Where some neighbouring outputs fall along one axis.
struct Points {
    Points() = default;
    HWY_INLINE Points(const float* line, Vec across, float down, float size)
        : exact(hn::Min(hn::Max(all(line[0]) * across + all(line[1] * down + line[2]), all(-kMargin)),
                        all(size + kMargin))),
          whole(hn::Trunc(exact + all(kMargin)) - all(kMargin)),
          part(exact - whole) {}

    // Of the pixels before and after each point.
    HWY_INLINE void drop_outside(Vec* weights, float size) const {
        weights[0] = hn::IfThenElseZero(hn::And(whole >= all(0), whole < all(size)), weights[0]);
        weights[1] = hn::IfThenElseZero(hn::And(whole >= all(-1), whole < all(size - 1)), weights[1]);
    }
    HWY_INLINE auto has_both(float size) const { return hn::And(whole >= all(0), whole < all(size - 1)); }
    HWY_INLINE auto is_within(float size) const {
        return hn::And(exact >= all(-0.5F), exact < all(size - 0.5F));
    }

    Vec exact;
    Vec whole;
    Vec part;
};

template <class D>
HWY_INLINE hn::Vec<D> load_pairs(D lanes, const std::int32_t* base, const std::int32_t* offsets) {
    if constexpr (hn::MaxLanes(D()) == 2) {
        return hn::LoadU(lanes, base + *offsets);
    } else {
        const hn::Half<D> half;
        return hn::Combine(lanes, load_pairs(half, base, offsets + hn::MaxLanes(half) / 2),
                           load_pairs(half, base, offsets));
    }
}

// Each point's pixel and the next. Single loads are quicker than the gathers of many CPUs.
HWY_INLINE void fetch_two(const std::int32_t* base, const std::int32_t* offsets, Words* to) {
    const Words low = load_pairs(Ints(), base, offsets);
    const Words high = load_pairs(Ints(), base, offsets + kLanes / 2);
    to[0] = hn::ConcatEven(Ints(), high, low);
    to[1] = hn::ConcatOdd(Ints(), high, low);
}

HWY_INLINE Vec level_in(Words words, int channel) {
    const Words shifted = channel == 0   ? words
                          : channel == 1 ? hn::ShiftRight<8>(words)
                                         : hn::ShiftRight<16>(words);
    return hn::ConvertTo(Floats(), channel == 2 ? shifted : shifted & hn::Set(Ints(), 0xFF));
}

HWY_INLINE Vec linear(Vec a, Vec b, Vec part) {
    return a + (b - a) * part;
}

HWY_INLINE Vec cubic(Vec a, Vec b, Vec c, Vec d, Vec part) {
    const Vec before = a - b;
    const Vec after = c - d;
    return b + part * ((c - a) + part * ((before + before + after) - part * (before + after)));
}

// Beside this number, a whole one of less than 2^22 is the last bits. That is quicker than a conversion.
constexpr float kWholeBase = 0x1.8p23F;

HWY_INLINE Words with_base(Vec whole) {
    return hn::BitCast(Ints(), whole + all(kWholeBase));
}

// The values lie between −1 and 256.
HWY_INLINE void store_cut(Vec values, std::uint8_t* to) {
    hn::StoreU(
        hn::TruncateTo(Bytes(), hn::BitCast(hn::RebindToUnsigned<Ints>(), with_base(hn::Trunc(values)))),
        Bytes(), to);
}

// Calls `use(channel, values)` with each channel's outputs.
template <Warp::Blend kBlend, int kChannels, class Use>
HWY_INLINE void blend(const Points& rows, const Points& columns, float height, float width, Framed input,
                      const std::int32_t* offsets, const Vec* fills, const Use& use) {
    using enum Warp::Blend;
    constexpr int kSide = kBlend == PillowBicubic ? 4 : 2;
    Words around[kSide][kSide];
#pragma GCC unroll 8
    for (int at = 0; at < kSide * kSide; at += 2) {
        const std::int64_t from =
            (at / kSide - (kSide / 2 - 1)) * std::int64_t{input.pitch} + (at % kSide - (kSide / 2 - 1));
        fetch_two(input.corner + from, offsets, &around[at / kSide][at % kSide]);
    }
    Vec vertical[2] = {all(1) - rows.part, rows.part};
    Vec horizontal[2] = {all(1) - columns.part, columns.part};
    if (kBlend == Bilinear &&
        !hn::AllTrue(Floats(), hn::And(rows.has_both(height), columns.has_both(width)))) {
        rows.drop_outside(vertical, height);
        columns.drop_outside(horizontal, width);
    }
    const Vec weights[4] = {vertical[0] * horizontal[0], vertical[0] * horizontal[1],
                            vertical[1] * horizontal[0], vertical[1] * horizontal[1]};
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
        const auto at = [&](int row, int column) HWY_ATTR { return level_in(around[row][column], channel); };
        const Vec fill = fills[channel];
        if constexpr (kBlend == Bilinear) {
            const Vec sum =
                weights[0] * at(0, 0) + weights[1] * at(0, 1) + weights[2] * at(1, 0) + weights[3] * at(1, 1);
            use(channel,
                (sum - fill) * (weights[0] + weights[1] + weights[2] + weights[3]) + fill + all(0.5F));
            continue;
        }
        const auto line = [&](int row) HWY_ATTR {
            if constexpr (kSide == 4)
                return cubic(at(row, 0), at(row, 1), at(row, 2), at(row, 3), columns.part);
            return linear(at(row, 0), at(row, 1), columns.part);
        };
        const Vec value =
            kSide == 4 ? hn::Min(hn::Max(cubic(line(0), line(1), line(kSide - 2), line(kSide - 1), rows.part),
                                         all(0)),
                                 all(255))
                       : linear(line(0), line(1), rows.part);
        use(channel, hn::IfThenElse(hn::And(rows.is_within(height), columns.is_within(width)), value, fill));
    }
}

template <Warp::Blend kBlend, int kChannels>
void warp_by(const PassRow& row, std::vector<float>& scratch) {
    // Loads that follow their addresses' stores at once would wait for them, so a run's are all stored first.
    constexpr int kRun = 32;
    const PixelKernelPlanes<std::uint8_t> planes(row);
    const Framed input = framed<kChannels>(planes, scratch);
    const Warp warp = row.pass.warp;
    const auto height = static_cast<float>(planes.height);
    const auto width = static_cast<float>(planes.width);
    Vec fills[kChannels];
    for (int channel = 0; channel < kChannels; ++channel) fills[channel] = all(warp.fill.of(channel));
    Points rows[kRun];
    Points columns[kRun];
    HWY_ALIGN std::int32_t offsets[kRun][kLanes];
    for (std::int32_t y = 0; y < planes.height; ++y) {
        const float down = static_cast<float>(y) - 0.5F * (height - 1);
        for (std::int32_t first = 0; first < planes.width; first += kRun * kLanes) {
            const int count = std::min(kRun, (planes.width - first + kLanes - 1) / kLanes);
            const auto x_of = [&](int at) { return std::min(first + at * kLanes, planes.width - kLanes); };
            for (int at = 0; at < count; ++at) {
                const Vec across =
                    (all(static_cast<float>(x_of(at))) + hn::Iota(Floats(), 0)) - all(0.5F * (width - 1));
                rows[at] = Points(warp.row, across, down, height);
                columns[at] = Points(warp.column, across, down, width);
                hn::Store(
                    with_base(rows[at].whole * all(static_cast<float>(input.pitch)) + columns[at].whole) -
                        with_base(all(0)),
                    Ints(), offsets[at]);
            }
            for (int at = 0; at < count; ++at) {
                std::uint8_t* const to = planes.output + std::int64_t{y} * planes.width + x_of(at);
                blend<kBlend, kChannels>(rows[at], columns[at], height, width, input, offsets[at], fills,
                                         [&](int channel, Vec values)
                                             HWY_ATTR { store_cut(values, to + channel * planes.area); });
            }
        }
    }
}

template <int kChannels>
void warp_channels(const PassRow& row, std::vector<float>& scratch) {
    using enum Warp::Blend;
    if (row.pass.warp.blend == Bilinear) return warp_by<Bilinear, kChannels>(row, scratch);
    if (row.pass.warp.blend == PillowBilinear) return warp_by<PillowBilinear, kChannels>(row, scratch);
    warp_by<PillowBicubic, kChannels>(row, scratch);
}

bool warp_in_vectors(const PassRow& row, std::vector<float>& scratch) {
    // Offsets stay under 2^22.
    constexpr std::int32_t kLongestSide = 2000;
    const Pass& pass = row.pass;
    if (pass.warp.blend == Warp::Blend::None || pass.columns.input < kLanes ||
        (pass.channels != 1 && pass.channels != 3) ||
        std::max(pass.columns.input, pass.rows.input) > kLongestSide)
        return false;
    pass.channels == 1 ? warp_channels<1>(row, scratch) : warp_channels<3>(row, scratch);
    return true;
}

#else

bool warp_in_vectors(const PassRow& /*row*/, std::vector<float>& /*scratch*/) {
    return false;
}

#endif

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(warp_in_vectors);

bool warp_bytes(const PassRow& row, std::vector<float>& scratch) {
    return row.pass.pixel_kernel == PixelKernel::Warp && row.pass.encoding.bytes == 1 &&
           HWY_DYNAMIC_DISPATCH(warp_in_vectors)(row, scratch);
}

}  // namespace feedscope
#endif
