#include "feedscope/report/comparison_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/pages/compare/comparison_charts.h"
#include "feedscope/report/html_parts.h"
#include "feedscope/report/json_text.h"

namespace feedscope {
namespace {

constexpr std::string_view kSameSettings = "The settings are the same.";

std::string_view or_dash(const std::string& value) {
    return value.empty() ? std::string_view("—") : value;
}

std::string text_table(std::string_view title, const std::vector<Contrast>& rows) {
    std::size_t name_width = title.size();
    std::size_t value_width = 1;
    for (const Contrast& row : rows) {
        name_width = std::max(name_width, row.name.size());
        value_width = std::max(value_width, row.values[0].size());
    }
    const auto line = [&](std::string_view name, std::string_view a, std::string_view b) {
        return fmt::format("{:<{}}  {:<{}}  {}\n", name, name_width, a, value_width, b);
    };
    std::string text = line(title, "A", "B");
    for (const Contrast& row : rows) text += line(row.name, or_dash(row.values[0]), or_dash(row.values[1]));
    return text;
}

std::string html_table(const std::vector<Contrast>& rows) {
    return html::table(html::head({"", "A", "B", ""}), rows, [](const Contrast& row) {
        return html::text("td", "whole", row.name) + html::text("td", "", or_dash(row.values[0])) +
               html::text("td", "", or_dash(row.values[1])) + html::text("td", "", row.change);
    });
}

Json to_json(const Comparison::Side& side) {
    Json epochs = Json::array();
    for (const EpochRecord& epoch : side.warm.epochs) epochs.push_back(epoch.epoch);
    return {{"session", side.session.string()},
            {"status", name_of(side.summary.state.status)},
            {"epochs", epochs},
            {"picks_per_s", side.warm.pace.picks_per_s},
            {"wait_share", side.warm.pace.wait_share},
            {"hit_rate", !side.summary.info.offers().tiers ? Json() : Json(side.warm.hit_rate())},
            {"loss", or_null(side.warm.epochs.back().loss)},
            {"cause", side.summary.verdict.cause},
            {"violations", side.summary.violations.size()}};
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
    std::string text = fmt::format("A: {}\nB: {}\n\n{}\n", comparison.sides[0].session.string(),
                                   comparison.sides[1].session.string(), comparison.verdict);
    for (const std::string& warning : comparison.warnings) text += warning + '\n';
    return fmt::format("{}\n{}\n{}", text,
                       comparison.changed_settings.empty()
                           ? fmt::format("{}\n", kSameSettings)
                           : text_table("Changed settings", comparison.changed_settings),
                       text_table("Results", comparison.figures));
}

std::string comparison_json(const Comparison& comparison, std::optional<double> fail_slower) {
    Json settings = Json::array();
    for (const Contrast& setting : comparison.changed_settings)
        settings.push_back(
            {{"key", setting.name}, {"a", or_null(setting.values[0])}, {"b", or_null(setting.values[1])}});
    const std::optional<Interval>& interval = comparison.interval;
    Json levelled;
    if (const std::optional<LevelledSpeedup>& own = comparison.levelled)
        levelled = {{"speedup", own->speedup},
                    {"interval", Json::array({own->interval.low, own->interval.high})},
                    {"core_speed", own->core_speed}};
    return json_text({{"text", comparison.verdict},
                      {"speedup", comparison.speedup},
                      {"interval", interval ? Json::array({interval->low, interval->high}) : Json()},
                      {"levelled", levelled},
                      {"exceeds_noise", comparison.exceeds_noise()},
                      {"too_slow", fail_slower ? Json(comparison.is_slower_by(*fail_slower)) : Json()},
                      {"changed_settings", settings},
                      {"a", to_json(comparison.sides[0])},
                      {"b", to_json(comparison.sides[1])},
                      {"warnings", comparison.warnings}});
}

std::string comparison_html(const Comparison& comparison) {
    const auto& [a, b] = comparison.sides;
    const std::string title = fmt::format("{} and {}", a.summary.info.name, b.summary.info.name);
    std::string masthead = html::text("h1", "", title);
    std::string verdicts;
    for (const std::size_t side : {0, 1}) {
        const Summary& summary = comparison.sides[side].summary;
        const std::string name =
            fmt::format("{}: {}", "AB"[side], comparison.sides[side].session.filename().string());
        masthead += html::element("span", "", html::swatch(kComparedInks[side]) + escape_html(name));
        verdicts += html::section(
            {name, start_time(summary.info)},
            html::text("p", "", summary.verdict.text) +
                (summary.info.notes.empty() ? "" : html::text("p", "empty", summary.info.notes)));
    }

    std::string body = html::element("div", "masthead", masthead) + html::warnings(comparison.warnings);
    body += html::verdict(
        verdict_ink(comparison), comparison.verdict,
        "The noise is how each run's pace varied as it went. A machine that drifts between runs adds more.");
    body += html::element("div", "row", verdicts);
    body += html::element("div", "row",
                          html::section({"Changed settings"}, comparison.changed_settings.empty()
                                                                  ? html::text("p", "empty", kSameSettings)
                                                                  : html_table(comparison.changed_settings)) +
                              html::section({"Results"}, html_table(comparison.figures)));
    for (const Chart& chart : comparison.charts) body += html::chart(chart, "low");
    return html::page(title, body);
}

}  // namespace feedscope
