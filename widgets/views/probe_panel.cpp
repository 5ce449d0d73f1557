#include "widgets/views/probe_panel.h"

#include <QMouseEvent>
#include <QPainter>
#include <QPushButton>
#include <QToolTip>

#include "feedscope/pages/overview/overview.h"
#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {
namespace {

constexpr int kRow = 18;
constexpr int kCell = 48;

QColor channelColour(std::size_t channel, std::size_t channels) {
    return colour(channels == 3 ? std::array{Ink::Violation, Ink::Transform, Ink::Decode}[channel]
                                : Ink::Secondary);
}

}  // namespace

void ChannelTableView::present(const ChannelTable& table) {
    table_ = table;
    setFixedHeight(static_cast<int>(table.rows.size() + 1) * kRow);
    QStringList lines;
    for (const ChannelTable::Row& row : table.rows) {
        lines << qt(row.title);
        for (const std::string& cell : row.cells) lines.back() += ' ' + qt(cell);
    }
    setAccessibleName(lines.join('\n'));
    update();
}

void ChannelTableView::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    const auto write = [&](int row, const std::vector<std::string>& cells, Ink ink) {
        for (auto after = static_cast<int>(cells.size()); const std::string& cell : cells) {
            const bool is_finite = !cell.ends_with("Inf") && cell != "NaN";
            painter.setPen(colour(is_finite ? ink : Ink::Violation));
            painter.drawText(0, row * kRow, width() - --after * kCell, kRow,
                             Qt::AlignRight | Qt::AlignVCenter, qt(cell));
        }
    };
    painter.setFont(fontOf(Type::Caption));
    write(0, table_.channels, Ink::Secondary);
    for (int line = 1; const ChannelTable::Row& row : table_.rows) {
        painter.setPen(colour(Ink::Secondary));
        painter.drawText(0, line * kRow, width(), kRow, Qt::AlignVCenter, qt(row.title));
        write(line++, row.cells, Ink::Text);
    }
}

class ProbePanel::Magnifier : public QWidget {
public:
    Magnifier() { setFixedHeight(108); }

    void present(const PixelProbe& probe, const QString& why_empty = {}) {
        pixels_ = probe.magnified.pixels.empty() ? QImage() : imageOf(probe.magnified);
        corner_ = {probe.left, probe.top};
        why_empty_ = why_empty;
        setVisible(!pixels_.isNull() || !why_empty.isEmpty());
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        if (pixels_.isNull()) return drawWhyEmpty(painter, rect(), why_empty_.toStdString());
        const int side = width() / (2 * PixelProbe::kReach.width + 1) + 1;
        const QRect probed((width() - side) / 2, (height() - side) / 2, side, side);
        const QRect patch(probed.topLeft() + corner_ * side, pixels_.size() * side);
        painter.fillRect(rect(), colour(Ink::Page));
        painter.drawImage(patch, pixels_);
        painter.setPen(QColor(0, 0, 0, 28));
        for (int x = patch.left(); x < patch.right(); x += side)
            painter.drawLine(x, patch.top(), x, patch.bottom());
        for (int y = patch.top(); y < patch.bottom(); y += side)
            painter.drawLine(patch.left(), y, patch.right(), y);
        painter.setPen(Qt::white);
        painter.drawRect(probed);
        painter.setPen(Qt::black);
        painter.drawRect(probed.adjusted(-1, -1, 1, 1));
    }

private:
    QImage pixels_;
    QPoint corner_;
    QString why_empty_;
};

class ProbePanel::Bars : public QWidget {
public:
    Bars() {
        setMouseTracking(true);
        offerAsPng(this);
    }

    void present(const ViewHistogram& histogram, const std::vector<double>& probed) {
        histogram_ = histogram;
        probed_ = probed;
        setFixedHeight((histogram.shares.size() == 3 ? 3 * 36 : 72) + kAxis);
        update();
    }

protected:
    void mouseMoveEvent(QMouseEvent* event) override {
        const int bin = (event->pos().x() - left()) * ViewHistogram::kBins / (width() - left());
        if (bin < 0 || bin >= ViewHistogram::kBins) return;
        QToolTip::showText(event->globalPosition().toPoint(), plainTip(qt(histogram_.hover(bin))), this);
    }

    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setFont(fontOf(Type::Axis));
        double tallest = 1e-9;
        for (const std::vector<double>& shares : histogram_.shares)
            tallest = std::max(tallest, std::ranges::max(shares));
        for (std::size_t channel = 0; channel < histogram_.shares.size(); ++channel)
            drawChannel(painter, channel, tallest);
        painter.setPen(colour(Ink::Secondary));
        const QString top = qt(format_percent(tallest) + "%");
        const QRect corner = painter.boundingRect(rect().adjusted(0, 1, -5, 0), Qt::AlignRight, top);
        painter.fillRect(corner, colour(Ink::Page, 0.8F));
        painter.drawText(corner, Qt::AlignRight, top);
        for (const Tick& tick : histogram_.values.ticks) {
            const int wide = painter.fontMetrics().horizontalAdvance(qt(tick.label));
            painter.drawText(qBound(left(), across(tick.at) - wide / 2, width() - wide), height() - 3,
                             qt(tick.label));
        }
    }

private:
    static constexpr int kAxis = 13;

    int left() const { return histogram_.shares.size() == 3 ? 14 : 0; }
    int across(double value) const {
        return left() + qRound(histogram_.values.share(value) * (width() - left() - 1));
    }

    void drawChannel(QPainter& painter, std::size_t channel, double tallest) const {
        const std::size_t channels = histogram_.shares.size();
        const int pitch = (height() - kAxis) / static_cast<int>(channels);
        const QRect plot(left(), static_cast<int>(channel) * pitch, width() - left(), pitch - 3);
        painter.fillRect(plot, colour(Ink::Page));
        QPolygon steps({plot.bottomLeft()});
        for (int bin = 0; const double share : histogram_.shares[channel]) {
            const int top = plot.bottom() - qRound(share / tallest * (plot.height() - 2));
            for (const int edge : {bin, bin + 1})
                steps << QPoint(plot.left() + edge * (plot.width() - 1) / ViewHistogram::kBins, top);
            ++bin;
        }
        QColor tint = channelColour(channel, channels);
        painter.setPen(tint);
        tint.setAlphaF(0.3F);
        painter.setBrush(tint);
        painter.drawPolygon(steps << plot.bottomRight());
        painter.setPen(colour(Ink::Secondary));
        if (channels > 1) {
            painter.drawText(0, plot.top(), left(), plot.height(), Qt::AlignVCenter,
                             qt(histogram_.figures.channels[channel]));
        }
        if (channel < probed_.size() && std::isfinite(probed_[channel]))
            painter.fillRect(across(probed_[channel]), plot.top(), 1, plot.height(), colour(Ink::Text));
    }

    ViewHistogram histogram_;
    std::vector<double> probed_;
};

ProbePanel::ProbePanel()
    : probe_heading_(named("probeHeading", new HeadingLine)),
      magnifier_(new Magnifier),
      values_(named("probeValues", new ChannelTableView)),
      histogram_heading_(new HeadingLine),
      bars_(named("histogram", new Bars)),
      figures_(named("histogramFigures", new ChannelTableView)),
      histogram_(holding(panel({histogram_heading_, bars_, figures_}))),
      copy_(named("copyKey", new QPushButton(tr("Copy key")))),
      save_(named("saveView", new QPushButton(tr("Save view…")))) {
    save_->setToolTip(tr("The model's input for this key: a picture as .png, or its exact values as .npy"));
    auto* buttons = new QHBoxLayout;
    buttons->setContentsMargins(kPadding, 4, kPadding, 6);
    buttons->setSpacing(6);
    buttons->addWidget(copy_);
    buttons->addWidget(save_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(panel({probe_heading_, magnifier_, values_}));
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addWidget(histogram_);
    column->addLayout(buttons);
    column->addStretch(1);
    connect(copy_, &QPushButton::clicked, this, &ProbePanel::copyAsked);
    connect(save_, &QPushButton::clicked, this, &ProbePanel::saveAsked);
    presentNothing({}, false);
}

void ProbePanel::present(const std::vector<TransformView>& views, const ProbePoint& point) {
    const PixelProbe probe = probe_at(views, point);
    const ViewHistogram& histogram = views[point.transform].array->histogram;
    probe_heading_->present({probe.magnified.pixels.empty() ? "Probe" : "Pixel probe", probe.caption});
    magnifier_->present(probe);
    values_->present(probe.table);
    histogram_heading_->present({"Histogram", histogram.caption});
    bars_->present(histogram, probe.values);
    figures_->present(histogram.figures);
    values_->show();
    histogram_->show();
    copy_->setEnabled(true);
    save_->setEnabled(last_array(views) != nullptr);
}

void ProbePanel::presentNothing(const QString& why, bool has_key) {
    probe_heading_->present({"Pixel probe"});
    magnifier_->present({}, why);
    values_->hide();
    histogram_->hide();
    copy_->setEnabled(has_key);
    save_->setEnabled(false);
}

}  // namespace feedscope
