#include "widgets/paragraph.h"

#include <QPainter>
#include <QTextLayout>

namespace feedscope {

Paragraph::Paragraph(Type type, Ink ink, int most_lines) : ink_(ink), most_lines_(most_lines) {
    setTextFormat(Qt::PlainText);
    setFont(fontOf(type));
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void Paragraph::present(const QString& text) {
    setText(text);
    wrap();
}

void Paragraph::wrap() {
    const QString all = QString(text()).replace('\n', QChar::LineSeparator);
    QTextLayout layout(all, font());
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(option);
    layout.beginLayout();
    lines_.clear();
    bool is_cut = false;
    for (QTextLine line; !is_cut && (line = layout.createLine()).isValid();) {
        line.setLineWidth(width());
        QString words = all.mid(line.textStart(), line.textLength()).trimmed();
        is_cut = lines_.size() + 1 == most_lines_ && line.textStart() + line.textLength() < all.size();
        lines_ << (is_cut ? fontMetrics().elidedText(words + " …", Qt::ElideRight, width()) : words);
    }
    layout.endLayout();
    setToolTip(is_cut ? plainTip(text()) : QString());
    setFixedHeight(static_cast<int>(lines_.size()) * (fontMetrics().height() + 1));
    update();
}

void Paragraph::resizeEvent(QResizeEvent*) {
    wrap();
}

void Paragraph::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colour(ink_));
    for (int baseline = fontMetrics().ascent(); const QString& line : std::as_const(lines_)) {
        painter.drawText(0, baseline, line);
        baseline += fontMetrics().height() + 1;
    }
}

}  // namespace feedscope
