#include "widgets/overview/view_strip.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {
namespace {

constexpr int kGap = 5;
constexpr int kKeyLine = 17;
constexpr int kNarrowestTile = 74;  // for its key

}  // namespace

void ViewStrip::present(const ViewPanel& panel) {
    std::vector<Tile> tiles;
    tiles.reserve(panel.views.size());
    for (const ViewRecord& view : panel.views) {
        tiles.push_back({imageOf(view.thumbnail), qt(view.key.to_string()), view.served, qt(view.origin),
                         Link{Selection::of_pick(view.key, view.step), PageId::Views}});
    }
    if (tiles == tiles_ && panel.why_empty == why_empty_) return;
    tiles_ = std::move(tiles);
    why_empty_ = panel.why_empty;
    update();
}

std::size_t ViewStrip::tilesShown() const {
    const int pitch = std::max(height() - kKeyLine, kNarrowestTile) + kGap;
    return std::min<std::size_t>(tiles_.size(), qRound((width() + kGap) / static_cast<double>(pitch)));
}

QRect ViewStrip::tileRect(std::size_t index) const {
    // The tiles spread out to fill the row, unless they are too few for that.
    const int side = std::max(height() - kKeyLine, kNarrowestTile);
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
        const QString text =
            tr("%1\n%2 · served by %3").arg(tile.origin, tile.key, qt(title_of(tile.served)));
        QToolTip::showText(help->globalPos(), plainTip(text), this, tileRect(i));
    }
    return true;
}

void ViewStrip::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (tiles_.empty()) return drawWhyEmpty(painter, rect(), why_empty_);
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Text));
    for (std::size_t i = 0; i < tilesShown(); ++i) {
        const Tile& tile = tiles_[i];
        const QRect cell = tileRect(i);
        const QSize room(cell.width(), cell.height() - kKeyLine);
        QRect target(cell.topLeft(), tile.picture.size().scaled(room, Qt::KeepAspectRatio));
        target.setHeight(std::max(target.height(), 12));  // a row of numbers is a picture one pixel high
        target.moveBottom(room.height() - 1);
        // Small pictures keep their pixels.
        painter.setRenderHint(QPainter::SmoothPixmapTransform, tile.picture.width() > 64);
        painter.drawImage(target, tile.picture);

        const QRect line(cell.x() + kKeySize + 4, room.height() + 3, cell.width() - kKeySize, kKeyLine - 3);
        drawKey(painter, QPointF(cell.x() + 4.5, line.top() + 6.5), ink_of(tile.served));
        painter.drawText(line, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(tile.key, Qt::ElideRight, line.width()));
    }
}

}  // namespace feedscope
