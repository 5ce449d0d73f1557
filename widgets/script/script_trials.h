#pragma once
#include "feedscope/analysis/script_trial.h"
#include "widgets/common/page.h"
#include "widgets/script/script_form.h"

namespace feedscope {

// "Try it" for a script: plans the trial, asks the user, runs it, and ends on the Compare page.
class ScriptTrials : public QObject {
public:
    // `window` is the parent of its question.
    ScriptTrials(WindowContext& context, QWidget* window);

private:
    void plan(const Advice& advice);
    void ask(const ScriptForm& form, bool is_as_run, const Advice& advice, const ScriptTrialPlan& plan);
    bool mayBegin(const std::filesystem::path& base);
    void compareOnceEnded();

    Workspace& workspace_;
    Navigator& navigator_;
    QWidget* window_;
    std::filesystem::path base_;  // while a trial is under way
    Background planner_;
};

}  // namespace feedscope
