#pragma once
#include "feedscope/pages/guards/guard_case.h"
#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"

class QPushButton;

namespace feedscope {

class EvidenceView;
class Paragraph;

// One violation: what happened, its evidence, what to do, and the way to its pick and its step.
class CaseView : public QWidget {
    Q_OBJECT

public:
    explicit CaseView(Navigator& navigator);

    void present(const std::shared_ptr<const GuardCase>& shown);

private:
    QLayout* factsTable();
    QPushButton* makeButton(const char* name, const QString& text, PageId page);

    Navigator& navigator_;
    std::shared_ptr<const GuardCase> case_;
    TextLine* headline_;
    TextLine* when_;
    Paragraph* message_;
    struct FactLine {
        TextLine* name = nullptr;
        TextLine* value = nullptr;
    };
    std::array<FactLine, 4> facts_;
    EvidenceView* evidence_;
    Paragraph* why_no_evidence_;
    QWidget* no_evidence_;
    Paragraph* advice_;
    QPushButton* show_pick_;
};

}  // namespace feedscope
