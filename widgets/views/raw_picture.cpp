#include "widgets/views/raw_picture.h"

#include <QMouseEvent>
#include <QPainter>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kRuler = 17;
constexpr int kGrip = 4;  // how near to a box's edge a click counts

}  // namespace

RawPicture::RawPicture() {
    setMouseTracking(true);
    offerAsPng(this);
}

void RawPicture::present(const SampleStudy& study, Boxes boxes) {
    const TransformView& raw = study.transforms.front();
    const ViewTile& selected = study.tiles[study.chosen];
    picture_.set(raw.array ? std::shared_ptr<const Sight>(raw.array, &raw.array->sight) : nullptr,
                 selected.record ? selected.record->thumbnail : "");
    why_empty_ = qt(raw.why_empty);
    boxes_.clear();
    update();
    if (!raw.array || boxes == Boxes::None) return;
    const ArrayGrid grid(raw.array->sight.type.shape);
    for (const ViewTile& tile : study.tiles) {
        const RawBox& box = tile.box;
        const bool is_selected = &tile == &selected;
        const bool is_wanted = is_selected || boxes == Boxes::AllViews ||
                               (boxes == Boxes::ThisEpoch && tile.key.epoch == selected.key.epoch);
        const bool is_whole =
            (box.right - box.left) * (box.bottom - box.top) > static_cast<double>(grid.cells()) - 0.01;
        if (!is_wanted || box.empty() || is_whole || grid.planes > 1) continue;
        boxes_.push_back({box, qt(tile.key.to_string()), tile.link(), is_selected});
    }
    std::ranges::stable_partition(boxes_, [](const Box& box) { return !box.is_selected; });
}

void RawPicture::setMarked(const std::optional<QPointF>& share) {
    if (std::exchange(marked_, share) != share) update();
}

QRect RawPicture::pictureRect() const {
    QRect place = picture_.placeIn(rect().adjusted(0, kRuler, 0, 0));
    place.moveTop(kRuler);
    return place;
}

QRect RawPicture::rectOf(const Box& box) const {
    const ArrayGrid grid(picture_.sight()->type.shape);
    const auto at = [&](double x, double y) {
        return pointIn(pictureRect(),
                       {x / static_cast<double>(grid.width), y / static_cast<double>(grid.height)});
    };
    return {at(box.place.left, box.place.top), at(box.place.right, box.place.bottom) - QPoint(1, 1)};
}

// Keys take turns at the corners, so that those of boxes that nearly coincide can all be read.
Qt::Alignment RawPicture::cornerOf(std::size_t box) const {
    constexpr std::array kCorners{Qt::AlignTop | Qt::AlignLeft, Qt::AlignBottom | Qt::AlignRight,
                                  Qt::AlignBottom | Qt::AlignLeft, Qt::AlignTop | Qt::AlignRight};
    return kCorners[(boxes_.size() - 1 - box) % kCorners.size()];
}

const RawPicture::Box* RawPicture::boxAt(const QPoint& point) const {
    const Box* by_edge = nullptr;
    const Box* by_key = nullptr;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
        const QRect box = rectOf(boxes_[i]);
        const QMargins grip(kGrip, kGrip, kGrip, kGrip);
        if ((box + grip).contains(point) && !(box - grip).contains(point)) by_edge = &boxes_[i];
        if (badgeRect(box, cornerOf(i), boxes_[i].key).contains(point)) by_key = &boxes_[i];
    }
    return by_key ? by_key : by_edge;
}

void RawPicture::leaveEvent(QEvent*) {
    emit hovered(std::nullopt);
}

void RawPicture::mouseMoveEvent(QMouseEvent* event) {
    const bool is_inside = picture_.sight() && pictureRect().contains(event->pos());
    setCursor(boxAt(event->pos()) ? Qt::PointingHandCursor : is_inside ? Qt::CrossCursor : Qt::ArrowCursor);
    emit hovered(is_inside ? std::optional(shareOf(pictureRect(), event->pos())) : std::nullopt);
}

void RawPicture::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return;
    if (const Box* box = boxAt(event->pos())) {
        emit chosen(Link(box->link));
    } else if (picture_.sight() && pictureRect().contains(event->pos())) {
        emit clicked(shareOf(pictureRect(), event->pos()));
    }
}

void RawPicture::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (picture_.empty()) return drawBlank(painter, rect().adjusted(0, 3, 0, 0), why_empty_);
    picture_.draw(painter, pictureRect());
    if (!picture_.sight() || picture_.sight()->form == Sight::Form::Text) return;
    drawRuler(painter);
    drawBoxes(painter);
    if (marked_) drawCrosshair(painter, pointIn(pictureRect(), *marked_));
}

void RawPicture::drawRuler(QPainter& painter) const {
    const QRect picture = pictureRect();
    const std::int64_t width = ArrayGrid(picture_.sight()->type.shape).width;
    const QString end =
        (picture_.sight()->form == Sight::Form::Picture ? tr("%1 px") : tr("%1 columns")).arg(width);
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    const QFontMetrics metrics = painter.fontMetrics();
    const int end_left = picture.right() + 1 - metrics.horizontalAdvance(end);
    painter.drawText(end_left, kRuler - 6, end);
    const ChartAxis axis = index_axis(width, std::max(picture.width() / 70, 1));
    for (const Tick& tick : axis.ticks) {
        const int x = std::min(pointIn(picture, {axis.share(tick.at), 0}).x(), picture.right());
        const int half = metrics.horizontalAdvance(qt(tick.label)) / 2;
        painter.drawLine(x, kRuler - 3, x, kRuler - 1);
        if (x + half + 8 < end_left)
            painter.drawText(std::max(x - half, picture.left()), kRuler - 6, qt(tick.label));
    }
}

void RawPicture::drawBoxes(QPainter& painter) const {
    for (const Box& box : boxes_) {
        const QRect edge = rectOf(box).adjusted(0, 0, -1, -1);
        painter.setPen(
            QPen(QColor(0, 0, 0, 170), box.is_selected ? 4 : 1, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(edge);
        painter.setPen(box.is_selected ? QPen(colour(Ink::Accent), 2) : QPen(Qt::white, 1, Qt::DashLine));
        painter.drawRect(edge);
    }
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
        const Box& box = boxes_[i];
        drawBadge(painter, rectOf(box), cornerOf(i), box.key, box.is_selected ? Ink::Accent : Ink::Window);
    }
}

}  // namespace feedscope
