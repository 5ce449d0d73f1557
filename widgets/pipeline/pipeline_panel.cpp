#include "widgets/pipeline/pipeline_panel.h"

#include <QAction>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>
#include <QStackedWidget>

#include "feedscope/analysis/script_terms.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/flat_tab_bar.h"
#include "widgets/pipeline/form_boxes.h"
#include "widgets/pipeline/form_view.h"
#include "widgets/pipeline/script_view.h"
#include "widgets/pipeline/toml_editor.h"
#include "widgets/script/script_draft.h"

namespace feedscope {
namespace {

enum Shown { kForm, kToml, kNothing, kScript };

class NothingOpen : public Patch {
public:
    NothingOpen() : Patch(Ink::Page) { setObjectName("noPipeline"); }

protected:
    void paintEvent(QPaintEvent* event) override {
        Patch::paintEvent(event);
        QPainter painter(this);
        drawWhyEmpty(painter, rect().adjusted(2 * kPadding, 0, -2 * kPadding, 0),
                     "Nothing is open.\nOpen or drop a script, data, a pipeline or a session to see its "
                     "settings here.");
    }
};

QMessageBox* question(QWidget* window, const QString& text, const QString& detail,
                      QMessageBox::StandardButtons buttons) {
    auto* box = new QMessageBox(QMessageBox::Warning, "Feedscope", text, buttons, window);
    box->setTextFormat(Qt::PlainText);
    box->setInformativeText(detail);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
    return box;
}

}  // namespace

PipelinePanel::PipelinePanel(WindowContext& context)
    : workspace_(context.workspace),
      draft_(context.workspace.draft()),
      tabs_(named("pipelineTabs", new FlatTabBar)),
      pages_(new QStackedWidget),
      editor_(new TomlEditor(draft_)),
      script_(new ScriptView(context)),
      fault_(new ErrorNote("pipelineFault")) {
    tabs_->addTab(tr("Form"));
    tabs_->addTab(tr("TOML"));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(tabs_);
    column->addWidget(pages_, 1);
    column->addWidget(makeFaultBar());
    pages_->addWidget(new FormView(context.workspace));
    pages_->addWidget(editor_);
    pages_->addWidget(new NothingOpen);
    pages_->addWidget(script_);
    setMinimumWidth(220);
    makeActions();

    connect(tabs_, &QTabBar::currentChanged, this, &PipelinePanel::present);
    connect(&context.workspace, &Workspace::changed, this, &PipelinePanel::present);
    connect(&draft_, &PipelineDraft::editsInTheWay, this, &PipelinePanel::askAboutEdits);
    connect(&draft_, &PipelineDraft::conflictFound, this, &PipelinePanel::askAboutConflict);
    present();
}

void PipelinePanel::makeActions() {
    const auto make = [this](const char* name, const QString& text, const QString& keys,
                             const std::function<void()>& command) {
        auto* action = named(name, new QAction(text, this));
        action->setShortcut(keys);
        connect(action, &QAction::triggered, this, command);
        return action;
    };
    save_ = make("save", tr("&Save the Pipeline"), tr("Ctrl+S"), [this] { save({}); });
    save_as_ = make("saveAs", tr("Save the Pipeline &As…"), tr("Ctrl+Shift+S"), [this] { saveAs({}); });
    revert_ = make("revert", tr("Re&vert"), {}, [this] { draft_.revert(); });
    undo_ = make("undo", tr("&Undo"), tr("Ctrl+Z"), [this] { draft_.undo(); });
    redo_ = make("redo", tr("&Redo"), tr("Ctrl+Shift+Z"), [this] { draft_.redo(); });
}

// Below the text, which then does not jump as faults come and go under the typist's hands.
QWidget* PipelinePanel::makeFaultBar() {
    auto* go = new LinkButton("goToFault", tr("Show in the TOML"), {});
    connect(go, &QAbstractButton::clicked, this, &PipelinePanel::goToFault);
    go_to_fault_ = go;
    fault_->setContentsMargins(kPadding, 4, 0, 0);
    auto* notes = new QVBoxLayout;
    notes->setContentsMargins(0, 0, kPadding, 4);
    notes->addWidget(fault_);
    notes->addWidget(go, 0, Qt::AlignRight);
    fault_bar_ = new Patch(Ink::Window);
    auto* column = new QVBoxLayout(fault_bar_);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(notes);
    return fault_bar_;
}

void PipelinePanel::goToFault() {
    if (fault_bar_->isHidden()) return;
    tabs_->setCurrentIndex(kToml);
    editor_->goToFault();
}

void PipelinePanel::present() {
    const bool is_script = workspace_.needsItsScript();
    const PipelineDocument* document = is_script ? nullptr : draft_.document();
    const bool has_form = document && document->pipeline();
    if (document && !has_form) tabs_->setCurrentIndex(kToml);
    tabs_->setVisible(document != nullptr);
    pages_->setCurrentIndex(document ? tabs_->currentIndex() : is_script ? kScript : kNothing);
    editor_->present();

    const SettingFault fault = document ? document->fault().value_or(SettingFault()) : SettingFault();
    fault_->present((fault.line > 0 ? "Line " + std::to_string(fault.line) + ": " : "") + fault.reason);
    fault_bar_->setVisible(!fault.reason.empty());
    go_to_fault_->setVisible(tabs_->currentIndex() == kForm);
    tabs_->setViolations(kToml, fault.reason.empty() ? 0 : 1);

    save_->setEnabled(document != nullptr);
    save_as_->setEnabled(document != nullptr);
    revert_->setEnabled(draft_.hasEdits());
    undo_->setEnabled(draft_.canUndo());
    redo_->setEnabled(draft_.canRedo());
    if (is_script) {
        script_->present();
        const ScriptForm* form = workspace_.script().form();
        return setWindowTitle(form ? form->title() : qt(script_name(workspace_.overview()->info)));
    }
    if (!document) return setWindowTitle({});
    const QString name = qt(draft_.hasFile() ? document->file().filename().string() : document->name());
    // The mark comes first, where a long name cannot push it out.
    setWindowTitle(draft_.hasEdits() ? "• " + name : name);
}

// The dock may be floating, or hidden.
QWidget* PipelinePanel::mainWindow() {
    QWidget* top = this;
    while (top->parentWidget()) top = top->parentWidget();
    return top;
}

void PipelinePanel::save(const PipelineDraft::Then& then) {
    draft_.hasFile() ? draft_.save(draft_.document()->file(), then) : saveAs(then);
}

void PipelinePanel::saveAs(const PipelineDraft::Then& then) {
    if (!draft_.document()) return;
    const std::filesystem::path stem = draft_.document()->file().parent_path() / draft_.document()->name();
    askWhereToSave(mainWindow(), qt(stem.native()), "toml", [this, then](const std::filesystem::path& file) {
        // Under another ending it would be opened as data.
        if (qt(file.extension().native()).toLower() == ".toml") return draft_.save(file, then);
        emit draft_.announced(
            {Notice::Level::Error, "Could not save",
             "A pipeline's name ends in .toml, and this is " + file.filename().string() + "."});
    });
}

void PipelinePanel::askAboutEdits(const PipelineDraft::Then& retry) {
    const PipelineDocument& document = *draft_.document();
    QMessageBox* box =
        question(mainWindow(),
                 draft_.hasFile() ? tr("Save your edits to %1?").arg(qt(document.file().filename().native()))
                                  : tr("Save the pipeline for %1?").arg(qt(document.name())),
                 draft_.hasFile() ? tr("Otherwise the file stays as it was.")
                                  : tr("It has edits that no file or session holds."),
                 QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    box->button(QMessageBox::Discard)->setText(tr("&Discard"));
    connect(
        box, &QDialog::finished, this,
        [this, retry](int answer) {
            if (answer == QMessageBox::Save) save(retry);
            if (answer != QMessageBox::Discard) return;
            draft_.letGo();
            retry();
        },
        Qt::QueuedConnection);
}

void PipelinePanel::askAboutConflict(const PipelineDraft::Then& overwrite) {
    QMessageBox* box =
        question(mainWindow(),
                 tr("Another program has changed %1.").arg(qt(draft_.document()->file().filename().native())),
                 tr("Saving replaces its changes with yours. Save As keeps both."),
                 QMessageBox::Save | QMessageBox::Cancel);
    box->button(QMessageBox::Save)->setText(tr("&Replace"));
    box->setDefaultButton(QMessageBox::Cancel);
    connect(box->button(QMessageBox::Save), &QAbstractButton::clicked, this, overwrite);
}

}  // namespace feedscope
