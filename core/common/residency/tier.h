#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "feedscope/base/enum_array.h"

namespace feedscope {

// In lookup order. Sessions store these numbers, and those of MissReason.
enum class Tier : std::uint8_t { Vram, Ram, Disk, Source };

inline constexpr std::array kTiers{Tier::Vram, Tier::Ram, Tier::Disk, Tier::Source};
inline constexpr std::array kKeepingTiers{Tier::Vram, Tier::Ram, Tier::Disk};

template <class Value>
using PerTier = EnumArray<Tier, Value, kTiers.size()>;

// As in JSON and SQL, then as shown to people.
constexpr std::string_view name_of(Tier tier) {
    return PerTier<std::string_view>{{"vram", "ram", "disk", "source"}}[tier];
}
constexpr std::string_view title_of(Tier tier) {
    return PerTier<std::string_view>{{"VRAM", "RAM", "Disk", "Source"}}[tier];
}

// Why a pick had to come from the source.
enum class MissReason : std::uint8_t { None, FirstUse, Evicted, NoRoom, TooLarge, TierOff };

constexpr std::string_view title_of(MissReason reason) {
    return EnumArray<MissReason, std::string_view, 6>{
        {"", "First use", "Evicted", "No room", "Too large", "Tier off"}}[reason];
}

// A sample comes to live in a tier, or with Source leaves the one that it was in.
struct Move {
    std::int64_t sample = 0;
    Tier to = Tier::Source;

    bool operator==(const Move&) const = default;
};

}  // namespace feedscope
