#include "widgets/timeline/run_map.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"
#include "widgets/timeline/lane_scene.h"

namespace feedscope {
namespace {

constexpr int kLabelRoom = 16;
constexpr int kNarrowestFrame = 5;
constexpr int kHandleReach = 2;

}  // namespace

RunMap::RunMap() {
    setFixedHeight(68);
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleName(tr("Whole run"));
    offerAsPng(this);
}

void RunMap::present(Chart chart) {
    chart_ = std::move(chart);
    update();
}

void RunMap::setFrame(const TimeRange& shown, const std::optional<TimeRange>& selected) {
    const QRect before = frame();
    shown_ = shown;
    if (std::exchange(selected_, selected) != selected || frame() != before) update();
}

QRect RunMap::plot() const {
    return rect().adjusted(kLaneTitleWidth, kLabelRoom + 1, -kLaneScrollWidth, -kLabelRoom);
}

QPoint RunMap::pointAt(double time) const {
    return {plot().left() + qRound(std::clamp(chart_.x.share(time), 0.0, 1.0) * plot().width()),
            plot().bottom() - 2};
}

double RunMap::timeAt(int x) const {
    return (x - plot().left()) * chart_.x.high / plot().width();
}

QRect RunMap::frame() const {
    const int left = xAt(shown_.from);
    const int width = xAt(shown_.to) - left;
    const int more = std::max(kNarrowestFrame - width, 0);
    return {left - more / 2, 3, width + more, plot().bottom() - 1};
}

std::optional<Column> RunMap::targetAt(const QPoint& point) const {
    for (const Mark& mark : chart_.marks) {
        if (mark.link && (QPoint(xAt(mark.x), plot().top() + 5) - point).manhattanLength() < 8)
            return Column{mark.x, mark.x, mark.detail, mark.link};
    }
    for (const Mark& mark : chart_.marks) {
        if (mark.kind == Mark::Kind::Pause && xAt(mark.x) + kHandleReach < point.x() &&
            point.x() < xAt(mark.x + mark.length) - kHandleReach)
            return Column{mark.x, mark.x + mark.length, mark.detail};
    }
    std::optional<std::size_t> tallest;
    for (std::size_t i = 0; i < chart_.columns.size(); ++i) {
        const auto& heights = chart_.series.front().values;
        if (xAt(chart_.columns[i].to) + kHandleReach < point.x() ||
            xAt(chart_.columns[i].from) - kHandleReach > point.x())
            continue;
        if (!tallest || heights[i] > heights[*tallest]) tallest = i;
    }
    return tallest ? std::optional(chart_.columns[*tallest]) : std::nullopt;
}

void RunMap::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(rect(), colour(Ink::Page));
    if (chart_.columns.empty()) return;
    drawTitleAndAxis(painter);
    if (!shown_.contains({0, chart_.x.high})) painter.fillRect(frame(), colour(Ink::Selection));
    drawBars(painter);
    drawMarks(painter);
    if (selected_) {
        const int left = xAt(selected_->from);
        painter.fillRect(left, plot().bottom() + 1, std::max(xAt(selected_->to) - left, 2), 3,
                         colour(Ink::Accent));
    }
    painter.setPen(colour(shown_.contains({0, chart_.x.high}) ? Ink::Rule : Ink::Text));
    painter.drawRect(frame().adjusted(0, 0, -1, -1));
}

void RunMap::drawTitleAndAxis(QPainter& painter) const {
    painter.setFont(fontOf(Type::Heading));
    painter.setPen(colour(Ink::Text));
    painter.drawText(kPadding, 18, qt(chart_.heading.title));
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    painter.drawText(QRect(kPadding, 22, kLaneTitleWidth - kPadding, 40), qt(chart_.heading.caption));
    for (const Tick& tick : chart_.x.ticks) {
        const int half = painter.fontMetrics().horizontalAdvance(qt(tick.label)) / 2;
        painter.drawText(std::min(xAt(tick.at), width() - half - 2) - half, height() - 3, qt(tick.label));
    }
}

void RunMap::drawBars(QPainter& painter) const {
    const QRect area = plot();
    for (const Series& series : chart_.series) {
        const QColor ink = colour(series.ink);
        for (std::size_t i = 0; i < chart_.columns.size(); ++i) {
            const int left = xAt(chart_.columns[i].from);
            const int width = xAt(chart_.columns[i].to) - left;
            const int height =
                qRound(std::min(chart_.y.share(series.values[i].value_or(0)), 1.0) * area.height());
            painter.fillRect(left, area.bottom() + 1 - height, std::max(width > 4 ? width - 1 : width, 1),
                             height, ink);
        }
    }
}

void RunMap::drawMarks(QPainter& painter) const {
    painter.setPen(colour(Ink::Secondary));
    int free_from = 0;
    for (const Mark& mark : chart_.marks) {
        const int x = xAt(mark.x);
        if (mark.kind == Mark::Kind::Violation) {
            painter.setRenderHint(QPainter::Antialiasing);
            painter.setPen(Qt::NoPen);
            painter.setBrush(colour(Ink::Page));
            painter.drawEllipse(QPointF(x + 0.5, plot().top() + 5), 5.5, 5.5);
            painter.setBrush(Qt::NoBrush);
            painter.setRenderHint(QPainter::Antialiasing, false);
            drawKey(painter, QPointF(x + 0.5, plot().top() + 5), Ink::Violation);
            continue;
        }
        if (mark.kind == Mark::Kind::Pause) {
            const QRect band(x, plot().top(), std::max(xAt(mark.x + mark.length) - x, 1), plot().height());
            painter.fillRect(band, colour(Ink::Secondary, 0.14F));
            if (painter.fontMetrics().horizontalAdvance(qt(mark.label)) + 4 <= band.width())
                painter.drawText(band, Qt::AlignCenter, qt(mark.label));
            continue;
        }
        const int end = x + 4 + painter.fontMetrics().horizontalAdvance(qt(mark.label));
        const bool labelled = x >= free_from && end < width();
        const int top = labelled ? 5 : plot().top();
        painter.fillRect(x, top, 1, plot().bottom() + 1 - top, colour(Ink::Secondary, 0.6F));
        if (!labelled) continue;
        painter.drawText(x + 4, 14, qt(mark.label));
        free_from = end + 6;
    }
}

void RunMap::wheelEvent(QWheelEvent* event) {
    emit zoomed(event->angleDelta().y() / static_cast<double>(QWheelEvent::DefaultDeltasPerStep));
}

void RunMap::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || chart_.columns.empty()) return event->ignore();
    const int x = event->pos().x();
    grip_ = {x, frame().contains(x, frame().top()) ? timeAt(x) - shown_.from : shown_.length() / 2};
}

void RunMap::mouseMoveEvent(QMouseEvent* event) {
    if (grip_) {
        grip_->moved |= std::abs(event->pos().x() - grip_->x) > kHandleReach;
        if (!grip_->moved) return;
        QToolTip::hideText();
        return emit dragged(timeAt(event->pos().x()) - grip_->into_frame);
    }
    const std::optional<Column> target = targetAt(event->pos());
    setCursor(target && target->link ? Qt::PointingHandCursor : Qt::ArrowCursor);
    QToolTip::showText(mapToGlobal(event->pos()), plainTip(target ? qt(target->hover) : ""), this);
}

void RunMap::mouseReleaseEvent(QMouseEvent* event) {
    const std::optional<Grip> grip = std::exchange(grip_, std::nullopt);
    if (!grip || grip->moved) return;
    if (const std::optional<Column> target = targetAt(event->pos()); target && target->link)
        emit chosen(*target->link);
}

}  // namespace feedscope
