#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feedscope {

inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;
inline constexpr std::int64_t kGiB = 1024 * kMiB;

// For value >= 0 and step > 0.
constexpr std::int64_t divide_up(std::int64_t value, std::int64_t step) {
    return (value + step - 1) / step;
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) {
    return divide_up(value, step) * step;
}

// A tier's allowance: a number of bytes, or a percentage of what is available. The default is off.
class Budget {
public:
    constexpr Budget() = default;
    static constexpr Budget bytes(std::int64_t count) { return {count, 0}; }
    static constexpr Budget percent(double of_available) { return {0, of_available}; }
    // "auto": at most this percentage, and less where its owner sees fit.
    static constexpr Budget automatic(double most) { return {0, most, true}; }

    // Reads "50%", "512MiB", "2 GB" or a number of bytes, in any letter case.
    static std::optional<Budget> parse(std::string_view text);

    // Never more than `available`.
    std::int64_t resolve(std::int64_t available) const;
    Budget half() const { return {bytes_ / 2, percent_ / 2, is_automatic_}; }
    bool exceeds(std::int64_t available) const { return bytes_ > available; }
    bool is_off() const { return bytes_ == 0 && percent_ == 0; }
    bool is_automatic() const { return is_automatic_; }

    // "auto", or text that parse() reads back exactly.
    std::string to_string() const;
    bool operator==(const Budget&) const = default;

private:
    constexpr Budget(std::int64_t bytes, double percent, bool is_automatic = false)
        : bytes_(bytes), percent_(percent), is_automatic_(is_automatic) {}

    std::int64_t bytes_ = 0;
    double percent_ = 0;
    bool is_automatic_ = false;
};

// The window, the report and the terminal all spell figures through these.
std::string format_bytes(std::int64_t bytes);  // "1.75 GiB"
std::string format_count(double count);        // "2,803"
std::string format_figure(double value);   // three significant digits, no exponent: "0.042", "38.7", "1,204"
std::string format_clock(double seconds);  // "1:36", "2:05:09"
std::string format_counted(std::int64_t count, std::string_view noun);  // "1 step", "1,200 steps"

// As format_figure, but with an exponent where that would be unreadable, as for a diverging loss.
std::string format_wide_figure(double value);

// "38.7", for a share from 0 to 1.
std::string format_percent(double share);

}  // namespace feedscope
