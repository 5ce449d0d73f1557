#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace feedscope {

enum class Dtype : std::uint8_t {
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
    UInt32,
    Bool
};

struct DtypeFacts {
    std::string_view name;
    std::int64_t size;
    std::string_view npy;  // empty where NumPy has no such type
};

// In the order of the enumerators.
inline constexpr std::array<DtypeFacts, 12> kDtypeFacts{{
    {"float32", 4, "<f4"},
    {"float16", 2, "<f2"},
    {"float64", 8, "<f8"},
    {"bfloat16", 2, ""},
    {"int8", 1, "|i1"},
    {"int16", 2, "<i2"},
    {"int32", 4, "<i4"},
    {"int64", 8, "<i8"},
    {"uint8", 1, "|u1"},
    {"uint16", 2, "<u2"},
    {"uint32", 4, "<u4"},
    {"bool", 1, "|b1"},
}};

constexpr const DtypeFacts& facts_of(Dtype dtype) {
    return kDtypeFacts[static_cast<std::size_t>(dtype)];
}
constexpr std::string_view name_of(Dtype dtype) {
    return facts_of(dtype).name;
}
constexpr std::int64_t size_of(Dtype dtype) {
    return facts_of(dtype).size;
}
constexpr bool is_floating(Dtype dtype) {
    return dtype <= Dtype::BFloat16;
}
constexpr std::optional<Dtype> dtype_named(std::string_view name) {
    for (std::size_t i = 0; i < kDtypeFacts.size(); ++i) {
        if (kDtypeFacts[i].name == name) return static_cast<Dtype>(i);
    }
    return std::nullopt;
}

// The two 16-bit floats have no C++ type.
template <class T>
constexpr Dtype dtype_of() {
    constexpr std::array kIsDtype{std::is_same_v<T, float>,         false,
                                  std::is_same_v<T, double>,        false,
                                  std::is_same_v<T, std::int8_t>,   std::is_same_v<T, std::int16_t>,
                                  std::is_same_v<T, std::int32_t>,  std::is_same_v<T, std::int64_t>,
                                  std::is_same_v<T, std::uint8_t>,  std::is_same_v<T, std::uint16_t>,
                                  std::is_same_v<T, std::uint32_t>, std::is_same_v<T, bool>};
    constexpr auto kIndex = std::find(kIsDtype.begin(), kIsDtype.end(), true) - kIsDtype.begin();
    static_assert(kIndex < std::ssize(kDtypeFacts), "no dtype holds this type");
    return static_cast<Dtype>(kIndex);
}

}  // namespace feedscope
