#include "widgets/views/view_sheet.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"

namespace feedscope {
namespace {

constexpr int kGap = 6;
constexpr int kFrame = 3;  // around a selected tile
constexpr int kCaption = 16;
constexpr int kFileLine = 12;
constexpr int kTitle = 14;
constexpr int kSmallestSide = 80;  // for its key
constexpr int kLargestSide = 256;

}  // namespace

ViewSheet::ViewSheet() {
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    offerAsPng(this);
}

void ViewSheet::present(const std::vector<ViewTile>& tiles, const Arrangement& arrangement,
                        const std::optional<PickKey>& selected) {
    const bool is_same = std::ranges::equal(tiles, tiles_, {}, &ViewTile::key, &ViewTile::key);
    const std::optional<std::size_t> was_selected = std::exchange(selected_, std::nullopt);
    tiles_ = tiles;
    arrangement_ = arrangement;
    pictures_.resize(tiles.size());
    for (std::size_t i = 0; i < tiles.size(); ++i) {
        const ViewTile& tile = tiles[i];
        const bool shows_record = tile.record && i + arrangement.pending < tiles.size();
        pictures_[i].set(tile.sight, shows_record && !tile.sight ? tile.record->thumbnail : "");
        if (tile.key == selected) selected_ = i;
    }
    arrange();
    if (!is_same || selected_ != was_selected) {
        current_ = selected_.value_or(0);
        emit cursorMoved(tileRect(current_).center());
    }
    update();
}

int ViewSheet::captionHeight() const {
    return kCaption + (arrangement_.names_files ? kFileLine : 0);
}

void ViewSheet::arrange() {
    const bool flows = arrangement_.columns == 0;
    origin_ = {kFrame + (arrangement_.row_titles.empty() ? 0 : kTitle),
               kFrame + (arrangement_.column_titles.empty() ? 0 : kTitle)};
    const QSize room = (flows ? parentWidget()->size() : size()) -
                       QSize(origin_.x() + kFrame - kGap, origin_.y() + kFrame - kGap);
    const int count = std::max(static_cast<int>(tiles_.size()), 1);
    const auto rows_at = [&](int columns) { return (count + columns - 1) / columns; };
    const auto room_at = [&](int columns) {
        return QSize(room.width() / columns - kGap,
                     room.height() / rows_at(columns) - kGap - captionHeight());
    };
    if (!flows) {
        columns_ = arrangement_.columns;
        picture_ = room_at(columns_);
        pitch_ = picture_.width() + kGap;
        picture_.setHeight(std::min(picture_.height(), picture_.width()));
        picture_.setWidth(std::min(picture_.width(), std::max(picture_.height(), kSmallestSide)));
        return;
    }
    // As large as needs no scrolling, but with room for the keys.
    const int most = std::max(room.width() / (kSmallestSide + kGap), 1);
    const auto side_at = [&](int columns) {
        return std::min({room_at(columns).width(), room_at(columns).height(), kLargestSide});
    };
    columns_ = most;
    for (int columns = most; columns > 0; --columns) {
        if (side_at(columns) > std::max(side_at(columns_), kSmallestSide)) columns_ = columns;
    }
    const int side = side_at(columns_) >= kSmallestSide ? side_at(columns_) : room_at(columns_).width();
    picture_ = {side, side};
    pitch_ = room_at(columns_).width() + kGap;
    setMinimumHeight(tiles_.empty() ? 0 : tileRect(count - 1).bottom() + kFrame);
}

QRect ViewSheet::tileRect(std::size_t index) const {
    const QSize size = picture_ + QSize(0, captionHeight());
    const auto [row, column] = std::div(static_cast<int>(index), columns_);
    return {origin_ + QPoint(column * pitch_, row * (size.height() + kGap)), size};
}

std::optional<std::size_t> ViewSheet::tileAt(const QPoint& point) const {
    for (std::size_t i = 0; i < tiles_.size(); ++i) {
        if (tileRect(i).contains(point)) return i;
    }
    return std::nullopt;
}

bool ViewSheet::event(QEvent* event) {
    if (event->type() == QEvent::Resize) arrange();
    if (event->type() == QEvent::Leave) emit left();
    if (event->type() == QEvent::ParentChange && parentWidget()) parentWidget()->installEventFilter(this);
    if (event->type() == QEvent::FocusIn) {
        const Qt::FocusReason reason = static_cast<QFocusEvent*>(event)->reason();
        shows_cursor_ = reason == Qt::TabFocusReason || reason == Qt::BacktabFocusReason;
    }
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const auto index = tileAt(help->pos()))
        QToolTip::showText(help->globalPos(), plainTip(qt(tiles_[*index].hover())), this, tileRect(*index));
    return true;
}

bool ViewSheet::eventFilter(QObject* watched, QEvent* event) {
    if (watched == parentWidget() && event->type() == QEvent::Resize) arrange();
    return false;
}

void ViewSheet::keyPressEvent(QKeyEvent* event) {
    if (tiles_.empty() || (event->modifiers() & ~Qt::KeypadModifier)) return QWidget::keyPressEvent(event);
    auto next = static_cast<std::int64_t>(current_);
    switch (event->key()) {
        case Qt::Key_Left: --next; break;
        case Qt::Key_Right: ++next; break;
        case Qt::Key_Up: next -= columns_; break;
        case Qt::Key_Down: next += columns_; break;
        case Qt::Key_Return:
        case Qt::Key_Enter:
        case Qt::Key_Space: emit chosen(tiles_[current_].link()); return;
        default: return QWidget::keyPressEvent(event);
    }
    if (next >= 0 && next < std::ssize(tiles_)) current_ = next;
    shows_cursor_ = true;
    emit cursorMoved(tileRect(current_).center());
    update();
}

void ViewSheet::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<std::size_t> index = tileAt(event->pos());
    setCursor(index ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (!index) return;
    const QRect picture = pictures_[*index].placeIn({tileRect(*index).topLeft(), picture_});
    if (picture.contains(event->pos())) emit pointed(*index, shareOf(picture, event->pos()));
}

void ViewSheet::mouseReleaseEvent(QMouseEvent* event) {
    const auto index = tileAt(event->pos());
    if (index && event->button() == Qt::LeftButton) emit chosen(tiles_[*index].link());
}

void ViewSheet::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    if (tiles_.empty()) return drawWhyEmpty(painter, rect(), arrangement_.why_empty);
    drawTitles(painter);
    for (std::size_t i = 0; i < tiles_.size(); ++i) {
        if (event->rect().intersects(tileRect(i) + QMargins(kFrame, kFrame, kFrame, kFrame)))
            drawTile(painter, i);
    }
}

void ViewSheet::drawTitles(QPainter& painter) const {
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    const auto fitted = [&](const std::string& title, int width) {
        return painter.fontMetrics().elidedText(qt(title), Qt::ElideLeft, width);
    };
    for (std::size_t column = 0; const std::string& title : arrangement_.column_titles) {
        const QRect tile = tileRect(column++);
        painter.drawText(tile.left(), 0, tile.width(), kTitle, Qt::AlignCenter, fitted(title, tile.width()));
    }
    painter.save();
    painter.rotate(-90);
    for (std::size_t row = 0; const std::string& title : arrangement_.row_titles) {
        const QRect tile = tileRect(row++ * columns_);
        painter.drawText(-tile.bottom(), 0, tile.height(), kTitle, Qt::AlignCenter,
                         fitted(title, tile.height()));
    }
    painter.restore();
}

void ViewSheet::drawTile(QPainter& painter, std::size_t index) {
    const ViewTile& tile = tiles_[index];
    const QRect cell = tileRect(index);
    const QRect area(cell.topLeft(), picture_);
    const QRect frame = cell.adjusted(-2, -2, 2, 2);
    if (index == selected_) painter.fillRect(frame, colour(Ink::Selection));

    if (!pictures_[index].empty()) {
        pictures_[index].draw(painter, area);
    } else if (index + arrangement_.pending >= tiles_.size()) {
        drawBlank(painter, area, {});
    } else {
        drawBlank(painter, area, tr("no picture"));
    }
    const QRect picture = pictures_[index].placeIn(area);
    const bool differs = tile.match == ViewTile::Match::Differs;
    if (tile.record && (differs || tile.match == ViewTile::Match::Transformed)) {
        const QRect corner(picture.center(), picture.bottomRight());
        painter.fillRect(corner.adjusted(-2, -2, 0, 0), colour(differs ? Ink::Violation : Ink::Page));
        drawPicture(painter, corner, imageOf(tile.record->thumbnail));
        if (differs) drawBadge(painter, picture, Qt::AlignTop | Qt::AlignLeft, tr("differs"), Ink::Violation);
    } else if (tile.match == ViewTile::Match::Doubtful && arrangement_.columns == 0) {
        drawBadge(painter, picture, Qt::AlignTop | Qt::AlignLeft, tr("changed?"), Ink::Violation);
    } else if (!tile.sight && !pictures_[index].empty()) {
        drawBadge(painter, picture, Qt::AlignTop | Qt::AlignLeft, tr("stored"), Ink::Window);
    }
    if (!tile.label.empty())
        drawBadge(painter, picture, Qt::AlignTop | Qt::AlignRight, qt(tile.label), Ink::Window);
    drawCaption(painter, QRect(area.left(), area.bottom() + 2, area.width(), kCaption - 1), tile);

    if (!tile.bad_fields.empty()) {
        painter.setPen(QPen(colour(Ink::Violation), 3, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(picture.adjusted(1, 1, -2, -2));
    }
    const bool has_cursor = hasFocus() && shows_cursor_ && index == current_;
    if (index != selected_ && !has_cursor) return;
    painter.setPen(
        QPen(colour(Ink::Accent), 2, has_cursor ? Qt::DotLine : Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    painter.drawRect(frame);
}

void ViewSheet::drawCaption(QPainter& painter, const QRect& line, const ViewTile& tile) const {
    const QPointF key(line.left() + 5.5, line.top() + 7.5);
    painter.setPen(colour(tile.delivery ? Ink::Text : Ink::Secondary));
    if (tile.delivery) {
        drawKey(painter, key, tile.bad_fields.empty() ? ink_of(tile.delivery->pick.served) : Ink::Violation);
    } else {
        painter.drawRect(QRectF(key - QPointF(4, 4), QSizeF(8, 8)));
    }
    const QRect words = line.adjusted(kKeySize + 5, 0, 2, 0);
    const QString text = qt(tile.key.to_string()) + (tile.match == ViewTile::Match::Verified ? " ✓" : "");
    painter.setFont(fontOf(Type::Axis));
    painter.drawText(words, Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(text, Qt::ElideRight, words.width()));
    if (!arrangement_.names_files) return;
    painter.setPen(colour(tile.bad_fields.empty() ? Ink::Secondary : Ink::Violation));
    painter.drawText(line.translated(0, kFileLine), Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(qt(tile.origin), Qt::ElideLeft, line.width()));
}

}  // namespace feedscope
