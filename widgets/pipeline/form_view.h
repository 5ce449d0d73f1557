#pragma once
#include <QScrollArea>

#include "widgets/pipeline/field_row.h"
#include "widgets/workspace.h"

class QVBoxLayout;

namespace feedscope {

class SectionBox;
class StepBox;

// The open pipeline as sections of fields. Each change goes straight into the workspace's draft.
class FormView : public QScrollArea {
    Q_OBJECT

public:
    explicit FormView(Workspace& workspace);

private:
    void present();
    void presentSteps(const std::vector<FormStep>& steps, const SettingFault& fault);
    StepBox* makeStep(const FormStep& step, std::size_t index, std::size_t count);
    std::string commit(const std::string& setting, const std::string& typed);
    void offerSteps(QWidget* button);
    void chooseStep(const std::string& op);
    void addStep(const std::string& op, std::int64_t picture_side);
    // The step at `focus` then has the keyboard.
    void changeSteps(const PipelineDraft::Change& change, std::size_t focus, bool open);

    Workspace& workspace_;
    FieldRow::Commit commit_;
    std::vector<SectionBox*> sections_;
    std::vector<StepBox*> steps_;
    QVBoxLayout* step_column_;
    QWidget* no_steps_;
    ErrorNote* step_error_;
    Background sizer_;
};

}  // namespace feedscope
