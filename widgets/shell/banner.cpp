#include "widgets/shell/banner.h"

#include <QPainter>
#include <QToolButton>

#include "widgets/common/icons.h"
#include "widgets/common/parts.h"

namespace feedscope {

Banner::Banner(const QString& name) : title_(new TextLine(Type::Heading, Ink::Text)), text_(new QLabel) {
    text_->setObjectName(name);
    text_->setTextFormat(Qt::PlainText);
    text_->setWordWrap(true);
    text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    text_->setMinimumWidth(1);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(kPadding, 3, 6, 4);
    row->setSpacing(10);
    row->addWidget(title_);
    row->addWidget(text_, 1);
}

void Banner::present(Notice::Level level, const QString& title, const QString& text) {
    // A longer text would push the page out of the window.
    constexpr int kLongest = 1000;
    const Ink ink = EnumArray<Notice::Level, Ink, 3>{{Ink::Violation, Ink::Wait, Ink::Accent}}[level];
    if (std::exchange(ink_, ink) != ink) update();
    title_->setText(title);
    text_->setText(text.size() > kLongest ? text.left(kLongest) + "…" : text);
}

void Banner::addDismissButton(const std::function<void()>& dismiss) {
    auto* close = new QToolButton;
    close->setAutoRaise(true);
    close->setIcon(iconOf(Glyph::Close));
    close->setToolTip(tr("Dismiss (Esc)"));
    close->setAccessibleName(tr("Dismiss"));
    connect(close, &QToolButton::clicked, this, dismiss);
    layout()->addWidget(close);
}

void Banner::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(rect(), colour(Ink::Page));
    painter.fillRect(rect(), colour(ink_, 0.12F));
    painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Rule));
    painter.fillRect(0, 0, 3, height(), colour(ink_));
}

}  // namespace feedscope
