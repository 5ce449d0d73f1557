#pragma once
#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QHelpEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPaintEngine>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollArea>
#include <QTextDocumentFragment>
#include <QToolTip>
#include <algorithm>
#include <span>
#include <vector>

// Reads text as it is painted, so it needs no help from a widget.
namespace feedscope::test {

struct PaintedText {
    QString text;
    QRectF box;   // in the widget
    QRectF clip;  // null without one
};

// What this widget paints itself, without its children. A chart's canvas paints into a buffer, and gives
// none.
inline std::vector<PaintedText> paintedTexts(QWidget& widget) {
    struct Engine : QPaintEngine {
        Engine() : QPaintEngine(AllFeatures) {}
        bool begin(QPaintDevice*) override { return true; }
        bool end() override { return true; }
        Type type() const override { return User; }
        void updateState(const QPaintEngineState&) override {}
        void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override {}
        void drawImage(const QRectF&, const QImage&, const QRectF&, Qt::ImageConversionFlags) override {}
        void drawPath(const QPainterPath&) override {}
        using QPaintEngine::drawPolygon;
        void drawPolygon(const QPointF*, int, PolygonDrawMode) override {}
        // What a solid rectangle hides is no longer there.
        using QPaintEngine::drawRects;
        void drawRects(const QRectF* rects, int count) override {
            if (!painter()->brush().isOpaque()) return;
            for (const QRectF& rect : std::span(rects, count)) {
                std::erase_if(texts, [&](const PaintedText& each) {
                    return painter()->transform().mapRect(rect).intersects(each.box);
                });
            }
        }
        void drawTextItem(const QPointF& at, const QTextItem& item) override {
            const QString text = item.text().trimmed();
            if (text.isEmpty()) return;
            const QFontMetricsF metrics(item.font());
            const QRectF box(at.x(), at.y() - metrics.capHeight(),
                             std::min(item.width(), metrics.horizontalAdvance(text)), metrics.capHeight());
            const QTransform& place = painter()->transform();
            texts.push_back(
                {text, place.mapRect(box),
                 painter()->hasClipping() ? place.mapRect(painter()->clipBoundingRect()) : QRectF()});
        }
        std::vector<PaintedText> texts;
    };
    struct Sheet : QImage {
        using QImage::QImage;
        QPaintEngine* paintEngine() const override { return &engine; }
        int devType() const override { return QInternal::UnknownDevice; }
        mutable Engine engine;
    };
    Sheet sheet(widget.size().expandedTo({1, 1}), QImage::Format_Mono);
    widget.render(&sheet, {}, {}, {});
    return std::move(sheet.engine.texts);
}

// All that it paints, in one line.
inline QString paintedText(QWidget& widget) {
    QStringList texts;
    for (const PaintedText& each : paintedTexts(widget)) texts << each.text;
    return texts.join(' ');
}

namespace cut_text {

inline const QChar kEllipsis(0x2026);

// Whether the ellipsis stands in a path, a content id or one of `names`, and the tooltip has that in full.
inline bool isAUsersName(QWidget& widget, const PaintedText& painted, QStringList names) {
    QToolTip::hideText();
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    const QPoint point = painted.box.center().toPoint();
    QHelpEvent help(QEvent::ToolTip, point, widget.mapToGlobal(point));
    QApplication::sendEvent(&widget, &help);
    const QString tip = QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText();
    QToolTip::hideText();
    names << tip.split(QRegularExpression("\\s")).filter(QRegularExpression("/|\\w{40}"));
    const QString before = painted.text.section(kEllipsis, 0, 0).section(' ', -1);
    const QString after = painted.text.section(kEllipsis, -1).section(' ', 0, 0);
    return std::ranges::any_of(names, [&](const QString& name) {
        return tip.contains(name) && name.contains(before) && name.contains(after);
    });
}

inline bool isElided(const QWidget& widget, const QString& text) {
    // As in "Export…".
    for (const char* property : {"text", "currentText", "placeholderText"}) {
        if (widget.property(property).toString().remove('&').contains(text)) return false;
    }
    return text.contains(kEllipsis);
}

// What scrolls up and down may be out of sight that way, but not sideways.
inline bool isClipped(const QWidget& widget, const PaintedText& painted) {
    QRectF box = painted.box.adjusted(1.5, 1, -1.5, -1);
    const auto overflows = [&](const QRectF& room, bool scrolls) {
        return box.left() < room.left() || box.right() > room.right() ||
               (!scrolls && (box.top() < room.top() || box.bottom() > room.bottom()));
    };
    bool scrolls = false;
    for (const QWidget* each = &widget; each != nullptr; each = each->parentWidget()) {
        const auto* area = qobject_cast<const QAbstractScrollArea*>(each->parentWidget());
        scrolls |= area != nullptr && area->viewport() == each;
        if (each == &widget && !painted.clip.isNull() && overflows(painted.clip, scrolls)) return true;
        if (overflows(each->rect(), scrolls)) return true;
        if (each->isWindow()) break;
        box.translate(each->pos());
    }
    return false;
}

// What the user types, code, and a grid of values scroll sideways.
inline bool scrollsSideways(const QWidget& widget) {
    const QWidget* const parent = widget.parentWidget();
    return qobject_cast<const QLineEdit*>(&widget) != nullptr ||
           (parent != nullptr &&
            (parent->inherits("QPlainTextEdit") || parent->inherits("QTextEdit") ||
             parent->inherits("QTableView") ||
             (parent->inherits("QHeaderView") && parent->parentWidget()->inherits("QTableView"))));
}

inline QString nameOf(const QWidget* widget) {
    QString kind = widget->metaObject()->className();
    while (widget->objectName().isEmpty() || widget->objectName().startsWith("qt_")) {
        if (widget->parentWidget() == nullptr) return kind;
        widget = widget->parentWidget();
    }
    return kind + " in " + widget->objectName();
}

}  // namespace cut_text

// A line for each visible text in `root` that is elided, clipped or painted over another. A path, or one of
// the user's `names`, may be elided if its tooltip has it in full. Widgets named in `spared` are not read.
inline QStringList cutTexts(QWidget& root, const QStringList& names = {}, const QStringList& spared = {}) {
    QApplication::sendPostedEvents();
    QStringList found;
    for (QWidget* widget : root.findChildren<QWidget*>() + QWidgetList{&root}) {
        if (!widget->isVisible() || widget->window() != root.window() || cut_text::scrollsSideways(*widget) ||
            spared.contains(widget->objectName()))
            continue;
        const std::vector<PaintedText> texts = paintedTexts(*widget);
        for (const PaintedText& painted : texts) {
            const auto covers = [&](const PaintedText& other) {
                return other.text != painted.text &&
                       other.box.intersects(painted.box.adjusted(1.5, 1, -1.5, -1));
            };
            const bool is_elided = cut_text::isElided(*widget, painted.text);
            const char* const fault = is_elided && !cut_text::isAUsersName(*widget, painted, names) ? "elided"
                                      : cut_text::isClipped(*widget, painted) ? "clipped"
                                      : std::ranges::any_of(texts, covers)    ? "covered"
                                                                              : nullptr;
            if (fault != nullptr)
                found << QString("%1: \"%2\" is %3").arg(cut_text::nameOf(widget), painted.text, fault);
        }
    }
    return found;
}

}  // namespace feedscope::test
