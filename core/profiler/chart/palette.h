#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "feedscope/trace/batch_trace.h"

namespace feedscope {

// What a colour stands for. The window and the report take every colour from here.
enum class Ink : std::uint8_t {
    Vram,
    Ram,
    Disk,
    Source,
    Read,
    Decode,
    Transform,
    Collate,
    Transfer,
    Compute,
    Wait,
    Violation,
    Accent,
    Selection,
    Window,
    Page,
    Rule,
    Grid,
    Text,
    Secondary
};

struct Swatch {
    std::string_view name;
    std::uint32_t light = 0;  // 0xRRGGBB
    std::uint32_t dark = 0;
};

inline constexpr EnumArray<Ink, Swatch, 20> kPalette{{{
    {"vram", 0x43388F, 0x8B7BEA},      {"ram", 0x23939A, 0x2FA9A8},       {"disk", 0xB2DBA5, 0xC0E6B2},
    {"source", 0xB08C7A, 0xA07A66},    {"read", 0x86C5F0, 0x9AD0F5},      {"decode", 0x2A6FBA, 0x3F82D0},
    {"transform", 0x1E7A4F, 0x4FBF8B}, {"collate", 0xE8CF45, 0xEBD65A},   {"transfer", 0xA8508F, 0xC86FB0},
    {"compute", 0xB4BAC2, 0x626973},   {"wait", 0xDD6B1A, 0xEE7F2D},      {"violation", 0xC2262E, 0xFF6B72},
    {"accent", 0x2F6FC4, 0x6AA5F0},    {"selection", 0xDBE7F8, 0x2C4262}, {"window", 0xF0F1F2, 0x2A2D32},
    {"page", 0xFFFFFF, 0x1C1E22},      {"rule", 0xCDD0D5, 0x3E424A},      {"grid", 0xE9EBEE, 0x2D3036},
    {"text", 0x1D2126, 0xE3E5E9},      {"secondary", 0x626973, 0x9AA1AB},
}}};

constexpr Ink ink_of(Tier tier) {
    return PerTier<Ink>{{Ink::Vram, Ink::Ram, Ink::Disk, Ink::Source}}[tier];
}

constexpr Ink ink_of(Stage stage) {
    return PerStage<Ink>{{Ink::Read, Ink::Decode, Ink::Transform, Ink::Collate, Ink::Transfer}}[stage];
}

}  // namespace feedscope
