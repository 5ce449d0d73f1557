#include "feedscope/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "feedscope/base/text.h"

namespace feedscope {
namespace {

// From the largest down.
constexpr std::array<std::pair<std::string_view, std::int64_t>, 10> kByteUnits{{
    {"TiB", 1024 * kGiB},
    {"TB", 1'000'000'000'000},
    {"GiB", kGiB},
    {"GB", 1'000'000'000},
    {"MiB", kMiB},
    {"MB", 1'000'000},
    {"KiB", kKiB},
    {"kB", 1000},
    {"B", 1},
    {"", 1},
}};

}  // namespace

std::optional<Budget> Budget::parse(std::string_view text) {
    text = trimmed(text);
    double number = 0;
    const auto [rest, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (problem != std::errc() || !(number >= 0)) return std::nullopt;

    const std::string unit = lower_case(trimmed(text.substr(rest - text.data())));
    if (unit == "%") return number <= 100 ? std::optional(percent(number)) : std::nullopt;
    // A bare 0.5 could mean a half or half a gigabyte.
    if (unit.empty() && number != std::floor(number)) return std::nullopt;
    for (const auto& [name, size] : kByteUnits) {
        const double count = number * static_cast<double>(size);
        if (unit == lower_case(name) && count < 0x1p62) return bytes(std::llround(count));
    }
    return std::nullopt;
}

std::int64_t Budget::resolve(std::int64_t available) const {
    available = std::max<std::int64_t>(available, 0);
    if (percent_ > 0) return static_cast<std::int64_t>(static_cast<double>(available) * percent_ / 100);
    return std::min(bytes_, available);
}

std::string Budget::to_string() const {
    if (is_automatic_) return "auto";
    if (percent_ > 0) return fmt::format("{}%", percent_);
    if (bytes_ == 0) return "0";
    const auto* unit = std::find_if(kByteUnits.begin(), kByteUnits.end(),
                                    [&](const auto& candidate) { return bytes_ % candidate.second == 0; });
    return fmt::format("{}{}", bytes_ / unit->second, unit->first);
}

std::string format_bytes(std::int64_t bytes) {
    for (const auto& [name, size] : kByteUnits) {
        if (name.ends_with("iB") && bytes >= size) {
            return fmt::format("{} {}", format_figure(static_cast<double>(bytes) / static_cast<double>(size)),
                               name);
        }
    }
    return fmt::format("{} B", bytes);
}

std::string format_count(double count) {
    const std::string digits = fmt::to_string(fmt::group_digits(std::llround(std::abs(count))));
    return count <= -0.5 ? "-" + digits : digits;
}

std::string format_figure(double value) {
    if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf";
    const double size = std::abs(value);
    if (size == 0 || size >= 99.95) return format_count(value);
    return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string format_wide_figure(double value) {
    const double size = std::abs(value);
    const bool extreme = std::isfinite(value) && size > 0 && (size >= 1e6 || size < 1e-3);
    return extreme ? fmt::format("{:.2e}", value) : format_figure(value);
}

std::string format_clock(double seconds) {
    const auto whole = static_cast<std::int64_t>(std::max(seconds, 0.0));
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string format_percent(double share) {
    return fmt::format("{:.1f}", share * 100);
}

}  // namespace feedscope
