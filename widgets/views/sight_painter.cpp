#include "widgets/views/sight_painter.h"

#include <QPainter>
#include <QPainterPath>
#include <QStyle>

#include "widgets/common/sample_cards.h"
#include "widgets/common/theme.h"
#include "widgets/views/look_painter.h"

namespace feedscope {

void SightPainter::set(const std::shared_ptr<const Sight>& sight, const std::string& thumbnail) {
    look_ = nullptr;
    if (sight && sight == sight_) return;
    shrunk_ = {};
    image_ = {};
    sight_ = sight;
    if (!sight) {
        if (!thumbnail.empty()) image_ = imageOf(thumbnail);
    } else if (const Picture& picture = sight->masked.pixels.empty() ? sight->picture : sight->masked;
               !picture.pixels.empty()) {
        image_ =
            QImage(picture.pixels.data(), picture.width, picture.height, picture.width * picture.channels,
                   picture.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
    }
}

void SightPainter::setLook(const std::shared_ptr<const RowLook>& look,
                           const std::shared_ptr<const Sight>& sight) {
    if (look == look_ && sight == sight_) return;
    set(sight, look->thumbnail);
    look_ = look;
}

QRect SightPainter::placeIn(const QRect& area) const {
    if (image_.isNull() || (sight_ && sight_->form == Sight::Form::HeatMap)) return area;
    QRect place({}, image_.size().scaled(area.size(), Qt::KeepAspectRatio).expandedTo({4, 4}));
    place.moveCenter(area.center());
    return place;
}

void SightPainter::draw(QPainter& painter, const QRect& area) {
    if (empty() || area.isEmpty()) return;
    const QRect place = placeIn(area);
    painter.save();
    if (look_ && look_->is_wide()) {
        painter.fillRect(area, colour(Ink::Page));
        painter.fillRect(area, colour(Ink::Grid, 0.35F));
        look_->text.empty() ? drawWave(painter, area, look_->wave) : drawTokens(painter, area, look_->text);
    } else if (image_.isNull()) {
        painter.fillRect(area, colour(Ink::Grid, 0.6F));
        sight_->form == Sight::Form::Plot ? drawPlot(painter, area) : drawText(painter, area);
    } else if (const QSize pixels = place.size() * painter.device()->devicePixelRatioF();
               pixels.width() >= 2 * image_.width() && pixels.height() >= image_.height()) {
        painter.drawImage(place, image_);
    } else {
        if (shrunk_.size() != pixels)
            shrunk_ = image_.scaled(pixels, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
        painter.drawImage(place, shrunk_);
    }
    if (look_ && !image_.isNull()) drawOverlays(painter, place, look_->overlays);
    if (sight_ && sight_->non_finite > 0 && sight_->form != Sight::Form::Text)
        drawBadge(painter, place, Qt::AlignBottom | Qt::AlignLeft, QObject::tr("NaN/Inf"), Ink::Violation);
    painter.restore();
}

void SightPainter::drawPlot(QPainter& painter, const QRect& area) const {
    const Chart& chart = sight_->plot;
    const QRectF plot = QRectF(area).adjusted(0, 3, 0, -3);
    const auto across = [&](double x) { return plot.left() + chart.x.share(x) * plot.width(); };
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Series& series : chart.series) {
        QPainterPath path;
        bool is_down = false;
        for (const Point& point : outline(chart, series)) {
            const bool was_down = std::exchange(is_down, !std::isnan(point.y));
            if (!is_down) continue;
            const QPointF at(across(point.x), plot.bottom() - chart.y.share(point.y) * plot.height());
            was_down ? path.lineTo(at) : path.moveTo(at);
        }
        painter.strokePath(path, colour(series.ink));
    }
    painter.setPen(colour(Ink::Violation));
    for (const Mark& mark : chart.marks)
        painter.drawLine(QLineF(across(mark.x), area.top(), across(mark.x), area.bottom()));
}

void SightPainter::drawText(QPainter& painter, const QRect& area) const {
    QString text = qt(sight_->text);
    const QRect room = area.adjusted(4, 2, -4, -2);
    constexpr int kFlags = Qt::AlignCenter | Qt::TextWordWrap;
    const auto fits = [&] { return room.contains(painter.boundingRect(room, kFlags, text)); };
    for (const Type type : {Type::Figure, Type::Body, Type::Axis}) {
        painter.setFont(fontOf(type));
        if (fits()) break;
    }
    while (!fits() && text.count(',') > 1)
        text = text.left(text.lastIndexOf(',', text.lastIndexOf(',') - 1)) + ", …";
    painter.setPen(colour(sight_->non_finite > 0 ? Ink::Violation : Ink::Text));
    painter.drawText(room, kFlags, text);
}

QRect badgeRect(const QRect& area, Qt::Alignment corner, const QString& text) {
    const QSize size(QFontMetrics(fontOf(Type::Axis)).horizontalAdvance(text) + 8, 15);
    return QStyle::alignedRect(Qt::LeftToRight, corner, size, area);
}

void drawBadge(QPainter& painter, const QRect& area, Qt::Alignment corner, const QString& text, Ink ink) {
    const QRect badge = badgeRect(area, corner, text);
    painter.fillRect(badge, colour(ink));
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(textOn(ink));
    painter.drawText(badge, Qt::AlignCenter, text);
}

void drawBlank(QPainter& painter, const QRect& area, const QString& why) {
    painter.fillRect(area, colour(Ink::Grid, 0.6F));
    painter.setFont(fontOf(area.width() > 200 ? Type::Body : Type::Axis));
    painter.setPen(colour(Ink::Secondary));
    const int margin = area.width() > 200 ? kPadding : 2;
    painter.drawText(area.adjusted(margin, 0, -margin, 0), Qt::AlignCenter | Qt::TextWordWrap, why);
}

void drawCrosshair(QPainter& painter, const QPoint& at) {
    for (const QPen& pen : {QPen(Qt::black, 3), QPen(Qt::white, 1)}) {
        painter.setPen(pen);
        for (const QPoint& way : {QPoint(1, 0), QPoint(-1, 0), QPoint(0, 1), QPoint(0, -1)})
            painter.drawLine(at + way * 4, at + way * 9);
    }
}

QPointF shareOf(const QRect& area, const QPoint& point) {
    return {(point.x() - area.left() + 0.5) / area.width(), (point.y() - area.top() + 0.5) / area.height()};
}

QPoint pointIn(const QRect& area, const QPointF& share) {
    return area.topLeft() + QPoint(qFloor(share.x() * area.width()), qFloor(share.y() * area.height()));
}

}  // namespace feedscope
