#include "widgets/script/script_trials.h"

#include <fmt/format.h>

#include <QApplication>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QPushButton>

#include "feedscope/base/units.h"
#include "widgets/script/script_draft.h"
#include "widgets/sessions/session_library.h"
#include "widgets/work/own_run.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

QLabel* wrappedText(const char* name, const QString& text) {
    auto* label = named(name, new QLabel);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setText(text);
    return label;
}

QDialog* trialQuestion(QWidget* window, const QString& title, const QString& warning,
                       const QString& command) {
    auto* dialog = named("trialQuestion", new QDialog(window));
    dialog->setWindowTitle(QObject::tr("Try it"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setMinimumWidth(580);
    QLabel* heading = wrappedText("trialTitle", title);
    heading->setFont(fontOf(Type::Verdict));
    auto* shown = named("trialCommand", new QPlainTextEdit(command));
    shown->setAccessibleName(QObject::tr("The command"));
    shown->setReadOnly(true);
    shown->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    shown->setFixedHeight(5 * shown->fontMetrics().lineSpacing() + kPadding);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    named("startTrial", buttons->addButton(QObject::tr("&Run the Trial"), QDialogButtonBox::AcceptRole));
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);

    auto* column = new QVBoxLayout(dialog);
    column->setSpacing(10);
    column->addWidget(heading);
    column->addWidget(wrappedText("trialWarning", warning));
    column->addWidget(shown);
    column->addWidget(buttons);
    buttons->button(QDialogButtonBox::Cancel)->setFocus();
    return dialog;
}

}  // namespace

ScriptTrials::ScriptTrials(WindowContext& context, QWidget* window)
    : workspace_(context.workspace), navigator_(context.navigator), window_(window) {
    connect(&workspace_, &Workspace::scriptTrialAsked, this, &ScriptTrials::plan);
    connect(&workspace_, &Workspace::changed, this, &ScriptTrials::compareOnceEnded);
}

bool ScriptTrials::mayBegin(const fs::path& base) {
    const std::string why =
        workspace_.session() == base ? workspace_.whyNoTrialNow() : "Another session has been opened.";
    if (!why.empty()) emit workspace_.announced({Notice::Level::Note, "Cannot try it", why});
    return why.empty();
}

// Later edits of the command would be mistaken for the advice's effect, so they take no part.
void ScriptTrials::plan(const Advice& advice) {
    const fs::path base = workspace_.session();
    if (!workspace_.offersScriptTrials() || !mayBegin(base)) return;
    const std::optional<ScriptForm> as_run = rememberedRun(workspace_.jobSessions());
    const ScriptForm form = as_run.value_or(*workspace_.script().form()).with({advice.set});
    if (const std::string fault = form.fault(); !fault.empty()) {
        emit workspace_.announced({Notice::Level::Note, "Fill in the script's command first", fault});
        return emit workspace_.editorWanted();
    }
    planner_.start(
        [=, this]() -> Background::Reply {
            return [=, this, plan = plan_script_trial(base, advice)] {
                if (mayBegin(base)) ask(form, as_run.has_value(), advice, plan);
            };
        },
        [this](const std::string& message) {
            emit workspace_.announced({Notice::Level::Error, "Cannot try it", message});
        });
}

void ScriptTrials::ask(const ScriptForm& form, bool is_as_run, const Advice& advice,
                       const ScriptTrialPlan& plan) {
    if (QApplication::activeModalWidget()) return;  // as after a double click
    ScriptCommand command = form.command();
    command.steps = plan.steps;
    const bool is_edited = !command.host && !plan.edited.empty();
    if (!is_edited) command.prediction = plan.prediction;
    QStringList warning{
        tr("The script runs from its start, and writes whatever it writes: it may replace checkpoints and "
           "add to logs."),
        tr("It is ended after %1, which should take %2 s after its start-up.")
            .arg(qt(format_counted(plan.steps, "step")), qt(format_count(std::ceil(plan.predicted_s))))};
    if (is_edited) {
        warning.prepend(
            tr("You have edited %1 since this session. The comparison will show the edit and the change "
               "together, and the prediction no longer holds. To tell them apart, press Run first.")
                .arg(qt(fmt::to_string(fmt::join(plan.edited, ", ")))));
    }
    if (!is_as_run) warning << tr("A session does not record its command, so check that this is the same.");
    if (!command.host && !workspace_.otherHost().empty())
        warning << tr("The session was recorded on another machine, %1.").arg(qt(workspace_.otherHost()));
    warning << tr("On %1, in %2:")
                   .arg(command.host ? qt(command.host->to_string()) : tr("this machine"),
                        qt(command.working_folder()));
    QDialog* question = trialQuestion(window_, tr("Run %1 again, with %2?").arg(form.title(), qt(advice.set)),
                                      warning.join("\n\n"), qt(command.to_string()));
    connect(question, &QDialog::accepted, this, [this, form, command, base = workspace_.session()] {
        if (!mayBegin(base)) return;
        workspace_.ownRun().start(form, command);
        base_ = base;
    });
    question->open();
}

void ScriptTrials::compareOnceEnded() {
    if (base_.empty() || workspace_.isRunning() || workspace_.isStarting()) return;
    const fs::path base = std::exchange(base_, {});
    const OwnRun& run = workspace_.ownRun();
    const bool is_whole = run.ending() && !run.ending()->has_failed && !run.ending()->was_stopped;
    if (!is_whole || run.session().empty() || !workspace_.showsOwnRun()) return;
    emit SessionLibrary::of(workspace_).comparisonAsked(base);
    navigator_.showPage(PageId::Compare);
}

}  // namespace feedscope
