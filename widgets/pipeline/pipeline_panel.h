#pragma once
#include "widgets/common/page.h"

class QStackedWidget;

namespace feedscope {

class ErrorNote;
class FlatTabBar;
class ScriptView;
class TomlEditor;

// The open pipeline as a form and as text, and the questions about saving it; or else the open script.
// Its dock's caption is its windowTitle().
class PipelinePanel : public QWidget {
    Q_OBJECT

public:
    explicit PipelinePanel(WindowContext& context);

    QList<QAction*> fileActions() const { return {save_, save_as_, revert_}; }
    QList<QAction*> editActions() const { return {undo_, redo_}; }
    // Puts the cursor on it, if the pipeline has one.
    void goToFault();

private:
    void makeActions();
    QWidget* makeFaultBar();
    void present();
    void save(const PipelineDraft::Then& then);
    void saveAs(const PipelineDraft::Then& then);
    void askAboutEdits(const PipelineDraft::Then& retry);
    void askAboutConflict(const PipelineDraft::Then& overwrite);
    QWidget* mainWindow();

    const Workspace& workspace_;
    PipelineDraft& draft_;
    FlatTabBar* tabs_;
    QStackedWidget* pages_;
    TomlEditor* editor_;
    ScriptView* script_;
    ErrorNote* fault_;
    QWidget* fault_bar_ = nullptr;
    QWidget* go_to_fault_ = nullptr;
    QAction* save_ = nullptr;
    QAction* save_as_ = nullptr;
    QAction* revert_ = nullptr;
    QAction* undo_ = nullptr;
    QAction* redo_ = nullptr;
};

}  // namespace feedscope
