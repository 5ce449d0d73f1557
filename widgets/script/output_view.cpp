#include "widgets/script/output_view.h"

#include <QFontDatabase>
#include <QScrollBar>
#include <QTextBlock>

#include "widgets/common/theme.h"
#include "widgets/work/own_run.h"

namespace feedscope {

OutputView::OutputView(const OwnRun& run) {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setStyleHint(QFont::Monospace);
    font.setPixelSize(QFontInfo(fontOf(Type::Caption)).pixelSize());
    setFont(font);
    setObjectName("scriptOutput");
    setAccessibleName(tr("The script's output"));
    setPlaceholderText(tr("What a script prints appears here."));
    setFrameShape(NoFrame);
    setReadOnly(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setMaximumBlockCount(TerminalText::kMostLines);
    // A dropped file is for the window to open.
    setAcceptDrops(false);
    viewport()->setAcceptDrops(false);
    connect(&run, &OwnRun::printed, this, &OutputView::write);
    connect(&run, &OwnRun::began, this, [this, &run] {
        clear();
        text_ = {};
        setWindowTitle(run.isScript() ? qt(run.name()) : QString());
    });
}

void OutputView::write(const QString& output) {
    const bool follows = verticalScrollBar()->value() == verticalScrollBar()->maximum();
    const TerminalText::Change change = text_.write(output);
    QTextCursor cursor(document()->findBlockByNumber(std::max(blockCount() - change.replaced, 0)));
    cursor.movePosition(QTextCursor::End, QTextCursor::KeepAnchor);
    cursor.insertText(change.lines.join('\n'));
    if (follows) verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

}  // namespace feedscope
