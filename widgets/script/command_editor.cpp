#include "widgets/script/command_editor.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "feedscope/base/error.h"
#include "widgets/common/parts.h"
#include "widgets/pipeline/field_row.h"

namespace feedscope {

CommandEditor::CommandEditor(ScriptDraft& draft)
    : draft_(draft), launcher_(named("scriptLauncher", new QComboBox)), fault_(new ErrorNote("scriptFault")) {
    launcher_->setEditable(true);
    launcher_->setInsertPolicy(QComboBox::NoInsert);
    launcher_->setCompleter(nullptr);
    launcher_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(kPadding, 6, kPadding, 8);
    column->setSpacing(5);
    const auto line = [](const char* name) { return named(name, new QLineEdit); };
    addField(&ScriptForm::launcher, tr("Interpreter or launcher"), tr("choose or type one"),
             tr("A Python, or a launcher such as torchrun --nproc_per_node 2. NAME=VALUE may come first."),
             launcher_);
    addField(&ScriptForm::script, tr("Script"), {}, tr("Its path on the host."), line("scriptPath"));
    addField(&ScriptForm::arguments, tr("Arguments"), tr("none"),
             tr("The script's own. Quotes work, but no shell reads them."), line("scriptArguments"));
    addField(&ScriptForm::overrides, tr("DataLoader overrides"), tr("as in num_workers=4"),
             tr("Any of num_workers, prefetch_factor, persistent_workers, pin_memory, in_order, "
                "multiprocessing_context, batch_size and drop_last, with spaces between them."),
             line("scriptOverrides"));
    addField(&ScriptForm::folder, tr("Folder to run in"), tr("the script's"), tr("Its path on the host."),
             line("scriptFolder"));
    addField(&ScriptForm::host, tr("Host"), tr("this machine"),
             tr("[USER@]HOST[:PORT], or a name from your ssh config."), line("scriptHost"));
    program_ = addField(&ScriptForm::program, tr("feedscope on that host"), tr("the one on its PATH"),
                        tr("Such as ~/venv/bin/feedscope."), line("scriptProgram"));
    column->addWidget(fault_);
}

QWidget* CommandEditor::addField(Field field, const QString& label, const QString& hint, const QString& tip,
                                 QWidget* editor) {
    QLineEdit* line = editor == launcher_ ? launcher_->lineEdit() : static_cast<QLineEdit*>(editor);
    line->setPlaceholderText(hint);
    // A dropped file is for the window to open.
    line->setAcceptDrops(false);
    editor->setAccessibleName(label);
    editor->setFixedHeight(22);
    outlineInTheDark(editor);
    lines_.emplace_back(field, line);
    connect(line, &QLineEdit::textChanged, this, [this, field, line](const QString& typed) {
        line->setToolTip(typed.isEmpty() ? typed : plainTip(typed));
        if (!is_presenting_) take(field, typed);
    });

    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(1);
    column->addWidget(new TextLine(Type::Caption, Ink::Secondary, label));
    column->addWidget(editor);
    QWidget* both = holding(column);
    both->setToolTip(plainTip(tip));
    layout()->addWidget(both);
    return both;
}

void CommandEditor::take(Field field, const QString& typed) {
    ScriptForm form = *draft_.form();
    form.*field = typed;
    if (field == &ScriptForm::host && form.program.isEmpty()) {
        try {
            form.program = programOn(Host::parse(typed.toStdString()));
        } catch (const ConfigError&) {
            form.program.clear();  // the note below the fields says what is wrong
        }
    }
    draft_.edit(form);
}

void CommandEditor::present() {
    const ScriptForm& form = *draft_.form();
    const QScopedValueRollback presenting(is_presenting_, true);
    const bool is_local = form.host.trimmed().isEmpty();
    const QStringList offered = is_local ? draft_.interpreters() : QStringList("python3");
    if (std::exchange(offered_, offered) != offered) {
        launcher_->clear();
        launcher_->addItems(offered);
        launcher_->setCurrentIndex(launcher_->findText(form.launcher));
        launcher_->view()->setMinimumWidth(launcher_->view()->sizeHintForColumn(0) + 2 * kPadding);
    }
    for (const auto& [field, line] : lines_) {
        if (line->text() != form.*field) line->setText(form.*field);
    }
    program_->setVisible(!is_local);
    fault_->present(form.fault());
}

}  // namespace feedscope
