#include "feedscope/report/report_layout.h"

#include <fmt/format.h>

#include <ranges>

namespace feedscope {
namespace {

constexpr int kMostCurves = 8;

void lay_out_findings(const ReportContent& report, ReportPage& page) {
    const Overview& overview = report.overview;
    const auto remark = [&](const std::string& text) {
        page.notice({.level = Notice::Level::Note, .text = text});
    };
    page.table(report.problems);
    if (!overview.info.notes.empty()) remark(overview.info.notes);
    if (report.ending)
        report.ending->level == Notice::Level::Error ? page.notice(*report.ending)
                                                     : remark(report.ending->text);
    for (const std::string& warning : report.warnings)
        page.notice({.level = Notice::Level::Warning, .text = warning});
    if (report.job) {
        page.verdict(report.job->slowest ? Ink::Wait : Ink::Accent, report.job->text,
                     fmt::format("But for the ranks and the audit, this report is about rank {}.",
                                 overview.info.rank));
        page.table(report.ranks);
    }
    page.verdict(overview.verdict_ink, overview.verdict.text, overview.verdict.detail);
    if (overview.trial) remark(overview.trial->to_string());
    for (const std::string& note : overview.verdict.notes) remark(note);
    if (!report.advice.listing.rows.empty()) page.table(report.advice);
    if (!report.top_lines.listing.rows.empty()) page.table(report.top_lines);
}

}  // namespace

void lay_out(const ReportContent& report, ReportPage& page) {
    using Height = ReportPage::Height;
    const Overview& overview = report.overview;
    const bool has_tiers = overview.info.offers().tiers;
    page.masthead(report);
    lay_out_findings(report, page);
    page.figures(overview.figures);
    page.chart(overview.charts.steps, Height::Tall);
    page.chart(overview.charts.loss, Height::Low);
    for (const auto& [name, curve] : overview.curves.by_name | std::views::take(kMostCurves))
        page.chart(curve_chart(curve, overview.charts.steps), Height::Low);
    page.begin_row();
    if (has_tiers) page.tiers(overview.tiers);
    page.chart(overview.charts.latency, Height::Labelled);
    page.chart(overview.charts.queue, Height::Low);
    page.end_row();
    if (has_tiers) page.chart(report.occupancy, Height::Low);
    report.texts.listing.rows.empty() ? page.views(overview.views, report.has_pictures)
                                      : page.table(report.texts);
    for (const ReportTable& table : report.tables) page.table(table);
    page.begin_row();
    page.code(report.settings_heading, report.settings);
    page.facts({"Machine"}, report.machine);
    page.end_row();
}

}  // namespace feedscope
