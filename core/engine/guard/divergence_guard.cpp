#include "feedscope/guard/divergence_guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "feedscope/block/value_at.h"
#include "feedscope/guard/position.h"

namespace feedscope {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double distance_between(long double a, long double b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isnan(a) || std::isnan(b) ? kInfinity : static_cast<double>(std::abs(a - b));
}

}  // namespace

std::optional<Divergence> DivergenceGuard::compare(const ArrayView& found, const ArrayView& expected) const {
    const std::int64_t count = found.type.shape.element_count();
    if (const std::int64_t other = expected.type.shape.element_count(); count != other)
        return Divergence{std::nullopt, kInfinity, fmt::format("{} elements against {}", count, other)};
    if (count == 0 || (found.type.dtype == expected.type.dtype &&
                       std::memcmp(found.bytes, expected.bytes, found.type.bytes()) == 0))
        return std::nullopt;

    const auto at = [](const ArrayView& array, std::int64_t index) {
        return value_at<long double>(array.type.dtype, array.bytes, index);
    };
    std::int64_t worst = 0;
    double furthest = 0;
    for (std::int64_t index = 0; index < count; ++index) {
        const double distance = distance_between(at(found, index), at(expected, index));
        if (distance > furthest) std::tie(worst, furthest) = std::pair(index, distance);
    }
    if (furthest <= tolerance_) return std::nullopt;
    const std::string position = position_in(found.type.shape, worst);
    return Divergence{worst, furthest,
                      fmt::format("{:.9g} against {:.9g}{}{}", at(found, worst), at(expected, worst),
                                  position.empty() ? "" : " at ", position)};
}

std::optional<Divergence> difference(const ArrayView& first, const ArrayView& second) {
    if (first.type == second.type) return DivergenceGuard(0).compare(first, second);
    return Divergence{std::nullopt, kInfinity,
                      fmt::format("{} against {}", first.type.to_string(), second.type.to_string())};
}

void add_pair(Violation& violation, const Divergence& divergence, const ArrayView& first,
              const ArrayView& second, const std::string& pair) {
    violation.element = divergence.index;
    std::vector bytes(first.bytes, first.bytes + first.type.bytes());
    if (first.type != second.type) {
        violation.evidence = TensorBlock(std::move(bytes), first.type).with_name(violation.field);
        return;
    }
    bytes.insert(bytes.end(), second.bytes, second.bytes + second.type.bytes());
    violation.evidence = TensorBlock(std::move(bytes), {first.type.dtype, first.type.shape.stacked(2)})
                             .with_name(violation.field)
                             .with_attribute(Violation::kPair, pair);
}

Violation impurity(std::string_view how) {
    return {.guard = "purity",
            .context = "source",
            .message = fmt::format("Two reads of one sample differ: {}. Caching would freeze that "
                                   "randomness; it belongs in the transform",
                                   how)};
}

}  // namespace feedscope
