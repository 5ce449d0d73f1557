#pragma once
#include <QImage>
#include <memory>

#include "feedscope/inspect/row_look.h"

class QPainter;

namespace feedscope {

// Draws a Sight in whichever form it has, a stored thumbnail, or a RowLook. A picture is shrunk once for each
// size.
class SightPainter {
public:
    // `thumbnail` is shown where there is no sight.
    void set(const std::shared_ptr<const Sight>& sight, const std::string& thumbnail = {});
    // A sight takes the place of its thumbnail.
    void setLook(const std::shared_ptr<const RowLook>& look, const std::shared_ptr<const Sight>& sight = {});

    bool empty() const { return !sight_ && image_.isNull() && !(look_ && look_->is_wide()); }
    const Sight* sight() const { return sight_.get(); }

    // The part of `area` that draw() fills.
    QRect placeIn(const QRect& area) const;
    void draw(QPainter& painter, const QRect& area);

private:
    void drawPlot(QPainter& painter, const QRect& area) const;
    void drawText(QPainter& painter, const QRect& area) const;

    std::shared_ptr<const Sight> sight_;
    std::shared_ptr<const RowLook> look_;
    QImage image_;  // borrows the sight's pixels
    QImage shrunk_;
};

// A word on a patch of ink, in a corner of `area`.
QRect badgeRect(const QRect& area, Qt::Alignment corner, const QString& text);
void drawBadge(QPainter& painter, const QRect& area, Qt::Alignment corner, const QString& text, Ink ink);

// Stands in for a picture.
void drawBlank(QPainter& painter, const QRect& area, const QString& why);

// Black and white, to be seen on any picture.
void drawCrosshair(QPainter& painter, const QPoint& at);

// From 0 to 1 in each direction, for the middle of the screen's pixel.
QPointF shareOf(const QRect& area, const QPoint& point);
QPoint pointIn(const QRect& area, const QPointF& share);

}  // namespace feedscope
