#pragma once
#include <array>
#include <cstddef>

namespace feedscope {

// One value for each of an enumeration's first N enumerators.
template <class Enum, class Value, std::size_t N>
struct EnumArray {
    std::array<Value, N> values{};

    constexpr Value& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
    constexpr const Value& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }

    constexpr Value sum() const {
        Value total{};
        for (const Value& value : values) total += value;
        return total;
    }
    constexpr EnumArray& operator+=(const EnumArray& other) {
        for (std::size_t i = 0; i < N; ++i) values[i] += other.values[i];
        return *this;
    }
    bool operator==(const EnumArray&) const = default;
};

}  // namespace feedscope
