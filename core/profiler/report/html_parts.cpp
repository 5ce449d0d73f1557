#include "feedscope/report/html_parts.h"

#include <fmt/format.h>

#include "feedscope/report/svg_chart.h"

namespace feedscope::html {
namespace {

constexpr std::string_view kStylesheet =
#include "report_stylesheet.inc"
    ;

}  // namespace

std::string element(std::string_view tag, std::string_view kind, std::string_view markup) {
    if (kind.empty()) return fmt::format("<{0}>{1}</{0}>", tag, markup);
    return fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, kind, markup);
}
std::string text(std::string_view tag, std::string_view kind, std::string_view plain) {
    return element(tag, kind, escape_html(plain));
}

std::string swatch(Ink ink) {
    return fmt::format(R"(<i class="{}" style="color:{}"></i>)", ink == Ink::Violation ? "key turned" : "key",
                       css_colour(ink));
}

std::string section(const Heading& heading, std::string_view markup, std::string_view aside) {
    std::string legend = escape_html(aside);
    for (const LegendEntry& entry : heading.legend) legend += swatch(entry.ink) + escape_html(entry.label);
    return fmt::format("<section><header>{}{}{}</header>{}</section>\n", text("h2", "", heading.title),
                       text("span", "", heading.caption), element("span", "legend", legend), markup);
}

std::string chart(const Chart& chart, std::string_view kind) {
    return section(chart.heading, chart.why_empty.empty()
                                      ? element("div", fmt::format("chart {}", kind), svg_chart(chart))
                                      : text("p", "empty", chart.why_empty));
}

std::string verdict(Ink ink, std::string_view sentence, std::string_view detail) {
    return fmt::format(R"(<section><div class="verdict" style="border-color:{}">{}{}</div></section>)",
                       css_colour(ink), text("strong", "", sentence), text("p", "", detail));
}

std::string warnings(const std::vector<std::string>& sentences) {
    std::string markup;
    for (const std::string& sentence : sentences) markup += text("p", "notice warning", sentence);
    return markup;
}

std::string head(std::initializer_list<std::string_view> names) {
    std::string cells;
    for (const std::string_view name : names) {
        cells += name.ends_with('#') ? text("th", "number", name.substr(0, name.size() - 1))
                                     : text("th", "", name);
    }
    return cells;
}

std::string page(std::string_view title, std::string_view markup) {
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{} · Feedscope</title>
<style>
{}{}</style>
</head>
<body><main>
{}</main></body>
</html>
)",
                       escape_html(title), css_palette(), kStylesheet, markup);
}

}  // namespace feedscope::html
