#include "widgets/common/icons.h"

#include <QGuiApplication>
#include <QIconEngine>
#include <QPainter>

#include "widgets/common/theme.h"

namespace feedscope {
namespace {

// On a grid of 16 by 16.
void drawGlyph(QPainter& painter, Glyph glyph, const QColor& ink) {
    painter.setPen(QPen(ink, 1.2, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    switch (glyph) {
        case Glyph::Open:
            painter.drawPolygon(
                QPolygonF({{1.5, 3.5}, {6, 3.5}, {7.5, 5.5}, {14.5, 5.5}, {14.5, 13.5}, {1.5, 13.5}}));
            break;
        case Glyph::Run:
            painter.setBrush(ink);
            painter.drawPolygon(QPolygonF({{4.5, 3.5}, {12.5, 8}, {4.5, 12.5}}));
            break;
        case Glyph::Pause:
            painter.fillRect(4, 3, 3, 10, ink);
            painter.fillRect(9, 3, 3, 10, ink);
            break;
        case Glyph::Step:
            painter.setBrush(ink);
            painter.drawPolygon(QPolygonF({{3.5, 3.5}, {9.5, 8}, {3.5, 12.5}}));
            painter.fillRect(11, 3, 2, 10, ink);
            break;
        case Glyph::Stop: painter.fillRect(3, 3, 10, 10, ink); break;
        case Glyph::Export:
            painter.drawPolyline(QPolygonF({{2.5, 9.5}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 9.5}}));
            painter.drawPolyline(QPolygonF({{5, 5}, {8, 2}, {11, 5}}));
            painter.drawLine(QLineF(8, 2.5, 8, 10));
            break;
        case Glyph::Close:
            painter.drawLine(4, 4, 12, 12);
            painter.drawLine(4, 12, 12, 4);
            break;
        case Glyph::Float: painter.drawRect(QRectF(4.5, 4.5, 7, 7)); break;
        case Glyph::Back: painter.drawPolyline(QPolygonF({{10.5, 3}, {5.5, 8}, {10.5, 13}})); break;
        case Glyph::Forward: painter.drawPolyline(QPolygonF({{5.5, 3}, {10.5, 8}, {5.5, 13}})); break;
        case Glyph::Application:
            painter.setPen(Qt::NoPen);
            painter.setBrush(QColor(kPalette[Ink::Window].dark));
            painter.drawRoundedRect(0, 0, 16, 16, 3, 3);
            for (int left = 3; const int wait : {7, 4, 1, 3}) {
                painter.fillRect(QRectF(left - 0.5, 10 - wait, 2, wait), QColor(kPalette[Ink::Wait].dark));
                painter.fillRect(QRectF(left - 0.5, 10, 2, 3), QColor(kPalette[Ink::Compute].light));
                left += 3;
            }
    }
}

class GlyphEngine : public QIconEngine {
public:
    explicit GlyphEngine(Glyph glyph) : glyph_(glyph) {}

    QIconEngine* clone() const override { return new GlyphEngine(glyph_); }

    QList<QSize> availableSizes(QIcon::Mode, QIcon::State) override {
        return {{16, 16}, {32, 32}, {128, 128}};
    }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State) override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        const int side = std::min(rect.width(), rect.height());
        painter->translate(rect.topLeft() + QPoint(rect.width() - side, rect.height() - side) / 2);
        painter->scale(side / 16.0, side / 16.0);
        const auto group = mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active;
        drawGlyph(*painter, glyph_, QGuiApplication::palette().color(group, QPalette::ButtonText));
        painter->restore();
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap pixmap(size);
        pixmap.fill(Qt::transparent);
        QPainter painter(&pixmap);
        paint(&painter, pixmap.rect(), mode, state);
        return pixmap;
    }

private:
    Glyph glyph_;
};

}  // namespace

QIcon iconOf(Glyph glyph) {
    return QIcon(new GlyphEngine(glyph));
}

}  // namespace feedscope
