#pragma once
#include "widgets/common/page.h"

class QPushButton;

namespace feedscope {

class LinkButton;
class Paragraph;

// The head of the Overview: the verdict and the best change, and on request what else there is to know.
class VerdictPanel : public QWidget {
public:
    explicit VerdictPanel(WindowContext& context);

    void present(const Overview& overview);

private:
    QWidget* commands(WindowContext& context);
    void presentSentence(const Verdict& verdict);
    void showDetails();

    const Workspace& workspace_;
    Overrides best_change_;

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
    Paragraph* note_;  // takes the place of the advice
    Paragraph* details_;
    LinkButton* more_;
};

}  // namespace feedscope
