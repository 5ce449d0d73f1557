#include "feedscope/pick/sampler.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <vector>

#include "feedscope/pick/rng.h"

namespace feedscope {
namespace {

constexpr int kRounds = 6;
// Halves narrower than four bits mix poorly.
constexpr int kFewestBits = 8;

std::int64_t checked(std::int64_t index, std::int64_t size) {
    if (index < 0 || index >= size) {
        throw std::out_of_range(fmt::format("expected an index below {}, found {}", size, index));
    }
    return index;
}

// The round function: `bits` well-mixed bits.
std::uint64_t scramble(std::uint64_t half, std::uint64_t epoch_key, int round, int bits) {
    std::uint64_t mixed = (half ^ (epoch_key + 0x9E3779B97F4A7C15 * round)) * 0xD6E8FEB86659FD93;
    mixed = (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9;
    return mixed >> (64 - bits);
}

}  // namespace

std::int64_t SequentialSampler::pick_at(std::uint64_t /*epoch*/, std::int64_t position) const {
    return checked(position, size_);
}

std::int64_t SequentialSampler::position_of(std::uint64_t /*epoch*/, std::int64_t pick) const {
    return pick >= 0 && pick < size_ ? pick : -1;
}

RandomSampler::RandomSampler(std::int64_t size, std::uint64_t seed) : size_(size), key_(split_mix(seed)) {
    const auto largest = static_cast<std::uint64_t>(std::max<std::int64_t>(size - 1, 0));
    const int bits = std::max(static_cast<int>(std::bit_width(largest)), kFewestBits);
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
}

std::uint64_t RandomSampler::key_of(std::uint64_t epoch) const noexcept {
    std::uint64_t state = key_ ^ epoch;
    return split_mix(state);
}

template <bool Forward>
inline std::int64_t RandomSampler::through_network(std::uint64_t epoch_key,
                                                   std::int64_t index) const noexcept {
    std::uint64_t high = index >> low_bits_;
    std::uint64_t low = index & ((std::int64_t{1} << low_bits_) - 1);
#pragma GCC unroll 6
    for (int i = 0; i < kRounds; ++i) {
        const int round = Forward ? i : kRounds - 1 - i;
        if (round % 2 == 0) {
            high ^= scramble(low, epoch_key, round, high_bits_);
        } else {
            low ^= scramble(high, epoch_key, round, low_bits_);
        }
    }
    return static_cast<std::int64_t>(high << low_bits_ | low);
}

template <bool Forward>
std::int64_t RandomSampler::permute(std::uint64_t epoch, std::int64_t index) const {
    const std::uint64_t epoch_key = key_of(epoch);
    checked(index, size_);
    do {
        index = through_network<Forward>(epoch_key, index);
    } while (index >= size_);
    return index;
}

// All walk together, so that no branch depends on where one of them lands. Any outside the range become -1.
template <bool Forward>
void RandomSampler::permute_all(std::uint64_t epoch, std::span<std::int64_t> indices) const {
    const std::uint64_t epoch_key = key_of(epoch);
    std::vector<std::int64_t*> walking(indices.size());
    std::size_t inside = 0;
    for (std::int64_t& index : indices) {
        if (index >= 0 && index < size_) {
            walking[inside++] = &index;
        } else {
            index = -1;
        }
    }
    walking.resize(inside);
    while (!walking.empty()) {
        for (std::int64_t* index : walking) *index = through_network<Forward>(epoch_key, *index);
        std::size_t outside = 0;
        for (std::int64_t* index : walking) {
            walking[outside] = index;
            outside += *index >= size_ ? 1 : 0;
        }
        walking.resize(outside);
    }
}

void RandomSampler::picks_at(std::uint64_t epoch, std::span<std::int64_t> positions) const {
    for (const std::int64_t position : positions) checked(position, size_);
    permute_all<true>(epoch, positions);
}

void RandomSampler::positions_of(std::uint64_t epoch, std::span<std::int64_t> picks) const {
    permute_all<false>(epoch, picks);
}

std::int64_t RandomSampler::pick_at(std::uint64_t epoch, std::int64_t position) const {
    return permute<true>(epoch, position);
}

std::int64_t RandomSampler::position_of(std::uint64_t epoch, std::int64_t pick) const {
    return pick >= 0 && pick < size_ ? permute<false>(epoch, pick) : -1;
}

}  // namespace feedscope
