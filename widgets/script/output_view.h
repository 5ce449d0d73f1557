#pragma once
#include <QPlainTextEdit>

#include "widgets/script/terminal_text.h"

namespace feedscope {

class OwnRun;

// The latest lines that the window's script has printed. It follows them unless it has been scrolled up. Its
// windowTitle() names the script.
class OutputView : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit OutputView(const OwnRun& run);

    QSize sizeHint() const override { return {400, 84}; }
    QSize minimumSizeHint() const override { return {100, 40}; }

private:
    void write(const QString& output);

    TerminalText text_;
};

}  // namespace feedscope
