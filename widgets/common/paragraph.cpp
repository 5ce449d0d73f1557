#include "widgets/common/paragraph.h"

#include <QPainter>

namespace feedscope {

Paragraph::Paragraph(Type type, Ink ink, int most_lines) : ink_(ink), most_lines_(most_lines) {
    setTextFormat(Qt::PlainText);
    setFont(fontOf(type));
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void Paragraph::present(const QString& text, const QString& stressed) {
    setText(text);
    stressed_ = stressed;
    wrap();
}

void Paragraph::wrap() {
    const QString all = QString(text()).replace('\n', QChar::LineSeparator);
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    QTextLayout::FormatRange stress{static_cast<int>(all.indexOf(stressed_)),
                                    static_cast<int>(stressed_.size())};
    stress.format.setFontWeight(QFont::DemiBold);
    stress.format.setForeground(colour(Ink::Text));
    lines_.setText(all);
    lines_.setFont(font());
    lines_.setTextOption(option);
    lines_.setFormats({stress});
    cut_line_.clear();
    const int pitch = fontMetrics().height() + 1;
    int count = 0;
    lines_.beginLayout();
    for (QTextLine line; !all.isEmpty() && count < most_lines_ && (line = lines_.createLine()).isValid();) {
        line.setLineWidth(width());
        line.setPosition(QPointF(0, count++ * pitch + fontMetrics().ascent() - line.ascent()));
        if (count < most_lines_ || line.textStart() + line.textLength() == all.size()) continue;
        cut_line_ = fontMetrics().elidedText(all.mid(line.textStart(), line.textLength()).trimmed() + " …",
                                             Qt::ElideRight, width());
    }
    lines_.endLayout();
    setToolTip(isCut() ? plainTip(text()) : QString());
    setFixedHeight(count * pitch);
    update();
}

void Paragraph::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) wrap();
    QLabel::changeEvent(event);
}

void Paragraph::resizeEvent(QResizeEvent*) {
    wrap();
}

void Paragraph::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colour(ink_));
    const int whole_lines = lines_.lineCount() - (isCut() ? 1 : 0);
    for (int line = 0; line < whole_lines; ++line) lines_.lineAt(line).draw(&painter, {});
    painter.drawText(0, whole_lines * (fontMetrics().height() + 1) + fontMetrics().ascent(), cut_line_);
}

}  // namespace feedscope
