#include "widgets/pdf/pdf_report.h"

#include "feedscope/base/output_file.h"
#include "feedscope/report/report_layout.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"
#include "widgets/pdf/paper.h"

namespace feedscope {
namespace {

constexpr double kEvidenceHeight = 60;
constexpr double kCharacterWidth = 7.4;
constexpr std::size_t kViewsAcross = 8;

// A viewer would blur a small picture as it enlarges it.
void place(Paper& paper, const QRectF& area, const std::string& file) {
    const QImage picture = imageOf(file);
    const int zoom = std::max(256 / std::max({picture.width(), picture.height(), 1}), 1);
    drawPicture(paper.painter(), area.toRect(),
                picture.isNull() ? picture : picture.scaled(picture.size() * zoom));
}

void printMasthead(Paper& paper, const ReportContent& report) {
    const Overview& overview = report.overview;
    paper.paragraph(qt(overview.info.name), fontOf(Type::Figure));
    QStringList byline{qt(overview.status.state)};
    for (const std::string& part : report.byline) byline << qt(part);
    paper.paragraph(byline.join("   ·   "), fontOf(Type::Caption), Ink::Secondary);
}

void printFigures(Paper& paper, std::span<const Figure> figures) {
    QRectF tile = paper.take(80).adjusted(0, 14, 0, 0);
    tile.setWidth(tile.width() / static_cast<double>(figures.size()));
    for (const Figure& figure : figures) {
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

void printTiers(Paper& paper, const TierPanel& panel) {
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

void printViews(Paper& paper, const ViewPanel& panel, bool has_pictures) {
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

void printTable(Paper& paper, const ReportTable& table) {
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

struct PdfPage final : ReportPage {
    explicit PdfPage(const QString& title) : paper(title) {}

    void masthead(const ReportContent& report) override { printMasthead(paper, report); }
    void notice(const Notice& notice) override {
        const std::string title = notice.level == Notice::Level::Warning ? "Warning" : notice.title;
        paper.paragraph(qt(title.empty() ? notice.text : title + ": " + notice.text), fontOf(Type::Body),
                        notice.level == Notice::Level::Error ? Ink::Violation : Ink::Text);
    }
    void verdict(Ink /*ink*/, const std::string& sentence, const std::string& detail) override {
        paper.take(12);
        paper.paragraph(qt(sentence), fontOf(Type::Verdict));
        paper.paragraph(qt(detail), fontOf(Type::Body), Ink::Secondary);
    }
    void figures(std::span<const Figure> figures) override { printFigures(paper, figures); }
    void chart(const Chart& chart, Height height) override {
        paper.chart(chart, height == Height::Tall ? 170 : 115);
    }
    void tiers(const TierPanel& panel) override { printTiers(paper, panel); }
    void views(const ViewPanel& panel, bool has_pictures) override { printViews(paper, panel, has_pictures); }
    void table(const ReportTable& table) override { printTable(paper, table); }
    void code(const Heading& heading, const std::string& text) override {
        QFont font("monospace");
        font.setPixelSize(10);
        paper.heading(heading, 80);
        paper.paragraph(qt(text).trimmed(), font);
    }
    void facts(const Heading& heading, std::span<const std::pair<std::string, std::string>> facts) override {
        paper.heading(heading, 80);
        for (const auto& [name, value] : facts) {
            const QRectF row =
                paper.take(paper.heightOf(qt(value), fontOf(Type::Caption), paper.width() - 90) + 4);
            paper.write(row, qt(name), fontOf(Type::Caption), Ink::Secondary);
            paper.write(row.adjusted(90, 0, 0, 0), qt(value), fontOf(Type::Caption), Ink::Text);
        }
    }

    Paper paper;
};

}  // namespace

void exportPdf(std::span<const std::filesystem::path> sessions, const std::filesystem::path& file,
               const ReportOptions& options) {
    const SessionReader::Withholding withholding(!options.images);
    const ReportContent report = job_report_content(sessions, options.images);
    PdfPage page(qt(report.overview.info.name));
    lay_out(report, page);
    const std::string bytes = page.paper.finish().toStdString();
    options.check_stop();
    write_output(file, rules_for_export(sessions, options.force),
                 options.images ? Readers::Owner : Readers::Anyone, bytes);
}

}  // namespace feedscope
