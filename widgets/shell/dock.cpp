#include "widgets/shell/dock.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QToolButton>

#include "widgets/common/icons.h"
#include "widgets/common/parts.h"

namespace feedscope {
namespace {

// A dock takes its title bar's height from this.
class TitleBar : public Patch {
public:
    TitleBar() : Patch(Ink::Window) {}

    QSize sizeHint() const override { return {160, 28}; }
    QSize minimumSizeHint() const override { return sizeHint(); }
};

class ThinSeparators : public QProxyStyle {
public:
    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        // With 1, Qt 6.4 makes widgets of them, and crashes as it restores a maximised window's layout.
        return metric == PM_DockWidgetSeparatorExtent ? 3 : QProxyStyle::pixelMetric(metric, option, widget);
    }
    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        if (element != PE_IndicatorDockWidgetResizeHandle)
            return QProxyStyle::drawPrimitive(element, option, painter, widget);
        // Against the centre, or against the dock below.
        QRect rule = option->rect;
        if (rule.width() > rule.height()) {
            rule.setTop(rule.bottom());
        } else {
            rule.left() < widget->width() / 2 ? rule.setLeft(rule.right()) : rule.setWidth(1);
        }
        painter->fillRect(rule, colour(Ink::Rule));
    }
};

}  // namespace

void useThinSeparators(QWidget* window) {
    auto* style = new ThinSeparators;
    style->setParent(QCoreApplication::instance());
    window->setStyle(style);
}

Dock::Dock(const char* name, const QString& title, QWidget* contents) : QDockWidget(title) {
    setObjectName(name);
    setAllowedAreas(Qt::LeftDockWidgetArea | Qt::RightDockWidgetArea);
    setWidget(contents);

    auto* caption = new TextLine(Type::Caption, Ink::Secondary, contents->windowTitle());
    connect(contents, &QWidget::windowTitleChanged, caption, &QLabel::setText);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 0, 4, 0);
    row->setSpacing(0);
    auto* heading = new TextLine(Type::Heading, Ink::Text, title);
    connect(this, &QWidget::windowTitleChanged, heading, &QLabel::setText);
    row->addWidget(heading);
    row->addSpacing(10);
    row->addWidget(caption, 1);
    const auto add = [&](Glyph glyph, const QString& tip, const std::function<void()>& command) {
        auto* button = new QToolButton;
        button->setIcon(iconOf(glyph));
        button->setToolTip(tip);
        button->setAccessibleName(tip);
        button->setAutoRaise(true);
        button->setFocusPolicy(Qt::NoFocus);
        button->setFixedSize(20, 20);
        connect(button, &QToolButton::clicked, this, command);
        row->addWidget(button);
    };
    add(Glyph::Float, tr("Float or dock"), [this] { setFloating(!isFloating()); });
    add(Glyph::Close, tr("Hide"), [this] { close(); });

    auto* bar = new TitleBar;
    auto* column = new QVBoxLayout(bar);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(row, 1);
    column->addWidget(Patch::rule(Qt::Horizontal));
    setTitleBarWidget(bar);
}

void Dock::summon() {
    if (isVisible() && isAncestorOf(QApplication::focusWidget())) return hide();
    show();
    raise();
    activateWindow();
    for (QWidget* child : widget()->findChildren<QWidget*>()) {
        if (child->isVisible() && child->isEnabled() && (child->focusPolicy() & Qt::TabFocus))
            return child->setFocus(Qt::ShortcutFocusReason);
    }
    widget()->setFocus();
}

}  // namespace feedscope
