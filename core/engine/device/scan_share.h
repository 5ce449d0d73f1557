#pragma once
#include <cstddef>
#include <cstdint>

#include "feedscope/resample/axis.h"

// The guards' search for values that no model should get, shared among threads. nvcc compiles it as C++17.
namespace feedscope {

// Copied to the GPU and back as it is.
struct ScanRow {
    // As Dtype's, without Bool.
    enum class Element : std::uint8_t {
        Float32,
        Float16,
        Float64,
        BFloat16,
        Int8,
        Int16,
        Int32,
        Int64,
        UInt8,
        UInt16,
        UInt32
    };

    // What a loss passes over: torch's default in any field, and the usual value in a mask.
    static constexpr std::int64_t kIgnoreIndex = -100;
    static constexpr std::int64_t kIgnoredInMask = 255;

    const std::byte* values;
    std::int64_t count;
    Element element;
    // Of whole numbers, which are labels. With 0 classes they have no range.
    bool is_mask = false;
    std::int64_t classes = 0;

    // The results, which threads only ever set.
    bool has_bad = false;      // a NaN, an infinity, or a label that is not one of the classes
    bool has_counted = false;  // a label that a loss does not pass over

    FEEDSCOPE_HOST_DEVICE bool counts(std::int64_t label) const {
        return (label != kIgnoreIndex) & (!is_mask | (label != kIgnoredInMask));
    }
    FEEDSCOPE_HOST_DEVICE bool is_outside(std::int64_t label) const {
        return (classes > 0) & ((label < 0) | (label >= classes)) & counts(label);
    }
};

namespace scan_share {

// NaN and Inf alone have every bit of the exponent set, so adding one to it carries into the sign's place.
template <class Bits, int kMantissaBits>
FEEDSCOPE_HOST_DEVICE void scan_floats(ScanRow& row, std::int64_t thread, std::int64_t threads) {
    constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
    constexpr Bits kLowest = Bits{1} << kMantissaBits;
    const auto* const bits = reinterpret_cast<const Bits*>(row.values);
    Bits carries = 0;
    for (std::int64_t i = thread, count = row.count; i < count; i += threads)
        carries |= static_cast<Bits>((bits[i] & (kSign - kLowest)) + kLowest);
    if ((carries & kSign) != 0) row.has_bad = true;
}

template <class Label>
FEEDSCOPE_HOST_DEVICE void scan_labels(ScanRow& row, std::int64_t thread, std::int64_t threads) {
    const ScanRow rules = row;
    const auto* const labels = reinterpret_cast<const Label*>(row.values);
    int outside = 0;
    int counted = 0;
    for (std::int64_t i = thread; i < rules.count; i += threads) {
        outside |= static_cast<int>(rules.is_outside(labels[i]));
        counted |= static_cast<int>(rules.counts(labels[i]));
    }
    if (outside != 0) row.has_bad = true;
    if (counted != 0) row.has_counted = true;
}

}  // namespace scan_share

FEEDSCOPE_HOST_DEVICE inline void run_scan_share(ScanRow& row, std::int64_t thread, std::int64_t threads) {
    using Element = ScanRow::Element;
    using namespace scan_share;
    switch (row.element) {
        case Element::Float16: return scan_floats<std::uint16_t, 10>(row, thread, threads);
        case Element::BFloat16: return scan_floats<std::uint16_t, 7>(row, thread, threads);
        case Element::Float32: return scan_floats<std::uint32_t, 23>(row, thread, threads);
        case Element::Float64: return scan_floats<std::uint64_t, 52>(row, thread, threads);
        case Element::Int8: return scan_labels<std::int8_t>(row, thread, threads);
        case Element::Int16: return scan_labels<std::int16_t>(row, thread, threads);
        case Element::Int32: return scan_labels<std::int32_t>(row, thread, threads);
        case Element::Int64: return scan_labels<std::int64_t>(row, thread, threads);
        case Element::UInt8: return scan_labels<std::uint8_t>(row, thread, threads);
        case Element::UInt16: return scan_labels<std::uint16_t>(row, thread, threads);
        case Element::UInt32: return scan_labels<std::uint32_t>(row, thread, threads);
    }
}

// All of it, on the calling thread.
void scan_on_host(ScanRow& row);

}  // namespace feedscope
