#include "widgets/pdf/pdf_report.h"

#include <ranges>

#include "feedscope/base/output_file.h"
#include "feedscope/report/report_content.h"
#include "widgets/parts.h"
#include "widgets/pdf/paper.h"
#include "widgets/sample_cards.h"

namespace feedscope {
namespace {

constexpr double kEvidenceHeight = 60;
constexpr double kCharacterWidth = 7.4;
constexpr std::size_t kViewsAcross = 8;
constexpr int kMostCurves = 8;

// A viewer would blur a small picture as it enlarges it.
void place(Paper& paper, const QRectF& area, const std::string& file) {
    const QImage picture = imageOf(file);
    const int zoom = std::max(256 / std::max({picture.width(), picture.height(), 1}), 1);
    drawPicture(paper.painter(), area.toRect(),
                picture.isNull() ? picture : picture.scaled(picture.size() * zoom));
}

void masthead(Paper& paper, const ReportContent& report) {
    const Overview& overview = report.overview;
    paper.paragraph(qt(overview.info.name), fontOf(Type::Figure));
    QStringList byline{qt(overview.status.state)};
    for (const std::string& part : report.byline) byline << qt(part);
    paper.paragraph(byline.join("   ·   "), fontOf(Type::Caption), Ink::Secondary);
    if (!overview.info.notes.empty()) paper.paragraph(qt(overview.info.notes), fontOf(Type::Body));
    if (const auto& ending = report.ending) {
        const bool is_error = ending->level == Notice::Level::Error;
        paper.paragraph(qt(is_error ? ending->title + ": " + ending->text : ending->text), fontOf(Type::Body),
                        is_error ? Ink::Violation : Ink::Text);
    }
    for (const std::string& warning : report.warnings)
        paper.paragraph(qt("Warning: " + warning), fontOf(Type::Body));
}

void verdict(Paper& paper, const Overview& overview) {
    paper.take(12);
    paper.paragraph(qt(overview.verdict.text), fontOf(Type::Verdict));
    paper.paragraph(qt(overview.verdict.detail), fontOf(Type::Body), Ink::Secondary);
    if (overview.trial) paper.paragraph(qt(overview.trial->to_string()), fontOf(Type::Body));
    for (const std::string& note : overview.verdict.notes) paper.paragraph(qt(note), fontOf(Type::Body));
}

void figures(Paper& paper, const Overview& overview) {
    QRectF tile = paper.take(80).adjusted(0, 14, 0, 0);
    tile.setWidth(tile.width() / static_cast<double>(overview.figures.size()));
    for (const Figure& figure : overview.figures) {
        paper.write(tile, qt(figure.title), fontOf(Type::Heading), Ink::Text);
        paper.write(tile.adjusted(0, 17, 0, 0), qt(figure.value), fontOf(Type::Figure), Ink::Text);
        const double after = paper.painter().fontMetrics().horizontalAdvance(qt(figure.value)) + 5;
        paper.write(tile.adjusted(after, 28, 0, 0), qt(figure.unit), fontOf(Type::Body), Ink::Secondary);
        paper.write(tile.adjusted(0, 48, 0, 0),
                    qt(figure.scope + (figure.was.empty() ? "" : " · " + figure.was)), fontOf(Type::Caption),
                    Ink::Secondary);
        tile.translate(tile.width(), 0);
    }
}

void tiers(Paper& paper, const TierPanel& panel) {
    paper.heading(panel.heading, 80, qt(panel.served_caption));
    for (const Gauge& gauge : panel.gauges) {
        const QRectF row = paper.take(20);
        paper.key(row.topLeft() + QPointF(0, 3), ink_of(gauge.tier));
        paper.write(row.adjusted(15, 0, 0, 0), qt(title_of(gauge.tier)), fontOf(Type::Body), Ink::Text);
        paper.write(row.adjusted(80, 0, 0, 0), qt(gauge.usage), fontOf(Type::Body), Ink::Secondary);
        paper.write(row, qt(gauge.served), fontOf(Type::Body), Ink::Text, Qt::AlignRight);
        if (!gauge.fill) continue;
        const QRectF bar = row.adjusted(300, 3, -70, -7);
        paper.painter().fillRect(bar, Paper::ink(Ink::Grid));
        paper.painter().fillRect(QRectF(bar.topLeft(), QSizeF(bar.width() * *gauge.fill, bar.height())),
                                 Paper::ink(ink_of(gauge.tier)));
    }
}

void views(Paper& paper, const ViewPanel& panel, bool has_pictures) {
    const double pitch = paper.width() / kViewsAcross;
    const double side = has_pictures ? pitch - 6 : 0;
    paper.heading(panel.heading, panel.views.empty() ? 20 : side + 22);
    if (panel.views.empty()) return paper.paragraph(qt(panel.why_empty), fontOf(Type::Body), Ink::Secondary);
    QRectF row;
    for (std::size_t index = 0; index < panel.views.size(); ++index) {
        if (index % kViewsAcross == 0) row = paper.take(side + 22);
        const ViewRecord& view = panel.views[index];
        const double left = static_cast<double>(index % kViewsAcross) * pitch;
        if (has_pictures) place(paper, {left, row.top(), side, side}, view.thumbnail);
        paper.key({left, row.top() + side + 5}, ink_of(view.served));
        paper.write({left + 13, row.top() + side + 3, pitch - 13, 14}, qt(view.key.to_string()),
                    fontOf(Type::Axis), Ink::Text);
    }
}

void evidence(Paper& paper, QPointF corner, std::span<const ReportPicture> pictures) {
    for (const ReportPicture& picture : pictures) {
        place(paper, {corner, QSizeF(kEvidenceHeight, kEvidenceHeight)}, picture.bytes);
        paper.write({corner + QPointF(0, kEvidenceHeight), QSizeF(kEvidenceHeight + 4, 14)},
                    qt(picture.title), fontOf(Type::Axis), Ink::Secondary);
        corner.rx() += kEvidenceHeight + 5;
    }
}

std::vector<double> widthsOf(const Listing& listing, double whole) {
    std::vector<double> widths;
    double fixed = 0;
    double wrapping = 0;
    for (const ListingColumn& column : listing.columns) {
        fixed += widths.emplace_back(column.width * kCharacterWidth);
        wrapping += column.width == 0 ? 1 : 0;
    }
    for (double& width : widths)
        width = wrapping == 0 ? width * whole / fixed : width == 0 ? (whole - fixed) / wrapping : width;
    return widths;
}

void table(Paper& paper, const ReportTable& table) {
    const Listing& listing = table.listing;
    paper.heading(listing.heading, listing.rows.empty() ? 0 : 40 + kEvidenceHeight);
    const std::vector<double> widths = widthsOf(listing, paper.width());
    const QFont font = fontOf(Type::Axis);
    const auto height_of = [&](const std::vector<Cell>& cells, std::span<const ReportPicture> pictures) {
        double height = pictures.empty() ? 0 : kEvidenceHeight + 14;
        for (std::size_t column = 0; column < cells.size(); ++column)
            height = std::max(height, paper.heightOf(qt(cells[column].text), font, widths[column] - 8));
        return height + 8;
    };
    const auto draw = [&](const std::vector<Cell>& cells, std::span<const ReportPicture> pictures) {
        const QRectF row = paper.take(height_of(cells, pictures));
        paper.painter().fillRect(QRectF(0, row.bottom(), row.width(), 0.7), Paper::ink(Ink::Grid));
        double left = 0;
        for (std::size_t column = 0; const Cell& cell : cells) {
            QRectF area(left + 4, row.top() + 4, widths[column] - 8, row.height() - 8);
            const bool is_number = listing.columns[column].is_number;
            left += widths[column++];
            if (column == cells.size() && !pictures.empty()) return evidence(paper, area.topLeft(), pictures);
            if (cell.key) paper.key(area.topLeft() + QPointF(0, 2), *cell.key);
            paper.write(area.adjusted(cell.key ? 14 : 0, 0, 0, 0), qt(cell.text), font, cell.ink,
                        is_number ? Qt::AlignRight : Qt::AlignLeft);
        }
    };
    std::vector<Cell> titles;
    titles.reserve(listing.columns.size());
    for (const ListingColumn& column : listing.columns) titles.push_back({column.title, Ink::Secondary});
    for (std::size_t row = 0; row < listing.rows.size(); ++row) {
        const auto pictures = table.pictures.empty() ? std::span<const ReportPicture>() : table.pictures[row];
        const double height = height_of(listing.rows[row].cells, pictures);
        if (row == 0 || !paper.hasRoom(height)) {
            paper.keep(height_of(titles, {}) + height);
            draw(titles, {});
        }
        draw(listing.rows[row].cells, pictures);
    }
    if (!table.footnote.empty()) paper.paragraph(qt(table.footnote), fontOf(Type::Caption), Ink::Secondary);
}

void setup(Paper& paper, const ReportContent& report) {
    paper.heading({"Machine"}, 80);
    for (const auto& [name, value] : report.machine) {
        const QRectF row =
            paper.take(paper.heightOf(qt(value), fontOf(Type::Caption), paper.width() - 90) + 4);
        paper.write(row, qt(name), fontOf(Type::Caption), Ink::Secondary);
        paper.write(row.adjusted(90, 0, 0, 0), qt(value), fontOf(Type::Caption), Ink::Text);
    }
    paper.heading(report.settings_heading, 80);
    QFont code("monospace");
    code.setPixelSize(10);
    paper.paragraph(qt(report.settings).trimmed(), code);
}

}  // namespace

void exportPdf(std::span<const std::filesystem::path> sessions, const std::filesystem::path& file,
               const ReportOptions& options) {
    const SessionReader::Withholding withholding(!options.images);
    const ReportContent report = job_report_content(sessions, options.images);
    const Overview& overview = report.overview;
    Paper paper(qt(overview.info.name));
    masthead(paper, report);
    if (report.job) {
        paper.take(12);
        paper.paragraph(qt(report.job->text), fontOf(Type::Verdict));
        paper.paragraph(QObject::tr("But for the ranks and the audit, this report is about rank %1.")
                            .arg(overview.info.rank),
                        fontOf(Type::Body), Ink::Secondary);
        table(paper, report.ranks);
    }
    verdict(paper, overview);
    if (!report.advice.listing.rows.empty()) table(paper, report.advice);
    figures(paper, overview);
    paper.chart(overview.charts.steps, 170);
    paper.chart(overview.charts.loss, 120);
    for (const auto& [name, curve] : overview.curves.by_name | std::views::take(kMostCurves))
        paper.chart(curve_chart(curve, overview.charts.steps), 100);
    if (!overview.info.is_watched()) {
        tiers(paper, overview.tiers);
        paper.chart(report.occupancy, 120);
    }
    paper.chart(overview.charts.latency, 120);
    paper.chart(overview.charts.queue, 90);
    views(paper, overview.views, report.has_pictures);
    for (const ReportTable& each : report.tables) table(paper, each);
    setup(paper, report);
    write_output(file, rules_for_export(sessions, options.force),
                 options.images ? Readers::Owner : Readers::Anyone, paper.finish().toStdString());
}

}  // namespace feedscope
