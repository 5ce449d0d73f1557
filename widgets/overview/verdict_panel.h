#pragma once
#include "widgets/common/page.h"

class QPushButton;

namespace feedscope {

class LinkButton;
class Paragraph;

// The head of the Overview: the verdict, the best change, and what else there is to know.
class VerdictPanel : public QWidget {
public:
    explicit VerdictPanel(WindowContext& context);

    void present(const Overview& overview);
    // The notes are cut short after this many lines, until the user asks for more.
    void setLinesOfNotes(int lines);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* commands(WindowContext& context);
    void presentSentence(const Verdict& verdict);
    void fitNotes();

    Overrides best_change_;
    int lines_of_notes_ = 1;
    Patch* accent_;
    Paragraph* verdict_;
    Paragraph* line_;
    LinkButton* show_line_;
    Paragraph* advice_;
    QPushButton* explore_;
    QPushButton* try_;
    QPushButton* apply_;
    QPushButton* copy_;
    QWidget* commands_;
    Paragraph* notes_;
    LinkButton* more_;
};

}  // namespace feedscope
