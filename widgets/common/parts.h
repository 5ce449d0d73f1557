#pragma once
#include <QBoxLayout>
#include <QLabel>

#include "feedscope/chart/chart.h"
#include "widgets/common/theme.h"

class QPushButton;

// The small pieces that pages and bars are built from.
namespace feedscope {

// One line of plain text, shortened where there is no room for it.
class TextLine : public QLabel {
    Q_OBJECT

public:
    TextLine(Type type, Ink ink, const QString& text = {});

    void setElideMode(Qt::TextElideMode mode) { elide_ = mode; }
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Ink ink_;
    Qt::TextElideMode elide_ = Qt::ElideRight;
};

// A rectangle of one ink: a page's background, a rule, an accent.
class Patch : public QWidget {
public:
    explicit Patch(Ink ink) : ink_(ink) {}

    static Patch* rule(Qt::Orientation orientation);
    void setInk(Ink ink);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Ink ink_;
};

// A panel's title and caption, with its legend or an aside on the right. Words that have no room beside the
// title go below it.
class HeadingLine : public QWidget {
    Q_OBJECT

public:
    HeadingLine();

    void present(const Heading& heading, const QString& aside = {});
    const Heading& heading() const { return heading_; }

protected:
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void wrap();

    Heading heading_;
    QString aside_;
    QStringList title_;
    QStringList below_;  // if there are any, they stand for the caption and the aside
    int legend_line_ = 0;
};

// Broken at spaces, or else anywhere, into lines of at most `width`. Past `most`, the last one is elided.
QStringList wrappedLines(const QString& text, const QFont& font, int width, int most);

// For tests and assistive tools to find it by.
template <class Widget>
Widget* named(const char* name, Widget* widget) {
    widget->setObjectName(name);
    return widget;
}

// A padded column, in which the last widget takes the spare height.
QVBoxLayout* panel(std::initializer_list<QWidget*> widgets, int spacing = 3);
// Equal widths, with rules between.
QHBoxLayout* sideBySide(const std::vector<QWidget*>& widgets);
QWidget* holding(QLayout* layout);
// The head of a page: its `lines`, with `accent` as a stroke down their left.
QHBoxLayout* accented(Patch* accent, QLayout* lines);

// A click on it leaves the focus where it is.
QPushButton* smallButton(const char* name, const QString& text, const QString& tip);

// As large as fits, in the middle of `area`; an enlarged picture keeps its pixels. Returns where it went.
QRect drawPicture(QPainter& painter, const QRect& area, const QImage& picture);

// Styles outline a field in a darker shade of the window's colour, which a dark page would swallow. This
// mends a field, or all those in a widget.
void outlineInTheDark(QWidget* widget);

// Gives a plot "Save as PNG" and "Copy" in its context menu.
void offerAsPng(QWidget* plot);

// Says, in the middle of an empty area, why it is empty.
void drawWhyEmpty(QPainter& painter, const QRect& area, const std::string& why);

}  // namespace feedscope
