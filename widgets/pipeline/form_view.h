#pragma once
#include <QScrollArea>

#include "widgets/common/workspace.h"
#include "widgets/pipeline/field_row.h"

class QVBoxLayout;

namespace feedscope {

class SectionBox;
class TransformBox;

// The open pipeline as sections of fields. Each change goes straight into the workspace's draft.
class FormView : public QScrollArea {
    Q_OBJECT

public:
    explicit FormView(Workspace& workspace);

private:
    void present();
    void presentTransforms(const std::vector<FormTransform>& transforms, const SettingFault& fault);
    TransformBox* makeTransform(const FormTransform& transform, std::size_t index, std::size_t count);
    std::string commit(const std::string& setting, const std::string& typed);
    void offerTransforms(QWidget* button);
    void chooseTransform(const std::string& op);
    void addTransform(const std::string& op, std::int64_t picture_side);
    // The transform at `focus` then has the keyboard.
    void changeTransforms(const PipelineDraft::Change& change, std::size_t focus, bool open);

    Workspace& workspace_;
    FieldRow::Commit commit_;
    std::vector<SectionBox*> sections_;
    std::vector<TransformBox*> steps_;
    QVBoxLayout* transform_column_;
    QWidget* no_transforms_;
    ErrorNote* transform_error_;
    Background sizer_;
};

}  // namespace feedscope
