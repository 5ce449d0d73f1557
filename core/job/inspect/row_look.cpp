#include "feedscope/inspect/row_look.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Facts = nlohmann::json;
using TokenKind = TokenRun::Kind;

constexpr std::size_t kLargestFacts = kMiB;
constexpr std::size_t kLongestFact = 400;
constexpr std::size_t kMostDimensions = 8;
constexpr std::size_t kMostMarks = 2000;  // of boxes, and of points
constexpr std::size_t kMostWaveColumns = 1024;
constexpr std::int64_t kLargestCount = 1 << 30;
constexpr std::size_t kLongestToken = 32;

bool is_inside_character(std::string_view text, std::size_t at) {
    return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80;
}

std::string_view head_of(std::string_view text, std::size_t bytes) {
    while (bytes > 0 && is_inside_character(text, bytes)) --bytes;
    return text.substr(0, bytes);
}

std::string_view tail_of(std::string_view text, std::size_t bytes) {
    std::size_t start = text.size() - bytes;
    while (is_inside_character(text, start)) ++start;
    return text.substr(start);
}

const Facts& member(const Facts& facts, const char* key) {
    static const Facts none;
    const auto found = facts.find(key);
    return found == facts.end() ? none : *found;
}

// At most `most` of them; none of what is no array.
std::span<const Facts> items_of(const Facts& list, std::size_t most = SIZE_MAX) {
    if (!list.is_array()) return {};
    return std::span(list.get_ref<const Facts::array_t&>()).first(std::min(list.size(), most));
}

std::string words_of(const Facts& fact) {
    if (fact.is_number()) return fact.dump();
    return fact.is_string() ? std::string(head_of(fact.get_ref<const std::string&>(), kLongestFact)) : "";
}

std::int64_t count_of(const Facts& fact) {
    return fact.is_number() ? std::llround(std::clamp<double>(fact.get<double>(), 0, kLargestCount)) : 0;
}

bool starts_with_numbers(const Facts& list, std::size_t count) {
    const std::span first = items_of(list, count);
    return first.size() == count && std::ranges::all_of(first, &Facts::is_number);
}

Overlays overlays_of(const Facts& facts) {
    Overlays overlays;
    for (const Facts& box : items_of(member(facts, "boxes"), kMostMarks)) {
        if (!starts_with_numbers(box, 4)) continue;
        const auto [left, right] = std::minmax({box[0].get<double>(), box[2].get<double>()});
        const auto [top, bottom] = std::minmax({box[1].get<double>(), box[3].get<double>()});
        if (left > 1 || top > 1 || right < 0 || bottom < 0) {
            ++overlays.outside;
        } else {
            overlays.boxes.push_back({std::max(left, 0.0), std::max(top, 0.0), std::min(right, 1.0),
                                      std::min(bottom, 1.0), box.size() > 4 ? words_of(box[4]) : ""});
        }
    }
    for (const Facts& point : items_of(member(facts, "points"), kMostMarks)) {
        if (!starts_with_numbers(point, 2)) continue;
        const std::array at{point[0].get<double>(), point[1].get<double>()};
        if (std::ranges::min(at) < 0 || std::ranges::max(at) > 1) {
            ++overlays.outside;
        } else {
            overlays.points.push_back(at);
        }
    }
    const Facts& mask = member(facts, "mask");
    overlays.mask_size.height = static_cast<std::int32_t>(count_of(member(mask, "height")));
    overlays.mask_size.width = static_cast<std::int32_t>(count_of(member(mask, "width")));
    if (overlays.mask_size.height == 0 || overlays.mask_size.width == 0) return overlays;
    const std::span runs = items_of(member(mask, "runs"));
    std::int64_t end = 0;
    for (std::size_t i = 0; i + 1 < runs.size(); i += 2)
        overlays.mask.push_back({count_of(runs[i]), end += count_of(runs[i + 1])});
    return overlays;
}

// "<pad> × 40", from the text of all its tokens or of the first alone.
std::string folded(const TokenRun& run) {
    std::string_view token = run.text;
    const std::size_t size = token.size() / static_cast<std::size_t>(run.tokens);
    if (size > 0 && token.size() == size * run.tokens && token.starts_with(token.substr(size)))
        token = token.substr(0, size);
    token = trimmed(token);
    if (token.empty() || token.size() > kLongestToken || token.find(' ') != std::string_view::npos)
        token = "padding";
    return fmt::format(" {} × {} ", token, format_count(static_cast<double>(run.tokens)));
}

std::vector<TokenRun> runs_of(const Facts& text) {
    std::vector<TokenRun> runs;
    for (const Facts& each : items_of(text)) {
        const std::span parts = items_of(each);
        if (parts.empty() || !parts[0].is_string()) continue;
        const std::string kind = parts.size() > 1 ? words_of(parts[1]) : "";
        TokenRun& run = runs.emplace_back(TokenRun{parts[0].get<std::string>(),
                                                   kind == "target"    ? TokenKind::Target
                                                   : kind == "context" ? TokenKind::Context
                                                   : kind == "padding" ? TokenKind::Padding
                                                                       : TokenKind::Plain,
                                                   parts.size() > 2 ? count_of(parts[2]) : 0});
        if (run.kind == TokenKind::Padding && run.tokens > 1) run.text = folded(run);
    }
    return runs;
}

std::int64_t tokens_of(std::span<const TokenRun> runs, std::optional<TokenKind> kind = {}) {
    std::int64_t count = 0;
    for (const TokenRun& run : runs) count += !kind || run.kind == kind ? run.tokens : 0;
    return count;
}

bool lacks_tokens(const RowLook& look) {
    std::int64_t positions = 1;
    for (const std::int64_t size : look.shape) positions = std::min(positions * size, kLargestCount);
    return tokens_of(look.text) < positions;
}

}  // namespace

std::int64_t Overlays::mask_at(double x, double y) const {
    const std::int64_t pixel = static_cast<std::int64_t>(y * mask_size.height) * mask_size.width +
                               static_cast<std::int64_t>(x * mask_size.width);
    const auto run = std::ranges::upper_bound(mask, pixel, {}, &MaskRun::end);
    return run == mask.end() ? 0 : run->label;
}

std::string RowLook::type() const {
    return fmt::format("{}{}{}", fmt::join(shape, "×"), shape.empty() || dtype.empty() ? "" : " ", dtype);
}

std::string RowLook::range_text() const {
    if (!range) return {};
    const auto figure = [](double value) {
        const bool is_whole = value == std::round(value) && std::abs(value) < 1e6;
        return is_whole ? format_count(value + 0.0) : format_wide_figure(value);
    };
    return figure(range->least) + " to " + figure(range->greatest);
}

std::string RowLook::token_counts() const {
    std::vector<std::string> parts;
    const auto add = [&](TokenKind kind, std::string_view words) {
        if (const std::int64_t count = tokens_of(text, kind))
            parts.push_back(fmt::format("{} {}", format_count(static_cast<double>(count)), words));
    };
    add(TokenKind::Plain, tokens_of(text, TokenKind::Plain) == 1 ? "token" : "tokens");
    add(TokenKind::Target, "in the loss");
    add(TokenKind::Context, parts.empty() ? "outside the loss" : "outside");
    add(TokenKind::Padding, "padding");
    if (!parts.empty() && lacks_tokens(*this)) parts.emplace_back("the rest not stored");
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string RowLook::contents() const {
    constexpr std::size_t kMostClassesNamed = 6;
    if (!text.empty()) return token_counts();
    std::vector<std::string> parts;
    if (const std::size_t boxes = overlays.boxes.size())
        parts.push_back(fmt::format("{} {}", boxes, boxes == 1 ? "box" : "boxes"));
    if (!overlays.points.empty()) parts.push_back(format_counted(std::ssize(overlays.points), "keypoint"));
    if (overlays.outside > 0) parts.push_back(fmt::format("{} off the picture", overlays.outside));
    std::set<std::int64_t> classes;
    for (const Overlays::MaskRun& run : overlays.mask) classes.insert(run.label);
    if (classes.size() > kMostClassesNamed) {
        parts.push_back(fmt::format("a mask of {} classes", classes.size()));
    } else if (!classes.empty()) {
        parts.push_back(fmt::format("a mask of {}", fmt::join(classes, ", ")));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

bool RowLook::has_nothing_to_learn() const {
    return tokens_of(text, TokenKind::Context) > 0 && tokens_of(text, TokenKind::Target) == 0 &&
           tokens_of(text, TokenKind::Plain) == 0 && !lacks_tokens(*this);
}

std::string RowLook::excerpt() const {
    constexpr std::size_t kLength = 60;
    std::string start;
    for (const TokenRun& run : text) {
        if (run.kind != TokenKind::Padding && start.size() <= kLength) start += run.text;
    }
    return start.size() > kLength ? std::string(head_of(start, kLength)) + "…" : start;
}

RowLook look_of(const ViewRecord& view) {
    RowLook look{.thumbnail = view.thumbnail};
    if (view.facts.empty()) return look;
    const Facts facts =
        view.facts.size() > kLargestFacts ? Facts() : Facts::parse(view.facts, nullptr, false);
    if (!facts.is_object()) {
        look.note = "its facts are damaged, or too large to show";
        return look;
    }
    look.dtype = words_of(member(facts, "dtype"));
    look.label = words_of(member(facts, "label"));
    look.drawn = words_of(member(facts, "drawn"));
    look.note = words_of(member(facts, "note"));
    for (const Facts& size : items_of(member(facts, "shape"), kMostDimensions))
        look.shape.push_back(count_of(size));
    if (member(facts, "min").is_number() && member(facts, "max").is_number())
        look.range = {member(facts, "min").get<double>(), member(facts, "max").get<double>()};
    look.overlays = overlays_of(facts);
    look.text = runs_of(member(facts, "text"));
    const std::span wave = items_of(member(facts, "wave"), 2 * kMostWaveColumns);
    for (std::size_t i = 0; i + 1 < wave.size(); i += 2) {
        const bool is_whole = wave[i].is_number() && wave[i + 1].is_number();
        look.wave.push_back(is_whole ? FiniteRange{wave[i].get<double>(), wave[i + 1].get<double>()}
                                     : FiniteRange{});
    }
    if (look.is_wide()) look.thumbnail.clear();
    return look;
}

std::vector<TokenRun> abridged(std::span<const TokenRun> runs, std::size_t bytes) {
    constexpr std::size_t kShortestRun = 24;
    std::vector<std::size_t> sizes;
    for (const TokenRun& run : runs) sizes.push_back(run.text.size());
    std::ranges::sort(sizes);
    // Each run has an equal share of what the shorter ones leave.
    std::size_t longest = bytes;
    for (std::size_t i = 0, left = bytes; i < sizes.size(); left -= sizes[i++]) {
        longest = left / (sizes.size() - i);
        if (sizes[i] > longest) break;
    }
    longest = std::max(longest, kShortestRun);
    std::vector<TokenRun> shown;
    for (std::size_t used = 0; const TokenRun& run : runs) {
        if (used > 2 * bytes) break;
        TokenRun& kept = shown.emplace_back(TokenRun{{}, run.kind, run.tokens});
        kept.text = run.text.size() <= longest
                        ? run.text
                        : fmt::format("{} […] {}", head_of(run.text, longest * 2 / 3 - 4),
                                      tail_of(run.text, longest / 3 - 1));
        used += kept.text.size() + 1;
    }
    return shown;
}

LegendEntry legend_of(TokenKind kind) {
    if (kind == TokenKind::Target) return {"in the loss", Ink::Transform};
    if (kind == TokenKind::Context) return {"outside the loss", Ink::Secondary};
    return {"padding", Ink::Source};
}

}  // namespace feedscope
