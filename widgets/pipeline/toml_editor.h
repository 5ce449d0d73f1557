#pragma once
#include <QPlainTextEdit>

#include "widgets/pipeline/pipeline_draft.h"

class QSyntaxHighlighter;

namespace feedscope {

// The draft's text, with line numbers, highlighting and its faulty line marked. Its history is the draft's.
class TomlEditor : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit TomlEditor(PipelineDraft& draft);

    void present();
    void goToFault();

protected:
    bool event(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QString typedText() const;
    void showText(const QString& text);
    void markFault();
    void drawLineNumbers();

    PipelineDraft& draft_;
    QSyntaxHighlighter* highlighter_;
    QWidget* gutter_;
    QString shown_;
    int faulty_line_ = 0;
    bool is_following_ = false;
};

}  // namespace feedscope
