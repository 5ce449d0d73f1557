#include "widgets/common/parts.h"

#include <QAction>
#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QHelpEvent>
#include <QPainter>
#include <QPushButton>
#include <QTextLayout>
#include <QToolTip>

#include "feedscope/base/error.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/workspace.h"

namespace feedscope {
namespace {

constexpr int kHeadingHeight = 18;
constexpr int kHeadingPitch = 14;
constexpr int kHeadingGap = 10;
constexpr int kLegendGap = 28;

int captionWidth(const QString& text) {
    return text.isEmpty() ? 0 : QFontMetrics(fontOf(Type::Caption)).horizontalAdvance(text) + kHeadingGap;
}

OutputRules rulesAround(const QWidget* widget) {
    while (widget->parentWidget() != nullptr) widget = widget->parentWidget();
    const auto* workspace = widget->findChild<Workspace*>();
    return workspace != nullptr ? workspace->outputRules() : OutputRules{.force = true};
}

}  // namespace

TextLine::TextLine(Type type, Ink ink, const QString& text) : ink_(ink) {
    setTextFormat(Qt::PlainText);
    setFont(fontOf(type));
    setText(text);
}

QSize TextLine::sizeHint() const {
    return {fontMetrics().horizontalAdvance(text().simplified()) + 2, fontMetrics().height()};
}

bool TextLine::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !toolTip().isEmpty() || sizeHint().width() <= width()) {
        return QLabel::event(event);
    }
    QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainTip(text()), this);
    return true;
}

void TextLine::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colour(ink_));
    painter.drawText(rect(), static_cast<int>(alignment()),
                     fontMetrics().elidedText(text().simplified(), elide_, width()));
}

Patch* Patch::rule(Qt::Orientation orientation) {
    auto* rule = new Patch(Ink::Rule);
    orientation == Qt::Horizontal ? rule->setFixedHeight(1) : rule->setFixedWidth(1);
    return rule;
}

void Patch::setInk(Ink ink) {
    if (std::exchange(ink_, ink) != ink) update();
}

void Patch::paintEvent(QPaintEvent*) {
    QPainter(this).fillRect(rect(), colour(ink_));
}

HeadingLine::HeadingLine() {
    setFixedHeight(kHeadingHeight);
}

void HeadingLine::present(const Heading& heading, const QString& aside) {
    if (heading == heading_ && aside == aside_) return;
    heading_ = heading;
    aside_ = aside;
    setAccessibleName(qt(heading.title + " " + heading.caption));
    wrap();
}

void HeadingLine::resizeEvent(QResizeEvent*) {
    wrap();
}

void HeadingLine::wrap() {
    constexpr int kMostLines = 3;
    title_ = wrappedLines(qt(heading_.title), fontOf(Type::Heading), width(), kMostLines);
    const int last_of_title = std::max(static_cast<int>(title_.size()) - 1, 0);
    int room = width() - QFontMetrics(fontOf(Type::Heading)).horizontalAdvance(title_.value(last_of_title));
    int legend = 0;
    for (const LegendEntry& entry : heading_.legend)
        legend += captionWidth(qt(entry.label)) - kHeadingGap + kLegendGap;
    const bool has_legend_beside = legend <= room;
    if (has_legend_beside) room -= legend;

    QStringList words{qt(heading_.caption), aside_};
    const bool fits = captionWidth(words[0]) + captionWidth(words[1]) <= room;
    words.removeAll("");
    below_ =
        fits ? QStringList() : wrappedLines(words.join(" · "), fontOf(Type::Caption), width(), kMostLines);
    const auto lines = static_cast<int>(below_.size());
    legend_line_ = has_legend_beside || legend == 0 ? 0 : lines + 1;
    setFixedHeight(kHeadingHeight + kHeadingPitch * (last_of_title + std::max(lines, legend_line_)));
    update();
}

void HeadingLine::paintEvent(QPaintEvent*) {
    // Lines count from the title's last.
    const int last_of_title = std::max(static_cast<int>(title_.size()) - 1, 0);
    const auto baseline = [&](int line) { return 13 + kHeadingPitch * (last_of_title + line); };
    QPainter painter(this);
    painter.setFont(fontOf(Type::Heading));
    painter.setPen(colour(Ink::Text));
    for (int line = -last_of_title; const QString& text : title_) painter.drawText(0, baseline(line++), text);
    const int left = painter.fontMetrics().horizontalAdvance(title_.value(last_of_title)) + kHeadingGap;

    painter.setFont(fontOf(Type::Caption));
    painter.setPen(colour(Ink::Secondary));
    for (int line = 0; const QString& text : below_) painter.drawText(0, baseline(++line), text);
    int right = width();
    if (below_.isEmpty()) {
        painter.drawText(left, baseline(0), qt(heading_.caption));
        painter.drawText(right - painter.fontMetrics().horizontalAdvance(aside_), baseline(0), aside_);
        right -= captionWidth(aside_);
    }
    for (auto entry = heading_.legend.rbegin(); entry != heading_.legend.rend(); ++entry) {
        right -= painter.fontMetrics().horizontalAdvance(qt(entry->label));
        painter.drawText(right, baseline(legend_line_), qt(entry->label));
        drawKey(painter, QPointF(right - 9.5, baseline(legend_line_) - 4.5), entry->ink);
        right -= kLegendGap;
    }
}

QStringList wrappedLines(const QString& text, const QFont& font, int width, int most) {
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    QTextLayout layout(text, font);
    layout.setTextOption(option);
    layout.beginLayout();
    QStringList lines;
    for (QTextLine line; !text.isEmpty() && lines.size() < most && (line = layout.createLine()).isValid();) {
        line.setLineWidth(width);
        const bool is_cut = lines.size() + 1 == most && line.textStart() + line.textLength() < text.size();
        lines << (is_cut ? QFontMetrics(font).elidedText(text.mid(line.textStart()), Qt::ElideRight, width)
                         : text.mid(line.textStart(), line.textLength()).trimmed());
    }
    layout.endLayout();
    return lines;
}

QVBoxLayout* panel(std::initializer_list<QWidget*> widgets, int spacing) {
    auto* layout = new QVBoxLayout;
    layout->setContentsMargins(kPadding, 5, kPadding, 6);
    layout->setSpacing(spacing);
    for (QWidget* widget : widgets) layout->addWidget(widget, widget == *std::rbegin(widgets) ? 1 : 0);
    return layout;
}

QHBoxLayout* sideBySide(const std::vector<QWidget*>& widgets) {
    auto* row = new QHBoxLayout;
    row->setSpacing(0);
    for (QWidget* widget : widgets) {
        if (row->count() > 0) row->addWidget(Patch::rule(Qt::Vertical));
        widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        row->addWidget(widget, 1);
    }
    return row;
}

QWidget* holding(QLayout* layout) {
    auto* widget = new QWidget;
    widget->setLayout(layout);
    return widget;
}

QHBoxLayout* accented(Patch* accent, QLayout* lines) {
    accent->setFixedWidth(3);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 7, kPadding, 7);
    row->setSpacing(11);
    row->addWidget(accent);
    row->addLayout(lines, 1);
    return row;
}

QPushButton* smallButton(const char* name, const QString& text, const QString& tip) {
    auto* made = named(name, new QPushButton(text));
    made->setToolTip(tip);
    made->setAccessibleName(tip);
    made->setFocusPolicy(Qt::TabFocus);
    made->setFixedSize(made->fontMetrics().horizontalAdvance(text) + 16, 22);
    return made;
}

QRect drawPicture(QPainter& painter, const QRect& area, const QImage& picture) {
    if (picture.isNull()) return {};
    QRect target({}, picture.size().scaled(area.size(), Qt::KeepAspectRatio).expandedTo({1, 1}));
    target.moveCenter(area.center());
    painter.setRenderHint(QPainter::SmoothPixmapTransform, target.width() < 2 * picture.width());
    painter.drawImage(target, picture);
    return target;
}

void outlineInTheDark(QWidget* widget) {
    struct Outliner : QObject {
        using QObject::QObject;

        bool eventFilter(QObject* watched, QEvent* event) override {
            if (event->type() != QEvent::PaletteChange && event->type() != QEvent::Polish) return false;
            auto* field = static_cast<QWidget*>(watched);
            QPalette own;
            own.setColor(QPalette::Window,
                         colour(colour(Ink::Page).lightness() < 128 ? Ink::Compute : Ink::Window));
            if (field->palette().window().color() != own.window().color()) field->setPalette(own);
            return false;
        }
    };
    widget->installEventFilter(new Outliner(widget));
}

void offerAsPng(QWidget* plot) {
    const auto picture = [plot] {
        QPixmap drawn(plot->size() * plot->devicePixelRatioF());
        drawn.setDevicePixelRatio(plot->devicePixelRatioF());
        drawn.fill(colour(Ink::Page));
        plot->render(&drawn, {}, {}, QWidget::DrawChildren);
        return drawn.toImage();
    };
    const auto save = [plot, picture] {
        askWhereToSave(
            plot->window(), plot->objectName(), "png",
            [plot, image = picture()](const std::filesystem::path& file) {
                QBuffer png;
                image.save(&png, "PNG");
                try {
                    write_output(file, rulesAround(plot), Readers::Owner, png.data().toStdString());
                } catch (const Error& error) {
                    QToolTip::showText(plot->mapToGlobal(plot->rect().center()),
                                       plainTip(QObject::tr("Could not save: %1").arg(qt(error.what()))),
                                       plot);
                }
            });
    };
    plot->setContextMenuPolicy(Qt::ActionsContextMenu);
    named("savePng", plot->addAction(QObject::tr("&Save as PNG…"), plot, save));
    plot->addAction(QObject::tr("&Copy as a Picture"), plot,
                    [picture] { QGuiApplication::clipboard()->setImage(picture()); });
}

void drawWhyEmpty(QPainter& painter, const QRect& area, const std::string& why) {
    painter.setFont(fontOf(Type::Body));
    painter.setPen(colour(Ink::Secondary));
    painter.drawText(area, Qt::AlignCenter | Qt::TextWordWrap, qt(why));
}

}  // namespace feedscope
