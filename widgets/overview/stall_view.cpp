#include "widgets/overview/stall_view.h"

#include <QPainter>

#include "widgets/common/paragraph.h"
#include "widgets/common/parts.h"

namespace feedscope {

StallView::StallView()
    : clock_(named("stallClock", new TextLine(Type::Figure, Ink::Text))),
      title_(named("stallTitle", new TextLine(Type::Verdict, Ink::Text))),
      text_(named("stallText", new Paragraph(Type::Body, Ink::Text, 2))),
      lead_(new TextLine(Type::Body, Ink::Accent, tr("Show the line"))) {
    auto* lines = new QVBoxLayout;
    lines->setSpacing(2);
    lines->addWidget(title_);
    lines->addWidget(text_);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(kPadding + 3, 7, kPadding, 7);
    row->setSpacing(14);
    row->addWidget(clock_);
    row->addLayout(lines, 1);
    row->addWidget(lead_);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    hide();
}

void StallView::present(const std::optional<StallBanner>& stall) {
    setVisible(stall.has_value());
    if (!stall) return;
    if (std::exchange(ink_, stall->ink) != ink_) update();
    clock_->setText(qt(stall->clock));
    title_->setText(qt(stall->title));
    text_->present(qt(stall->text));
    setAccessibleName(title_->text());
    lead_->setVisible(stall->link.has_value());
    for (TextLine* whole : {clock_, lead_}) whole->setMinimumWidth(whole->sizeHint().width());
    setCursor(stall->link ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void StallView::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(rect(), colour(ink_, hasFocus() ? 0.2F : 0.11F));
    painter.fillRect(0, 0, 4, height(), colour(ink_));
    painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Rule));
}

}  // namespace feedscope
