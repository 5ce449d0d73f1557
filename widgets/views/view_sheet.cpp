#include "widgets/views/view_sheet.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScrollArea>
#include <QToolTip>

#include "widgets/common/parts.h"
#include "widgets/common/sample_cards.h"
#include "widgets/views/look_painter.h"

namespace feedscope {
namespace {

constexpr int kGap = 6;
constexpr int kFrame = 3;  // around a selected tile
constexpr int kCaption = 16;
constexpr int kFileLine = 12;
constexpr int kTitle = 14;
constexpr int kSmallestSide = 80;  // for its key
constexpr int kSmallestDescribedSide = 100;
constexpr int kLargestSide = 256;
constexpr int kNarrowestWave = 340;
constexpr int kMostTextLines = 8;

}  // namespace

QWidget* scrolling(ViewSheet* sheet) {
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setWidgetResizable(true);
    scroller->setWidget(sheet);
    sheet->setAutoFillBackground(false);
    scroller->viewport()->setAutoFillBackground(false);
    QObject::connect(sheet, &ViewSheet::cursorMoved, scroller, [scroller](const QPoint& centre) {
        scroller->ensureVisible(centre.x(), centre.y(), 0, 70);
    });
    QVBoxLayout* column = panel({scroller});
    column->setContentsMargins(kPadding - 3, 0, kPadding - 3, 0);
    return holding(column);
}

ViewSheet::ViewSheet() {
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    offerAsPng(this);
}

void ViewSheet::present(const std::vector<ViewTile>& tiles, const Arrangement& arrangement,
                        std::optional<std::size_t> selected) {
    const bool is_same = std::ranges::equal(tiles, tiles_, {}, &ViewTile::key, &ViewTile::key);
    tiles_ = tiles;
    arrangement_ = arrangement;
    pictures_.resize(tiles.size());
    form_ = Form::Keys;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
        const ViewTile& tile = tiles[i];
        if (const auto& look = tile.look) {
            pictures_[i].setLook(look, tile.sight);
            form_ = std::max(form_, !look->text.empty() ? Form::Text
                                    : look->is_wide()   ? Form::Waves
                                                        : Form::Pictures);
            continue;
        }
        const bool shows_record = tile.record && i + arrangement.pending < tiles.size();
        pictures_[i].set(tile.sight, shows_record && !tile.sight ? tile.record->thumbnail : "");
    }
    arrange();
    if (!is_same || selected != selected_) select(selected);
    update();
}

void ViewSheet::select(std::optional<std::size_t> selected) {
    selected_ = selected;
    current_ = selected.value_or(0);
    emit cursorMoved(tileRect(current_).center());
    update();
}

void ViewSheet::choose(std::size_t index) {
    const Link link = tiles_[index].link();
    emit picked(index);
    emit chosen(link);
}

int ViewSheet::captionHeight() const {
    if (isWide()) return kCaption;
    return kCaption + (form_ == Form::Pictures ? kFileLine : 0) + (arrangement_.names_files ? kFileLine : 0);
}

QRect ViewSheet::pictureArea(std::size_t index) const {
    return {tileRect(index).topLeft() + QPoint(0, isWide() ? kCaption : 0), picture_};
}

void ViewSheet::arrange() {
    const bool flows = arrangement_.columns == 0;
    origin_ = {kFrame + (arrangement_.row_titles.empty() ? 0 : kTitle),
               kFrame + (arrangement_.column_titles.empty() ? 0 : kTitle)};
    const QSize room = (flows ? parentWidget()->size() : size()) -
                       QSize(origin_.x() + kFrame - kGap, origin_.y() + kFrame - kGap);
    if (isWide()) return arrangeWide(room);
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
    const int smallest = form_ == Form::Pictures ? kSmallestDescribedSide : kSmallestSide;
    const int most = std::max(room.width() / (smallest + kGap), 1);
    const auto side_at = [&](int columns) {
        return std::min({room_at(columns).width(), room_at(columns).height(), kLargestSide});
    };
    columns_ = most;
    for (int columns = most; columns > 0; --columns) {
        if (side_at(columns) > std::max(side_at(columns_), smallest)) columns_ = columns;
    }
    const int side = side_at(columns_) >= smallest ? side_at(columns_) : room_at(columns_).width();
    picture_ = {side, side};
    pitch_ = room_at(columns_).width() + kGap;
    if (form_ == Form::Pictures) pitch_ = std::min(pitch_, side + 3 * kGap);
    setMinimumHeight(tiles_.empty() ? 0 : tileRect(count - 1).bottom() + kFrame);
}

void ViewSheet::arrangeWide(const QSize& room) {
    constexpr int kUsualCharacter = 7;
    columns_ = form_ == Form::Text ? 1 : std::max(room.width() / kNarrowestWave, 1);
    pitch_ = std::max(room.width() / columns_, 2 * kGap);
    const auto rows = static_cast<int>(divide_up(std::ssize(tiles_), columns_));
    const int free_lines = (room.height() / rows - kGap - kCaption - 2) / kTokenLine;
    std::int64_t longest = 0;
    for (const ViewTile& tile : tiles_) {
        std::int64_t length = 0;
        for (const TokenRun& run : tile.look->text) length += std::ssize(run.text);
        longest = std::max(longest, length);
    }
    const auto needed = static_cast<int>(longest * kUsualCharacter / pitch_) + 1;
    const int lines = form_ == Form::Text ? std::min(needed, std::clamp(free_lines, 2, kMostTextLines))
                                          : std::clamp(free_lines, 3, 6);
    picture_ = {pitch_ - kGap, lines * kTokenLine + 2};
    setMinimumHeight(tileRect(tiles_.size() - 1).bottom() + kFrame);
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
        case Qt::Key_Space: return choose(current_);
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
    const QRect picture = pictures_[*index].placeIn(pictureArea(*index));
    if (picture.contains(event->pos())) emit pointed(*index, shareOf(picture, event->pos()));
}

void ViewSheet::mouseReleaseEvent(QMouseEvent* event) {
    const auto index = tileAt(event->pos());
    if (index && event->button() == Qt::LeftButton) choose(*index);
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
    const QRect area = pictureArea(index);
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
    } else if (!tile.sight && !tile.look && !pictures_[index].empty()) {
        drawBadge(painter, picture, Qt::AlignTop | Qt::AlignLeft, tr("stored"), Ink::Window);
    }
    if (tile.look) {
        drawFacts(painter, index);
    } else {
        if (!tile.label.empty())
            drawBadge(painter, picture, Qt::AlignTop | Qt::AlignRight, qt(tile.label), Ink::Window);
        if (!tile.figure.empty())
            drawBadge(painter, picture, Qt::AlignTop | Qt::AlignLeft, qt(tile.figure), Ink::Window);
        drawCaption(painter, QRect(area.left(), area.bottom() + 2, area.width(), kCaption - 1), tile);
    }

    if (!tile.bad_fields.empty() || tile.is_odd()) {
        painter.setPen(QPen(colour(tile.bad_fields.empty() ? Ink::Wait : Ink::Violation), isWide() ? 2 : 3,
                            Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(picture.adjusted(1, 1, -2, -2));
    }
    const bool has_cursor = hasFocus() && shows_cursor_ && index == current_;
    if (index != selected_ && !has_cursor) return;
    painter.setPen(
        QPen(colour(Ink::Accent), 2, has_cursor ? Qt::DotLine : Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    painter.drawRect(frame);
}

void ViewSheet::drawFacts(QPainter& painter, std::size_t index) const {
    const ViewTile& tile = tiles_[index];
    const RowLook& look = *tile.look;
    const QRect area = pictureArea(index);
    QRect line(area.left(), isWide() ? area.top() - kCaption : area.bottom() + 2, area.width(), kCaption - 1);
    QRect marked = isWide() ? line : pictures_[index].placeIn(area);
    const auto mark = [&](const QString& text, Ink ink) {
        drawBadge(painter, marked, Qt::AlignTop | Qt::AlignRight, text, ink);
        marked.setRight(badgeRect(marked, Qt::AlignRight, text).left() - 3);
    };
    if (tile.is_odd()) mark(tr("odd ×%1").arg(qt(format_wide_figure(tile.oddness))), Ink::Wait);
    if (!tile.bad_fields.empty() && !tile.sight) mark(tr("NaN/Inf"), Ink::Violation);
    if (look.has_nothing_to_learn()) mark(tr("nothing to learn"), Ink::Wait);
    if (!tile.strip.empty() &&
        std::ranges::any_of(tiles_, [](const ViewTile& each) { return each.strip.empty(); }))
        mark(tr("transforms"), Ink::Window);
    if (isWide()) line = marked;

    painter.setFont(fontOf(Type::Axis));
    const auto write = [&](const QString& text, Ink ink, Qt::TextElideMode elide) {
        if (text.isEmpty() && isWide()) return;
        const QString fitted = painter.fontMetrics().elidedText(text.simplified(), elide, line.width());
        painter.setPen(colour(ink));
        painter.drawText(line, Qt::AlignVCenter, fitted);
        if (isWide()) {
            line.setLeft(
                std::min(line.left() + painter.fontMetrics().horizontalAdvance(fitted) + 12, line.right()));
        } else {
            line.translate(0, kFileLine);
        }
    };
    const QString name = isWide() || !tile.has_sample ? qt(tile.name()) : QString::number(tile.key.sample);
    write(tile.label.empty() ? qt(tile.name()) : name + " · " + qt(tile.label), Ink::Text, Qt::ElideRight);
    write(qt(look.text.empty() ? look.range_text() : look.token_counts()),
          tile.is_odd() ? Ink::Wait : Ink::Secondary, Qt::ElideRight);
    write(qt(tile.origin), tile.bad_fields.empty() ? Ink::Secondary : Ink::Violation, Qt::ElideLeft);
}

void ViewSheet::drawCaption(QPainter& painter, const QRect& line, const ViewTile& tile) const {
    const QPointF key(line.left() + 5.5, line.top() + 7.5);
    // A survey does not ask which of its views were delivered.
    const bool has_key = tile.measures.empty();
    painter.setPen(colour(tile.delivery ? Ink::Text : Ink::Secondary));
    if (tile.delivery) {
        drawKey(painter, key, tile.bad_fields.empty() ? ink_of(tile.delivery->pick.served) : Ink::Violation);
    } else if (has_key) {
        painter.drawRect(QRectF(key - QPointF(4, 4), QSizeF(8, 8)));
    }
    const QRect words = line.adjusted(has_key ? kKeySize + 5 : 0, 0, 2, 0);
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
