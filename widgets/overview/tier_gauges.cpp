#include "widgets/overview/tier_gauges.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr int kLine = 16;
constexpr int kNameWidth = 50;

}  // namespace

void TierGauges::present(const std::vector<Gauge>& gauges) {
    if (gauges == gauges_) return;
    gauges_ = gauges;
    QStringList spoken;
    for (const Gauge& gauge : gauges) spoken << qt(gauge.hover);
    setAccessibleName(spoken.join('\n'));
    update();
}

// A tier that is off has no bar, and leaves that room to the others.
QRect TierGauges::rowRect(std::size_t index) const {
    const auto has_bar = [](const Gauge& gauge) { return gauge.fill.has_value(); };
    const auto bars = static_cast<int>(std::ranges::count_if(gauges_, has_bar));
    const int extra =
        std::clamp((height() - kLine * static_cast<int>(gauges_.size())) / std::max(bars, 1), 0, 20);
    const auto bars_above = static_cast<int>(std::ranges::count_if(std::span(gauges_).first(index), has_bar));
    return {0, static_cast<int>(index) * kLine + bars_above * extra, width(),
            kLine + (has_bar(gauges_[index]) ? extra : 0)};
}

bool TierGauges::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
        if (!rowRect(i).contains(help->pos())) continue;
        QToolTip::showText(help->globalPos(), plainTip(qt(gauges_[i].hover)), this, rowRect(i));
    }
    return true;
}

void TierGauges::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
        const Gauge& gauge = gauges_[i];
        const QRect row = rowRect(i);
        const QRect line(0, row.top(), width(), kLine);
        const QRect bar(0, line.bottom() + 1, width(), std::clamp(row.height() - kLine - 3, 3, 10));

        painter.setFont(fontOf(Type::Body));
        painter.setPen(colour(gauge.fill ? Ink::Text : Ink::Secondary));
        const int baseline = line.bottom() - 3;
        painter.drawText(0, baseline, qt(title_of(gauge.tier)));
        const int served_at = width() - painter.fontMetrics().horizontalAdvance(qt(gauge.served));
        painter.drawText(served_at, baseline, qt(gauge.served));
        painter.setFont(fontOf(Type::Caption));
        painter.setPen(colour(Ink::Secondary));
        painter.drawText(
            kNameWidth, baseline,
            painter.fontMetrics().elidedText(qt(gauge.usage), Qt::ElideLeft, served_at - kNameWidth - 4));
        if (!gauge.fill) continue;
        painter.fillRect(bar, colour(Ink::Grid));
        painter.fillRect(bar.x(), bar.y(), qCeil(*gauge.fill * bar.width()), bar.height(),
                         colour(ink_of(gauge.tier)));
    }
}

}  // namespace feedscope
