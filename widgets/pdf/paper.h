#pragma once
#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>

#include "feedscope/chart/chart.h"
#include "widgets/common/theme.h"

namespace feedscope {

// A4 pages that are filled from the top, in the light colours whatever the window's.
class Paper {
public:
    explicit Paper(const QString& title);

    QPainter& painter() { return painter_; }
    double width() const { return writer_.width(); }
    static QColor ink(Ink ink) { return QColor::fromRgb(kPalette[ink].light); }

    bool hasRoom(double height) const { return top_ + height <= bottom(); }
    // Turns the page unless that much is left of it.
    void keep(double height);
    QRectF take(double height);

    // Text wraps, and is cut off after a page's height.
    double heightOf(const QString& text, const QFont& font, double width);
    void write(const QRectF& area, const QString& text, const QFont& font, Ink ink,
               Qt::Alignment alignment = Qt::AlignLeft);
    void paragraph(const QString& text, const QFont& font, Ink ink = Ink::Text);
    // After a rule; `kept` is how much of what follows must be on the same page.
    void heading(const Heading& heading, double kept, const QString& aside = {});
    void key(const QPointF& corner, Ink ink);
    void chart(const Chart& chart, double height);

    // The file's bytes. Nothing more may be drawn.
    QByteArray finish();

private:
    double bottom() const { return writer_.height() - 24; }
    void numberPage();

    QBuffer bytes_;
    QPdfWriter writer_{&bytes_};
    QPainter painter_;
    double top_ = 0;
    int page_ = 1;
};

}  // namespace feedscope
