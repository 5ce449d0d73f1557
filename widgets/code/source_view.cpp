#include "widgets/code/source_view.h"

#include <QFontDatabase>
#include <QPainter>
#include <QScrollBar>
#include <QTextBlock>

#include "feedscope/pages/code/flame_graph.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr int kShareWidth = 52;
constexpr int kNumberWidth = 38;

// One block for each line, whatever characters are in it.
QString textOf(const std::vector<SourceLine>& lines) {
    QStringList texts;
    for (const SourceLine& line : lines) {
        QString& text = texts.emplace_back(qt(line.text));
        for (QChar& each : text) {
            if (each != '\t' && !each.isPrint() && !each.isSurrogate()) each = ' ';
            if (each == QChar::ParagraphSeparator || each == QChar::LineSeparator) each = ' ';
        }
    }
    return texts.join('\n');
}

void drawShare(QPainter& painter, const QRect& area, const SourceLine& line) {
    const double share = line.running_share + line.asleep_share;
    if (share <= 0) return;
    const int running = qRound(line.running_share * area.width());
    const int asleep = qRound(share * area.width()) - running;
    painter.fillRect(area.x(), area.y() + 1, running, area.height() - 1, colour(kRunningInk, 0.45F));
    painter.fillRect(area.x() + running, area.y() + 1, asleep, area.height() - 1, colour(kAsleepInk, 0.45F));
    painter.setPen(colour(Ink::Text));
    painter.drawText(area.adjusted(0, 0, -2, 0), Qt::AlignRight | Qt::AlignVCenter,
                     share < 0.005 ? "<1%" : QString("%1%").arg(qRound(100 * share)));
}

}  // namespace

SourceView::SourceView() : margin_(new QWidget(this)) {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPixelSize(fontOf(Type::Body).pixelSize());
    setFont(font);
    setTabStopDistance(4 * QFontMetricsF(font).horizontalAdvance(' '));
    setAccessibleName(tr("Source"));
    setFrameShape(NoFrame);
    setLineWrapMode(NoWrap);
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setViewportMargins(kShareWidth + kNumberWidth, 0, 0, 0);
    margin_->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, margin_, [this] { margin_->update(); });
}

void SourceView::present(const AnnotatedSource& source, std::int64_t marked) {
    const bool is_new_text =
        !std::ranges::equal(source.lines, lines_, {}, &SourceLine::text, &SourceLine::text);
    lines_ = source.lines;
    margin_->update();
    if (is_new_text) setPlainText(textOf(lines_));
    if (std::exchange(marked_, marked) == marked && !is_new_text) return;
    mark();
    if (extraSelections().empty()) return;
    setTextCursor(extraSelections().constFirst().cursor);
    centerCursor();
    horizontalScrollBar()->setValue(0);
}

const SourceLine* SourceView::markedLine() const {
    const auto found = std::ranges::find(lines_, marked_, &SourceLine::number);
    return found == lines_.end() ? nullptr : &*found;
}

void SourceView::mark() {
    const SourceLine* const line = markedLine();
    if (line == nullptr) return setExtraSelections({});
    QTextEdit::ExtraSelection marked{
        QTextCursor(document()->findBlockByNumber(static_cast<int>(line - lines_.data())))};
    marked.format.setBackground(colour(Ink::Selection));
    marked.format.setProperty(QTextFormat::FullWidthSelection, true);
    setExtraSelections({marked});
}

void SourceView::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) mark();
}

void SourceView::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    margin_->setGeometry(0, 0, kShareWidth + kNumberWidth, height());
}

bool SourceView::eventFilter(QObject* watched, QEvent* event) {
    if (watched != margin_ || event->type() != QEvent::Paint)
        return QPlainTextEdit::eventFilter(watched, event);
    paintMargin();
    return true;
}

void SourceView::paintMargin() {
    QPainter painter(margin_);
    painter.fillRect(margin_->rect(), colour(Ink::Page));
    painter.fillRect(margin_->rect(), colour(Ink::Window, 0.6F));
    painter.setClipRect(0, 0, margin_->width(), viewport()->height());
    painter.setFont(fontOf(Type::Caption));
    for (QTextBlock block = firstVisibleBlock(); block.isValid() && block.blockNumber() < std::ssize(lines_);
         block = block.next()) {
        const QRect row = blockBoundingGeometry(block).translated(contentOffset()).toRect();
        if (row.top() > height()) break;
        const int row_height = qRound(block.layout()->boundingRect().height());
        const SourceLine& line = lines_[block.blockNumber()];
        if (line.number == marked_)
            painter.fillRect(0, row.top(), margin_->width(), row_height, colour(Ink::Selection));
        drawShare(painter, {0, row.top(), kShareWidth, row_height}, line);
        painter.setPen(colour(line.number == marked_ ? Ink::Text : Ink::Secondary));
        painter.drawText(QRect(kShareWidth, row.top(), kNumberWidth - 6, row_height),
                         Qt::AlignRight | Qt::AlignVCenter, QString::number(line.number));
    }
}

}  // namespace feedscope
