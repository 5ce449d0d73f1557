#include "feedscope/script/array_figures.h"

#include <algorithm>
#include <span>

#include "feedscope/block/value_at.h"

namespace feedscope {
namespace {

constexpr std::int64_t kRunBytes = 256;
constexpr std::int64_t kRunsAtOnce = 32;
constexpr std::size_t kLanes = 16;

class Hasher {
    using Lanes = std::array<std::uint64_t, 8>;

public:
    // All but the last stretch are whole runs.
    void add(std::span<const std::byte> bytes) {
        Lanes lanes = lanes_;
        const auto take = [&](const std::byte* words) {
            for (std::int64_t lane = 0; lane < std::ssize(lanes); ++lane)
                lanes[lane] = mixed(lanes[lane], element_at<std::uint64_t>(words, lane));
        };
        for (; bytes.size() >= sizeof lanes; bytes = bytes.subspan(sizeof lanes)) take(bytes.data());
        if (!bytes.empty()) {
            std::array<std::byte, sizeof lanes> last{};
            std::ranges::copy(bytes, last.begin());
            take(last.data());
        }
        lanes_ = lanes;
    }

    std::uint64_t end(const ArrayType& type) const {
        std::uint64_t hash = size_of(type.dtype);
        for (const std::int64_t length : type.shape.dims()) hash = mixed(hash, length);
        for (const std::uint64_t lane : lanes_) hash = mixed(mixed(hash, lane), 0);
        return hash;
    }

private:
    static std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
        return std::rotl((hash ^ word) * 0x9E3779B97F4A7C15, 29);
    }

    Lanes lanes_{1, 2, 3, 4, 5, 6, 7, 8};
};

ArrayFigures figures_with_care(Dtype dtype, const std::byte* bytes, std::int64_t count) {
    ArrayFigures figures;
    for (std::int64_t i = 0; i < count; ++i) {
        const auto value = value_at<double>(dtype, bytes, i);
        figures.merge(std::isfinite(value)
                          ? ArrayFigures{.count = 1, .min = value, .max = value, .mean = value}
                          : ArrayFigures{.has_non_finite = true});
    }
    return figures;
}

// The loop is left to the compiler's vectoriser. It sums distances from the first value, which keeps their
// squares small.
template <Dtype Type, class Number>
ArrayFigures figures_quickly(const std::byte* bytes, std::int64_t count) {
    const auto whole = static_cast<std::int64_t>(count / kLanes * kLanes);
    const auto first = value_at<Number>(Type, bytes, 0);
    std::array<Number, kLanes> least, greatest, sums{}, squares{};
    least.fill(first);
    greatest.fill(first);
    for (std::int64_t at = 0; at < whole; at += kLanes) {
#pragma omp simd
        for (std::size_t i = 0; i < kLanes; ++i) {
            const auto value = value_at<Number>(Type, bytes, at + static_cast<std::int64_t>(i));
            least[i] = value < least[i] ? value : least[i];
            greatest[i] = value > greatest[i] ? value : greatest[i];
            sums[i] += value - first;
            squares[i] += (value - first) * (value - first);
        }
    }
    double sum = 0;
    double square = 0;
    for (std::size_t i = 0; i < kLanes; ++i)
        std::tie(sum, square) = std::pair(sum + sums[i], square + squares[i]);
    if (whole == 0 || !std::isfinite(square)) return figures_with_care(Type, bytes, count);
    const double shift = sum / static_cast<double>(whole);
    ArrayFigures figures{.count = whole,
                         .min = std::ranges::min(least),
                         .max = std::ranges::max(greatest),
                         .mean = first + shift,
                         .squares = std::max(square - sum * shift, 0.0)};
    figures.merge(figures_with_care(Type, bytes + whole * size_of(Type), count - whole));
    return figures;
}

template <std::size_t... Types>
constexpr auto quick_ways(std::index_sequence<Types...> /*types*/) {
    return std::array{figures_quickly<
        Dtype{Types},
        std::conditional_t<Dtype{Types} == Dtype::Float32 || size_of(Dtype{Types}) < 4, float, double>>...};
}

}  // namespace

void ArrayFigures::merge(const ArrayFigures& other) {
    is_sampled |= other.is_sampled;
    has_non_finite |= other.has_non_finite;
    if (other.count == 0) return;
    const double apart = other.mean - mean;
    const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
    squares += other.squares + (count > 0 ? apart * apart * share * static_cast<double>(count) : 0);
    mean += apart * share;
    count += other.count;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
}

ArrayFigures figures_of(const StridedArray& array, std::int64_t most) {
    static constexpr auto kWays = quick_ways(std::make_index_sequence<kDtypeFacts.size()>());
    const StridedArray dense = array.has_gaps() ? row_major_copy(array) : array;
    const std::int64_t elements = dense.type.shape.element_count();
    const std::int64_t size = dense.type.bytes();
    // An odd stride does not keep meeting the same columns.
    const std::int64_t stride =
        kRunBytes * (elements > most ? elements / std::max<std::int64_t>(most / 8, 1) | 1 : 1);
    ArrayFigures figures{.is_sampled = elements > most};
    Hasher hasher;
    alignas(64) std::array<std::byte, kRunBytes * kRunsAtOnce> runs;
    for (std::int64_t at = 0; at < size;) {
        const std::span stretch(dense.memory.get() + at, std::min(stride * kRunsAtOnce, size - at));
        hasher.add(stretch);
        std::int64_t filled = 0;
        for (std::int64_t run = 0; run < std::ssize(stretch); run += stride) {
            const std::int64_t length = std::min(kRunBytes, std::ssize(stretch) - run);
            std::memcpy(&runs[filled], &stretch[run], length);
            filled += length;
        }
        figures.merge(kWays[static_cast<std::size_t>(dense.type.dtype)](runs.data(),
                                                                        filled / size_of(dense.type.dtype)));
        at += std::ssize(stretch);
    }
    figures.checksum = hasher.end(dense.type);
    return figures;
}

std::vector<std::int64_t> count_in_rows(const StridedArray& array, std::int64_t value) {
    const StridedArray dense = row_major(array);
    std::vector<std::int64_t> counts(array.row_count());
    const std::int64_t width = counts.empty() ? 0 : array.type.shape.element_count() / array.row_count();
    for (std::int64_t at = 0; std::int64_t & count : counts) {
        for (const std::int64_t end = at + width; at < end; ++at)
            count += static_cast<std::int64_t>(value_at<double>(array.type.dtype, dense.memory.get(), at) ==
                                               static_cast<double>(value));
    }
    return counts;
}

}  // namespace feedscope
