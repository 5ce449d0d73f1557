#pragma once
#include <QPlainTextEdit>

#include "feedscope/pages/code/annotated_source.h"

namespace feedscope {

// A file's lines as plain text, with each one's number and share in the margin, and one of them marked.
class SourceView : public QPlainTextEdit {
    Q_OBJECT

public:
    SourceView();

    // It scrolls only when the marked line or the text changes.
    void present(const AnnotatedSource& source, std::int64_t marked);
    // Null if none is marked.
    const SourceLine* markedLine() const;

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void mark();
    void paintMargin();

    std::vector<SourceLine> lines_;
    std::int64_t marked_ = 0;
    QWidget* margin_;
};

}  // namespace feedscope
