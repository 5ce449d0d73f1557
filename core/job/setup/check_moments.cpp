#include "feedscope/setup/check_moments.h"

#include <algorithm>
#include <cmath>

#include "feedscope/block/value_at.h"

namespace feedscope {
namespace {

// From sums of the values' distances from `origin`.
Moments from_sums(double count, double origin, double sum, double squares) {
    if (count == 0) return {};
    return {count, origin + sum / count, std::max(0.0, squares - sum * sum / count)};
}

// Blocks of a fixed length are what the compiler vectorises.
Moments of_bytes(const std::uint8_t* values, std::int64_t size) {
    constexpr std::int64_t kBlock = 256;
    std::uint64_t sum = 0;
    std::uint64_t squares = 0;
    const auto add = [&](const std::uint8_t* block, std::int64_t length) {
        std::uint32_t block_sum = 0;
        std::uint32_t block_squares = 0;
        for (std::int64_t i = 0; i < length; ++i) {
            block_sum += block[i];
            block_squares += block[i] * block[i];
        }
        sum += block_sum;
        squares += block_squares;
    };
    const std::int64_t whole = size - size % kBlock;
    for (std::int64_t first = 0; first < whole; first += kBlock) add(values + first, kBlock);
    add(values + whole, size - whole);
    return from_sums(static_cast<double>(size), 0, static_cast<double>(sum), static_cast<double>(squares));
}

}  // namespace

Moments Moments::of(Dtype dtype, const std::byte* elements, std::int64_t size) {
    if (dtype == Dtype::UInt8) return of_bytes(reinterpret_cast<const std::uint8_t*>(elements), size);
    std::int64_t count = 0;
    double origin = 0;
    double sum = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < size; ++i) {
        const auto value = value_at<double>(dtype, elements, i);
        if (!std::isfinite(value)) continue;
        if (count++ == 0) origin = value;
        sum += value - origin;
        squares += (value - origin) * (value - origin);
    }
    return from_sums(static_cast<double>(count), origin, sum, squares);
}

void Moments::add(const Moments& other) {
    if (other.count == 0) return;
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + distance * count * share * distance;
    mean += distance * share;
    count += other.count;
}

double Moments::deviation() const {
    return count > 0 ? std::sqrt(squares / count) : 0;
}

}  // namespace feedscope
