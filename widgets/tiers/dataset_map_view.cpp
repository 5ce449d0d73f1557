#include "widgets/tiers/dataset_map_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kPitch = 18;
constexpr int kGap = 2;
constexpr int kStartsHeight = 14;

}  // namespace

DatasetMapView::DatasetMapView() {
    setMinimumHeight(4 * kPitch + kStartsHeight + kGap);
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    offerAsPng(this);
}

void DatasetMapView::present(const DatasetMap& map) {
    if (map == map_) return;
    map_ = map;
    if (hovered_ >= std::ssize(map_.cells)) hovered_.reset();
    setAccessibleName(qt(map.heading.title + " " + map.why_empty));
    update();
}

// Each cell leaves a gap below and to its right, which with the margin here has room for an outline.
QRect DatasetMapView::grid() const {
    return rect().adjusted(kGap, kGap, 0, -kStartsHeight);
}

QSize DatasetMapView::capacity() const {
    return QSize(grid().width() / kPitch, grid().height() / kPitch).expandedTo({1, 1});
}

QRect DatasetMapView::cellRect(std::int64_t cell) const {
    const QRect area = grid();
    const auto corner = [&](std::int64_t column, std::int64_t row) {
        return area.topLeft() +
               QPoint(column * area.width() / std::ssize(map_.starts), row * area.height() / map_.rows);
    };
    const auto [column, row] = std::div(cell, map_.rows);
    return {corner(column, row), corner(column + 1, row + 1) - QPoint(kGap + 1, kGap + 1)};
}

std::optional<std::int64_t> DatasetMapView::cellAt(const QPoint& point) const {
    for (std::int64_t cell = 0; cell < std::ssize(map_.cells); ++cell) {
        if (cellRect(cell).adjusted(-1, -1, 1, 1).contains(point)) return cell;
    }
    return std::nullopt;
}

// From the bottom up. A tier that has any sample gets at least a pixel.
PerTier<QRect> DatasetMapView::bandsOf(std::int64_t cell) const {
    const PerTier<std::int64_t>& counts = map_.cells[cell].counts;
    const QRect area = cellRect(cell);
    const std::int64_t spare = area.height() - std::count_if(kTiers.begin(), kTiers.end(),
                                                             [&](Tier tier) { return counts[tier] > 0; });
    PerTier<QRect> bands;
    std::int64_t samples = 0;
    for (int reached = 0, present = 0; const Tier tier : kTiers) {
        if (counts[tier] == 0) continue;
        samples += counts[tier];
        const int top =
            ++present + static_cast<int>((2 * samples * spare + counts.sum()) / (2 * counts.sum()));
        bands[tier] = {area.left(), area.bottom() + 1 - top, area.width(), top - reached};
        reached = top;
    }
    return bands;
}

void DatasetMapView::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (map_.cells.empty()) return drawWhyEmpty(painter, rect(), map_.why_empty);
    PerTier<QColor> colours;
    for (const Tier tier : kTiers) colours[tier] = colour(ink_of(tier));
    for (std::int64_t cell = 0; cell < std::ssize(map_.cells); ++cell) {
        const PerTier<QRect> bands = bandsOf(cell);
        for (const Tier tier : kTiers) painter.fillRect(bands[tier], colours[tier]);
    }
    drawStarts(painter);
    const auto outline = [&](std::int64_t cell, Ink ink) {
        painter.setPen(QPen(colour(ink), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(QRectF(cellRect(cell)).adjusted(-1, -1, 1, 1));
    };
    if (hasFocus() && !map_.selected) outline(0, Ink::Accent);
    if (hovered_) outline(*hovered_, Ink::Accent);
    if (!map_.selected) return;
    outline(*map_.selected, Ink::Text);
    painter.setPen(colour(Ink::Page));
    painter.drawRect(QRectF(cellRect(*map_.selected)).adjusted(0, 0, -1, -1));
}

void DatasetMapView::drawStarts(QPainter& painter) const {
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    const QFontMetrics metrics = painter.fontMetrics();
    const std::int64_t stride = divide_up(std::ssize(map_.starts), std::max(width() / 72, 1));
    for (std::int64_t column = 0, free_from = 0; column < std::ssize(map_.starts); column += stride) {
        const QString text = qt(map_.starts[column]);
        const int left = cellRect(column * map_.rows).left();
        const int right = left + metrics.horizontalAdvance(text);
        if (left < free_from || right > width()) continue;
        painter.drawText(left, height() - 3, text);
        free_from = right + 8;
    }
}

void DatasetMapView::resizeEvent(QResizeEvent*) {
    emit capacityChanged();
}

void DatasetMapView::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<std::int64_t> cell = cellAt(event->pos());
    if (std::exchange(hovered_, cell) != cell) update();
    setCursor(cell ? Qt::PointingHandCursor : Qt::ArrowCursor);
    QToolTip::showText(event->globalPosition().toPoint(), cell ? plainTip(qt(map_.cells[*cell].hover)) : "",
                       this);
}

void DatasetMapView::mousePressEvent(QMouseEvent* event) {
    const std::optional<std::int64_t> cell = cellAt(event->pos());
    if (!cell || event->button() != Qt::LeftButton) return;
    const PerTier<QRect> bands = bandsOf(*cell);
    Link link;
    for (const Tier tier : kTiers) {
        if (bands[tier].isEmpty()) continue;
        link = map_.cells[*cell].links[tier];
        if (event->pos().y() >= bands[tier].top()) break;
    }
    emit chosen(link);
}

void DatasetMapView::keyPressEvent(QKeyEvent* event) {
    std::int64_t move = 0;
    switch (event->key()) {
        case Qt::Key_Up: move = -1; break;
        case Qt::Key_Down: move = 1; break;
        case Qt::Key_Left: move = -map_.rows; break;
        case Qt::Key_Right: move = map_.rows; break;
        default: return QWidget::keyPressEvent(event);
    }
    const std::int64_t cell = map_.selected ? *map_.selected + move : 0;
    if (cell < 0 || cell >= std::ssize(map_.cells)) return;
    const MapCell& next = map_.cells[cell];
    emit chosen(Link(next.links[*std::find_if(kTiers.begin(), kTiers.end(),
                                              [&](Tier tier) { return next.counts[tier] > 0; })]));
}

void DatasetMapView::leaveEvent(QEvent*) {
    hovered_.reset();
    update();
}

}  // namespace feedscope
