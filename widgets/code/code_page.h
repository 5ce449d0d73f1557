#pragma once
#include "feedscope/pages/code/code_follower.h"
#include "widgets/common/page.h"

class QComboBox;
class QScrollArea;

namespace feedscope {

class FlameView;
class Paragraph;
class SourceView;
class TitledListing;

// Where a script's batches are made: a flame graph, the top lines, a problem's stack, and the source.
class CodePage : public Page {
    Q_OBJECT

public:
    explicit CodePage(WindowContext& context);

protected:
    void refresh() override;
    void forget() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* problemRow();
    QLayout* scopeRow();
    QWidget* listColumn();
    QWidget* sourceColumn();
    TitledListing* makeLineList(const char* name, LineList CodeView::*list);
    void followSelection();
    void choose(const Frame& line);
    void presentProblem();
    void present(CodeView view);

    Patch* problem_accent_;
    Paragraph* problem_;
    QWidget* problem_row_ = nullptr;
    QComboBox* scope_;
    HeadingLine* sampled_;
    FlameView* flame_;
    QScrollArea* flame_scroller_;
    QVBoxLayout* above_source_ = nullptr;
    QVBoxLayout* beside_source_ = nullptr;
    QHBoxLayout* columns_ = nullptr;
    TitledListing* stack_;
    TitledListing* top_;
    HeadingLine* source_heading_;
    Paragraph* why_no_text_;
    SourceView* source_;

    CodeView view_;
    Selection seen_;
    std::optional<Frame> chosen_;  // since the selection last changed
    std::shared_ptr<CodeFollower> follower_;
    Query query_;
};

}  // namespace feedscope
