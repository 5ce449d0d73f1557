#include "widgets/pipeline/toml_editor.h"

#include <QFontDatabase>
#include <QPainter>
#include <QRegularExpression>
#include <QSyntaxHighlighter>
#include <QTextBlock>

#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr int kGutterWidth = 24;

class TomlHighlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override {
        // A comment, a string, a table's header, or a number or flag.
        static const QRegularExpression tokens(
            R"((#.*)|("(?:[^"\\]|\\.)*"?|'[^']*'?)|(^\s*\[\[?\s*[A-Za-z_."' ]+\]\]?)|)"
            R"(((?<![\w.])(?:[-+]?\d[\w.+-]*|true\b|false\b)))");
        constexpr std::array kInks{Ink::Secondary, Ink::Transform, Ink::Accent, Ink::Transfer};
        for (const QRegularExpressionMatch& match : tokens.globalMatch(line)) {
            const Ink ink = kInks[match.lastCapturedIndex() - 1];
            QTextCharFormat format;
            format.setForeground(colour(ink));
            if (ink == Ink::Accent) format.setFontWeight(QFont::Bold);
            setFormat(static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()),
                      format);
        }
    }
};

}  // namespace

TomlEditor::TomlEditor(PipelineDraft& draft)
    : draft_(draft), highlighter_(new TomlHighlighter(document())), gutter_(new QWidget(this)) {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPixelSize(fontOf(Type::Caption).pixelSize());
    setFont(font);
    setObjectName("toml");
    setAccessibleName(tr("The pipeline's TOML"));
    setFrameShape(NoFrame);
    setUndoRedoEnabled(false);
    setTabChangesFocus(true);
    setViewportMargins(kGutterWidth, 0, 0, 0);
    // A dropped file is for the window to open.
    setAcceptDrops(false);
    viewport()->setAcceptDrops(false);
    gutter_->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
    connect(this, &QPlainTextEdit::textChanged, this, [this] {
        if (is_following_ || typedText() == shown_) return;
        shown_ = typedText();
        draft_.type(shown_.toStdString());
    });
}

// toPlainText() would turn no-break spaces into plain ones.
QString TomlEditor::typedText() const {
    return document()
        ->toRawText()
        .replace(QChar::ParagraphSeparator, '\n')
        .replace(QChar::LineSeparator, '\n');
}

void TomlEditor::present() {
    const PipelineDocument* open = draft_.document();
    const QString text = open ? qt(open->plain_text()) : QString();
    const int line = open ? static_cast<int>(open->fault().value_or(SettingFault()).line) : 0;
    const bool is_new = text != shown_;
    if (is_new) showText(text);
    if (std::exchange(faulty_line_, std::min(line, blockCount())) != faulty_line_ || is_new || line > 0)
        markFault();
}

// Replaces only what differs, so that the view stays where it is.
void TomlEditor::showText(const QString& text) {
    const QString old = typedText();
    const auto head = std::mismatch(old.begin(), old.end(), text.begin(), text.end()).first - old.begin();
    const auto tail =
        std::mismatch(old.rbegin(), old.rend() - head, text.rbegin(), text.rend() - head).first -
        old.rbegin();
    QTextCursor cursor(document());
    cursor.setPosition(static_cast<int>(head));
    cursor.setPosition(static_cast<int>(old.size() - tail), QTextCursor::KeepAnchor);
    is_following_ = true;
    cursor.insertText(text.mid(head, text.size() - head - tail));
    is_following_ = false;
    shown_ = text;
    if (hasFocus()) return setTextCursor(cursor);
    if (head == 0) moveCursor(QTextCursor::Start);
}

void TomlEditor::markFault() {
    QList<QTextEdit::ExtraSelection> marks;
    if (faulty_line_ > 0) {
        QTextEdit::ExtraSelection& mark = marks.emplace_back();
        mark.cursor = QTextCursor(document()->findBlockByNumber(faulty_line_ - 1));
        mark.cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
        mark.format.setBackground(colour(Ink::Violation, 0.16F));
        mark.format.setProperty(QTextFormat::FullWidthSelection, true);
    }
    setExtraSelections(marks);
    gutter_->update();
}

void TomlEditor::goToFault() {
    if (faulty_line_ > 0) setTextCursor(QTextCursor(document()->findBlockByNumber(faulty_line_ - 1)));
    setFocus();
}

bool TomlEditor::event(QEvent* event) {
    if (event->type() == QEvent::ShortcutOverride) {
        const auto* key = static_cast<QKeyEvent*>(event);
        if (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo)) return false;
    }
    if (event->type() == QEvent::PaletteChange) highlighter_->rehighlight();
    const bool result = QPlainTextEdit::event(event);
    if (event->type() == QEvent::Resize) gutter_->setGeometry(0, 0, kGutterWidth, height());
    return result;
}

bool TomlEditor::eventFilter(QObject* watched, QEvent* event) {
    if (watched == gutter_ && event->type() == QEvent::Paint) drawLineNumbers();
    return QPlainTextEdit::eventFilter(watched, event);
}

void TomlEditor::drawLineNumbers() {
    QPainter painter(gutter_);
    painter.fillRect(gutter_->rect(), palette().base());
    painter.setFont(fontOf(Type::Axis));
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const int top = qRound(blockBoundingGeometry(block).translated(contentOffset()).top());
        if (top > height()) break;
        const int line = block.blockNumber() + 1;
        painter.setPen(line == faulty_line_ ? colour(Ink::Violation) : colour(Ink::Secondary, 0.7F));
        painter.drawText(QRect(0, top, kGutterWidth - 3, fontMetrics().height()),
                         Qt::AlignRight | Qt::AlignVCenter, QString::number(line));
    }
}

}  // namespace feedscope
