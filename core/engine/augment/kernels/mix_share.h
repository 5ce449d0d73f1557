#pragma once
#include <cstddef>
#include <cstdint>

#include "feedscope/augment/kernels/packing_pixels.h"

// Mixing the rows of a batch, as a GPU thread does it. nvcc compiles this header as C++17.
namespace feedscope {

// Who is mixed with whom, and by how much.
struct Pairing {
    std::int64_t rows = 0;
    bool is_opposite = false;  // otherwise a row's partner is the one before it
    float own = 1;
    float other = 0;

    FEEDSCOPE_HOST_DEVICE std::int64_t partner_of(std::int64_t row) const {
        return is_opposite ? rows - 1 - row : (row > 0 ? row : rows) - 1;
    }
    FEEDSCOPE_PER_ELEMENT float blend(float mine, float theirs) const {
        return arithmetic::with_one_nan(mine * own + theirs * other);
    }
};

// The work on one field of a whole batch.
struct MixRow {
    enum class Work : std::int32_t {
        Blend,  // these two in place
        Paste,
        SoftLabels,
    };

    Work work = Work::Blend;
    Packing::Element element = Packing::Element::Float32;
    Pairing pairing;
    std::byte* batch = nullptr;
    std::int64_t row_elements = 0;

    // What changes in a row: `height` lines of `width` elements from `first`, in each plane.
    std::int64_t first = 0;
    std::int64_t width = 0;
    std::int64_t height = 1;
    std::int64_t planes = 1;
    std::int64_t line_stride = 0;

    // For SoftLabels: each row's class, which is in range, and what it and the other classes get.
    const std::byte* labels = nullptr;
    std::int64_t label_bytes = 0;
    float on = 1;
    float off = 0;

    FEEDSCOPE_HOST_DEVICE std::int64_t items() const {
        return work == Work::SoftLabels ? pairing.rows * row_elements : planes * height * width;
    }
    // Lines count on through the planes.
    FEEDSCOPE_HOST_DEVICE std::int64_t start_of(std::int64_t line) const {
        return first + line / height * (row_elements / planes) + line % height * line_stride;
    }
    FEEDSCOPE_HOST_DEVICE std::int64_t class_of(std::int64_t row) const {
        std::int64_t label = 0;
        for (std::int64_t i = 0; i < label_bytes; ++i)
            label |= static_cast<std::int64_t>(labels[row * label_bytes + i]) << 8 * i;
        return label;
    }
    FEEDSCOPE_HOST_DEVICE float soft_label(std::int64_t row, bool is_own, bool is_partners) const {
        const float mine = is_own ? on : off;
        return pairing.partner_of(row) == row ? mine : pairing.blend(mine, is_partners ? on : off);
    }
};

// With the widest vectors that this CPU has.
void mix_on_host(const MixRow& mix);

namespace mix_share {

struct Bytes {
    using Type = std::uint8_t;
    static FEEDSCOPE_PER_ELEMENT Type blend(const Pairing& by, Type mine, Type theirs) {
        const float sum = static_cast<float>(mine) * by.own + static_cast<float>(theirs) * by.other;
        return static_cast<Type>(static_cast<std::int32_t>(sum + 0.5F));  // NOLINT(*-incorrect-roundings)
    }
};
struct Floats {
    using Type = float;
    static FEEDSCOPE_PER_ELEMENT Type blend(const Pairing& by, Type mine, Type theirs) {
        return by.blend(mine, theirs);
    }
};
struct Halves {
    using Type = std::uint16_t;
    static FEEDSCOPE_PER_ELEMENT Type blend(const Pairing& by, Type mine, Type theirs) {
        return to_float16(by.blend(arithmetic::from_float16(mine), arithmetic::from_float16(theirs)));
    }
};
struct BrainHalves {
    using Type = std::uint16_t;
    static FEEDSCOPE_PER_ELEMENT Type blend(const Pairing& by, Type mine, Type theirs) {
        return to_bfloat16(by.blend(arithmetic::from_bits<float>(std::uint32_t{mine} << 16),
                                    arithmetic::from_bits<float>(std::uint32_t{theirs} << 16)));
    }
};

// A thread takes a place through all the rows, so no other thread reads what it overwrites.
template <class Kind>
FEEDSCOPE_HOST_DEVICE void mix_places(const MixRow& mix, std::int64_t thread, std::int64_t threads) {
    using Type = typename Kind::Type;
    const Pairing by = mix.pairing;
    const std::int64_t stride = mix.row_elements;
    const bool pastes = mix.work == MixRow::Work::Paste;
    for (std::int64_t item = thread; item < mix.items(); item += threads) {
        Type* const place =
            reinterpret_cast<Type*>(mix.batch) + mix.start_of(item / mix.width) + item % mix.width;
        Type theirs = place[(by.rows - 1) * stride];
        for (std::int64_t row = 0; row < (by.is_opposite ? by.rows / 2 : by.rows); ++row) {
            const Type mine = place[row * stride];
            if (by.is_opposite) {
                Type& opposite = place[by.partner_of(row) * stride];
                theirs = opposite;
                opposite = pastes ? mine : Kind::blend(by, theirs, mine);
            }
            place[row * stride] = pastes ? theirs : Kind::blend(by, mine, theirs);
            theirs = mine;
        }
    }
}

}  // namespace mix_share

// Does the items `thread`, `thread + threads` and so on. Blend and Paste need two rows or more.
FEEDSCOPE_HOST_DEVICE inline void run_mix_share(const MixRow& mix, std::int64_t thread,
                                                std::int64_t threads) {
    using namespace mix_share;
    if (mix.work == MixRow::Work::SoftLabels) {
        for (std::int64_t item = thread; item < mix.items(); item += threads) {
            const std::int64_t row = item / mix.row_elements;
            const std::int64_t label = item % mix.row_elements;
            reinterpret_cast<float*>(mix.batch)[item] = mix.soft_label(
                row, label == mix.class_of(row), label == mix.class_of(mix.pairing.partner_of(row)));
        }
        return;
    }
    switch (mix.element) {
        case Packing::Element::UInt8: return mix_places<Bytes>(mix, thread, threads);
        case Packing::Element::Float32: return mix_places<Floats>(mix, thread, threads);
        case Packing::Element::Float16: return mix_places<Halves>(mix, thread, threads);
        case Packing::Element::BFloat16: return mix_places<BrainHalves>(mix, thread, threads);
    }
}

}  // namespace feedscope
