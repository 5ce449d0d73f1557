#include "widgets/overview/view_strip.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"
#include "widgets/views/look_painter.h"

namespace feedscope {
namespace {

constexpr int kGap = 5;
constexpr int kKeyLine = 17;
constexpr int kNarrowestTile = 74;  // for its key
constexpr int kTextPitch = kTokenLine + 2;

// A thumbnail is stretched, so only its range tells a bad input from a good one. It covers a part of the
// picture only where there is no room beside it.
void drawRange(QPainter& painter, const QRect& picture, int right, const QString& range) {
    constexpr int kFlags = Qt::AlignBottom | Qt::TextWordWrap;
    const QRect beside(QPoint(picture.right() + 4, 0), QPoint(right, picture.bottom()));
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    if (beside.isValid() && beside.contains(painter.boundingRect(beside, kFlags, range))) {
        painter.drawText(beside, kFlags, range);
    } else {
        drawBadge(painter, picture, Qt::AlignBottom | Qt::AlignLeft, range, Ink::Window);
    }
}

}  // namespace

void ViewStrip::present(const ViewPanel& panel) {
    const auto essence = [](const ViewRecord& view) {
        return std::tie(view.step, view.key, view.served, view.origin, view.thumbnail, view.facts);
    };
    if (std::ranges::equal(panel.views, views_, {}, essence, essence) && panel.why_empty == why_empty_)
        return;
    views_ = panel.views;
    why_empty_ = panel.why_empty;
    tiles_.clear();
    for (const ViewRecord& view : views_) {
        tiles_.push_back({std::make_shared<const RowLook>(look_of(view)), qt(view.key.to_string()),
                          view.served, qt(view.origin),
                          Link{Selection::of_pick(view.key, view.step), PageId::Views}});
        tiles_.back().picture.setLook(tiles_.back().look);
    }
    update();
}

int ViewStrip::tileSide() const {
    const int side = std::max(height() - kKeyLine, kNarrowestTile);
    return !tiles_.empty() && tiles_.front().look->is_wide() ? 2 * side : side;
}

std::size_t ViewStrip::tilesShown() const {
    return std::min<std::size_t>(
        tiles_.size(),
        isText() ? height() / kTextPitch : qRound((width() + kGap) / static_cast<double>(tileSide() + kGap)));
}

QRect ViewStrip::tileRect(std::size_t index) const {
    if (isText()) return {0, static_cast<int>(index) * kTextPitch, width(), kTokenLine};
    // The tiles spread out to fill the row, unless they are too few for that.
    const int side = tileSide();
    const double pitch = std::min((width() + kGap) / static_cast<double>(tilesShown()), side * 1.25 + kGap);
    return {qRound(static_cast<double>(index) * pitch), 0, qFloor(pitch) - kGap, height()};
}

void ViewStrip::mouseReleaseEvent(QMouseEvent* event) {
    for (std::size_t i = 0; i < tilesShown() && event->button() == Qt::LeftButton; ++i) {
        if (!tileRect(i).contains(event->pos())) continue;
        emit chosen(Link(tiles_[i].link));
        return;
    }
}

bool ViewStrip::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    for (std::size_t i = 0; i < tilesShown(); ++i) {
        if (!tileRect(i).contains(help->pos())) continue;
        const Tile& tile = tiles_[i];
        QStringList lines{tile.origin,
                          tr("%1 · served by %2").arg(tile.key, qt(title_of(tile.served))),
                          qt(tile.look->label),
                          qt(tile.look->type()),
                          qt(tile.look->range_text()),
                          qt(tile.look->contents())};
        lines.removeAll(QString());
        QToolTip::showText(help->globalPos(), plainTip(lines.join('\n')), this, tileRect(i));
    }
    return true;
}

void ViewStrip::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (tiles_.empty()) return drawWhyEmpty(painter, rect(), why_empty_);
    for (std::size_t i = 0; i < tilesShown(); ++i) {
        Tile& tile = tiles_[i];
        const QRect cell = tileRect(i);
        QRect line(cell.x(), cell.bottom() - kKeyLine + 4, cell.width() + 4, kKeyLine - 3);
        QRect target = tile.picture.placeIn(cell.adjusted(0, 0, 0, -kKeyLine));
        target.moveBottomLeft({cell.x(), line.top() - 4});
        if (isText()) {
            line = {cell.x(), cell.y() + 1, kNarrowestTile, line.height()};
            target = cell.adjusted(kNarrowestTile, 0, 0, 0);
        }
        tile.picture.draw(painter, target);
        if (!isText() && tile.look->range)
            drawRange(painter, target, cell.right(), qt(tile.look->range_text()));

        drawKey(painter, QPointF(cell.x() + 4.5, line.top() + 6.5), ink_of(tile.served));
        line.setLeft(cell.x() + kKeySize + 4);
        painter.setFont(fontOf(Type::Axis));
        painter.setPen(colour(Ink::Text));
        painter.drawText(line, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(tile.key, Qt::ElideRight, line.width()));
    }
}

}  // namespace feedscope
