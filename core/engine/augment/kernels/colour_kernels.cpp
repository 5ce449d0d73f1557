#include <algorithm>

#include "feedscope/augment/kernels/pixel_kernels.h"
#include "feedscope/augment/kernels/pixel_ops.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "feedscope/augment/kernels/colour_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedscope::HWY_NAMESPACE {
namespace {

// These are the steps of colour_arithmetic.h, without the care for what no level can be. They need a fused
// multiply-add, which stands for its sum in doubles.
#if HWY_NATIVE_FMA && !HWY_HAVE_SCALABLE

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Bytes = hn::Repartition<std::uint8_t, Floats>;
using Vec = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vec all(float value) {
    return hn::Set(Floats(), value);
}

constexpr int kBlock = 512;

struct Pixels {
    Vec red;
    Vec green;
    Vec blue;
};

HWY_INLINE Vec in_range(Vec value) {
    return hn::Trunc(hn::Min(hn::Max(value, all(0)), all(255)));
}

HWY_INLINE Vec grey_of(const Pixels& pixels) {
    return hn::Trunc(hn::MulAdd(pixels.blue, all(0.114F),
                                hn::MulAdd(pixels.green, all(0.587F), pixels.red * all(0.2989F))));
}

HWY_INLINE Vec wrapped(Vec turns) {
    return turns - hn::Floor(turns);
}

HWY_INLINE Pixels with_hue_shifted(const Pixels& pixels, Vec turns) {
    const Vec one = all(1);
    const Vec red = pixels.red * all(1 / 255.0F);
    const Vec green = pixels.green * all(1 / 255.0F);
    const Vec blue = pixels.blue * all(1 / 255.0F);
    const Vec high = hn::Max(hn::Max(red, green), blue);
    const Vec range = high - hn::Min(hn::Min(red, green), blue);
    const auto is_red = high == red;
    const auto is_green = high == green;
    const Vec next = hn::IfThenElse(is_red, green, hn::IfThenElse(is_green, blue, red));
    const Vec last = hn::IfThenElse(is_red, blue, hn::IfThenElse(is_green, red, green));
    const Vec start = hn::IfThenZeroElse(is_red, hn::IfThenElse(is_green, all(2), all(4)));
    // Without a range, what is divided is 0.
    const Vec divisor = hn::Max(range, all(1e-9F));
    const Vec saturation = range / hn::Max(high, all(1e-9F));
    const Vec hue =
        wrapped((((high - last) / divisor + start) - (high - next) / divisor) * all(1.0F / 6) + one);

    const Vec sixths = wrapped(hue + turns) * all(6);
    const Vec whole = hn::Floor(sixths);
    const Vec part = saturation * (sixths - whole);
    const auto level = [&](Vec share)
                           HWY_ATTR { return hn::Trunc(hn::Min(share * high, one) * all(255.999F)); };
    const Vec most = hn::Trunc(high * all(255.999F));
    const Vec least = level(one - saturation);
    // In each sector one channel is the most, one the least, and one is on its way from one to the other.
    const auto sector = hn::ConvertTo(Ints(), whole);
    const auto is_odd = hn::RebindMask(Floats(), hn::TestBit(sector, hn::Set(Ints(), 1)));
    const Vec middle = level(hn::IfThenElse(is_odd, one - part, part + (one - saturation)));
    const Vec first = hn::IfThenElse(is_odd, middle, most);
    const Vec second = hn::IfThenElse(is_odd, most, middle);
    const auto from_green = hn::Abs(whole - all(2.5F)) < one;
    const auto from_blue = hn::Abs(whole - all(4.5F)) < one;
    return {hn::IfThenElse(from_green, least, hn::IfThenElse(from_blue, second, first)),
            hn::IfThenElse(from_green, first, hn::IfThenElse(from_blue, least, second)),
            hn::IfThenElse(from_green, second, hn::IfThenElse(from_blue, first, least))};
}

class Block {
public:
    // Pixels change alone, so they need not be in order: each lane of a vector of bytes goes to four vectors.
    HWY_INLINE void load(const std::uint8_t* from, std::int64_t stride, int count) {
        count_ = count;
        for (float* channel : channels_) {
            int at = 0;
            for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
                const auto words = hn::BitCast(Ints(), hn::LoadU(Bytes(), from + at));
#pragma GCC unroll 4
                for (int byte = 0; byte < 4; ++byte) {
                    const auto levels = hn::ShiftRightSame(words, 8 * byte) & hn::Set(Ints(), 0xFF);
                    hn::Store(hn::ConvertTo(Floats(), levels), Floats(), channel + at + byte * kLanes);
                }
            }
            if (at < count) std::fill_n(std::copy(from + at, from + count, channel + at), kLanes, 0);
            from += stride;
        }
    }

    HWY_INLINE void store(int channel, std::uint8_t* to) const {
        const float* const values = channels_[channel];
        const int count = count_;
        int at = 0;
        for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
            // Beside 2^23, a whole number is its own last bits.
            const auto bits = [&](int byte) HWY_ATTR {
                return hn::BitCast(Ints(), hn::Load(Floats(), values + at + byte * kLanes) + all(0x1p23F));
            };
            const auto words = (bits(0) & hn::Set(Ints(), 0xFF)) | hn::ShiftLeft<8>(bits(1)) |
                               hn::ShiftLeft<16>(bits(2)) | hn::ShiftLeft<24>(bits(3));
            hn::StoreU(hn::BitCast(Bytes(), words), Bytes(), to + at);
        }
        for (; at < count; ++at) to[at] = static_cast<std::uint8_t>(values[at]);
    }

    template <class Change>
    HWY_INLINE void change_pixels(const Change& change) {
        for (int at = 0, count = count_; at < count; at += kLanes) {
            const Pixels changed = change(pixels_at(at));
            hn::Store(changed.red, Floats(), channels_[0] + at);
            hn::Store(changed.green, Floats(), channels_[1] + at);
            hn::Store(changed.blue, Floats(), channels_[2] + at);
        }
    }

    template <class Change>
    HWY_INLINE void change_levels(const Change& change) {
        change_pixels([&](const Pixels& pixels) HWY_ATTR {
            return Pixels{change(pixels.red), change(pixels.green), change(pixels.blue)};
        });
    }

    HWY_INLINE float sum_of_greys(bool is_grey) const {
        const auto greys_at = [&](int at)
                                  HWY_ATTR { return is_grey ? pixels_at(at).red : grey_of(pixels_at(at)); };
        Vec sum = all(0);
        int at = 0;
        for (; at + kLanes <= count_; at += kLanes) sum += greys_at(at);
        if (at < count_) sum += hn::IfThenElseZero(hn::FirstN(Floats(), count_ - at), greys_at(at));
        return hn::GetLane(hn::SumOfLanes(Floats(), sum));
    }

private:
    HWY_INLINE Pixels pixels_at(int at) const {
        return {hn::Load(Floats(), channels_[0] + at), hn::Load(Floats(), channels_[1] + at),
                hn::Load(Floats(), channels_[2] + at)};
    }

    HWY_ALIGN float channels_[3][kBlock + kLanes];
    int count_ = 0;
};

void change_block(Block& block, ColourChange change, float mean) {
    using enum ColourChange::Kind;
    const Vec factor = all(change.factor);
    const Vec rest = all(change.rest);
    const auto blended = [&](Vec level, Vec grey)
                             HWY_ATTR { return in_range(hn::MulAdd(grey, rest, level * factor)); };
    switch (change.kind) {
        case Brightness:
            return block.change_levels([&](Vec level) HWY_ATTR { return in_range(level * factor); });
        case Contrast:
            return block.change_levels([&](Vec level) HWY_ATTR { return blended(level, all(mean)); });
        case Saturation:
            return block.change_pixels([&](const Pixels& pixels) HWY_ATTR {
                const Vec grey = grey_of(pixels);
                return Pixels{blended(pixels.red, grey), blended(pixels.green, grey),
                              blended(pixels.blue, grey)};
            });
        case Hue:
            return block.change_pixels([&](const Pixels& pixels)
                                           HWY_ATTR { return with_hue_shifted(pixels, factor); });
        case Grey:
            return block.change_pixels([&](const Pixels& pixels) HWY_ATTR {
                const Vec grey = grey_of(pixels);
                return Pixels{grey, grey, grey};
            });
        case Solarize:
            return block.change_levels(
                [&](Vec level) HWY_ATTR { return hn::IfThenElse(level >= factor, all(255) - level, level); });
        case Lift:
            return block.change_levels([&](Vec level) HWY_ATTR {
                return hn::IfThenElse(level < all(127.5F), in_range(level + factor), level);
            });
        case Posterize:
            return block.change_levels([&, inverse = all(1 / change.factor)](Vec level)
                                           HWY_ATTR { return hn::Trunc(level * inverse) * factor; });
    }
}

bool recolour_in_vectors(const PassRow& row) {
    const Colour colour = row.pass.colour;
    const PixelKernelPlanes<std::uint8_t> planes(row);
    const bool is_grey = row.pass.channels == 1;
    const float mean = colour.reads_sums ? colour::mean_grey(planes.sums_read, planes.area) : 0;
    if (colour.writes_sums) std::fill_n(planes.sums_written, Colour::kGreySums, 0);
    Block block;
    for (std::int64_t first = 0; first < planes.area; first += kBlock) {
        block.load(planes.input + first, is_grey ? 0 : planes.area,
                   static_cast<int>(std::min<std::int64_t>(kBlock, planes.area - first)));
        for (int i = 0; i < colour.count; ++i) change_block(block, colour.changes[i], mean);
        for (int channel = 0; channel < colour.output_channels; ++channel)
            block.store(channel, planes.output + channel * planes.area + first);
        if (colour.writes_sums) *planes.sums_written += block.sum_of_greys(is_grey);
    }
    return true;
}

#else

bool recolour_in_vectors(const PassRow& /*row*/) {
    return false;
}

#endif

}  // namespace
}  // namespace feedscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedscope {

HWY_EXPORT(recolour_in_vectors);

bool recolour_bytes(const PassRow& row) {
    return row.pass.pixel_kernel == PixelKernel::Colour && row.pass.encoding.bytes == 1 &&
           HWY_DYNAMIC_DISPATCH(recolour_in_vectors)(row);
}

}  // namespace feedscope
#endif
