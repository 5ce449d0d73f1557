#include "feedscope/report/html_report.h"

#include <fmt/format.h>

#include "feedscope/report/html_parts.h"
#include "feedscope/report/report_layout.h"

namespace feedscope {
namespace {

using namespace html;

std::string picture(std::string_view format, std::string_view bytes, std::string_view description) {
    return fmt::format(R"(<img src="{0}" alt="{1}" title="{1}">)", picture_uri(format, bytes),
                       escape_html(description));
}

std::string masthead_html(const ReportContent& report) {
    const StatusLine& status = report.overview.status;
    std::string line = text("h1", "", report.overview.info.name) +
                       fmt::format(R"(<span><i class="key round" style="color:{}"></i>{}</span>)",
                                   css_colour(status.ink), escape_html(status.state));
    for (const std::string& part : report.byline) line += text("span", "", part);
    return element("div", "masthead", line);
}

std::string figures_html(std::span<const Figure> figures) {
    std::string html;
    for (const Figure& figure : figures) {
        html += section({figure.title, figure.scope},
                        fmt::format(R"(<p class="figure" title="{}">{}{}{}</p>)", escape_html(figure.meaning),
                                    text("b", "", figure.value), text("span", "", figure.unit),
                                    text("span", "was", figure.was)) +
                            (figure.of_run.empty() ? "" : text("p", "empty", figure.of_run)));
    }
    return element("div", "row", html);
}

std::string tiers_html(const TierPanel& panel) {
    std::string html;
    for (const Gauge& gauge : panel.gauges) {
        const std::string bar =
            gauge.fill ? fmt::format(R"(<div class="bar"><i style="width:{:.1f}%;background:{}"></i></div>)",
                                     *gauge.fill * 100, css_colour(ink_of(gauge.tier)))
                       : "";
        html += fmt::format(R"(<div class="gauge" title="{}">{}{}{}{}</div>)", escape_html(gauge.hover),
                            text("b", "", title_of(gauge.tier)), text("span", "", gauge.usage), bar,
                            text("b", "served", gauge.served));
    }
    return section(panel.heading, html, panel.served_caption);
}

std::string views_html(const ViewPanel& panel, bool images) {
    if (panel.views.empty()) return section(panel.heading, text("p", "empty", panel.why_empty));
    std::string html;
    for (const ViewRecord& view : panel.views) {
        const std::string about = fmt::format("{}, served by {}", view.origin, title_of(view.served));
        html += element("figure", "",
                        (images ? picture(view.format, view.thumbnail, about) : "") +
                            element("figcaption", "", swatch(ink_of(view.served)) + view.key.to_string()));
    }
    return section(panel.heading, element("div", "views", html) +
                                      (images ? "" : text("p", "empty", "This report leaves pictures out.")));
}

std::string evidence(const std::vector<ReportPicture>& pictures) {
    std::string html;
    for (const ReportPicture& each : pictures)
        html += element("figure", "",
                        picture(each.format, each.bytes, "The evidence, with faults in red") +
                            text("figcaption", "", each.title));
    return element("div", "evidence", html);
}

std::string table_html(const ReportTable& table) {
    const Listing& listing = table.listing;
    if (listing.rows.empty()) return section(listing.heading, "");
    const auto kind_of = [](const ListingColumn& column) {
        return column.is_number ? "number" : column.width > 0 ? "whole" : "";
    };
    std::string cells;
    for (const ListingColumn& column : listing.columns) cells += text("th", kind_of(column), column.title);
    std::string rows = element("tr", "", cells);
    for (std::size_t row = 0; row < listing.rows.size(); ++row) {
        cells.clear();
        for (std::size_t column = 0; const Cell& cell : listing.rows[row].cells) {
            const bool is_picture = column + 1 == listing.columns.size() && !table.pictures.empty() &&
                                    !table.pictures[row].empty();
            cells += element("td", kind_of(listing.columns[column++]),
                             is_picture ? evidence(table.pictures[row])
                                        : (cell.key ? swatch(*cell.key) : "") + escape_html(cell.text));
        }
        rows += element("tr", "", cells) + "\n";
    }
    return section(listing.heading, element("div", "scrolls", element("table", "", rows)) +
                                        (table.footnote.empty() ? "" : text("p", "empty", table.footnote)));
}

struct HtmlPage final : ReportPage {
    void masthead(const ReportContent& report) override { body += masthead_html(report); }
    void notice(const Notice& notice) override {
        constexpr std::array kKinds{"notice error", "notice warning", "notice"};
        body += element(
            "p", kKinds[static_cast<int>(notice.level)],
            (notice.title.empty() ? "" : text("b", "", notice.title) + " ") + escape_html(notice.text));
    }
    void verdict(Ink ink, const std::string& sentence, const std::string& detail) override {
        body += html::verdict(ink, sentence, detail);
    }
    void figures(std::span<const Figure> figures) override { body += figures_html(figures); }
    void chart(const Chart& chart, Height height) override {
        body += html::chart(chart, std::array{"low", "labelled", "tall"}[static_cast<int>(height)]);
    }
    void tiers(const TierPanel& panel) override { body += tiers_html(panel); }
    void views(const ViewPanel& panel, bool has_pictures) override {
        body += views_html(panel, has_pictures);
    }
    void table(const ReportTable& table) override { body += table_html(table); }
    void code(const Heading& heading, const std::string& code) override {
        body += section(heading, text("pre", "", code));
    }
    void facts(const Heading& heading, std::span<const std::pair<std::string, std::string>> facts) override {
        std::string html;
        for (const auto& [name, value] : facts) html += text("dt", "", name) + text("dd", "", value);
        body += section(heading, element("dl", "", html));
    }
    void begin_row() override { body += R"(<div class="row">)"; }
    void end_row() override { body += "</div>"; }

    std::string body;
};

}  // namespace

std::string html_report(const std::filesystem::path& session, bool images) {
    return html_report(report_content(session, images));
}

std::string html_report(const ReportContent& report) {
    HtmlPage parts;
    lay_out(report, parts);
    return page(report.overview.info.name, parts.body);
}

}  // namespace feedscope
