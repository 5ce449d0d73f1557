#include "widgets/shell/start_pages.h"

#include <fmt/format.h>

#include <QAction>
#include <QBoxLayout>
#include <QGridLayout>
#include <QMenu>
#include <QPushButton>

#include "widgets/common/icons.h"
#include "widgets/common/paragraph.h"
#include "widgets/script/script_draft.h"
#include "widgets/sessions/session_view.h"
#include "widgets/work/own_run.h"

namespace feedscope {
namespace {

// A column a little above the middle of the page.
QVBoxLayout* centredColumn(QWidget* page) {
    auto* column = new QWidget;
    column->setFixedWidth(620);
    auto* outer = new QVBoxLayout(page);
    outer->addStretch(2);
    outer->addWidget(column, 0, Qt::AlignHCenter);
    outer->addStretch(3);
    auto* unpadded = new QVBoxLayout(column);
    unpadded->setContentsMargins(0, 0, 0, 0);
    auto* layout = new QVBoxLayout;
    layout->setContentsMargins(kPadding, 0, kPadding, 0);
    layout->setSpacing(6);
    unpadded->addLayout(layout);
    return layout;
}

void addSection(QVBoxLayout* column, const QString& title = {}) {
    column->addSpacing(14);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addSpacing(8);
    if (!title.isEmpty()) column->addWidget(new TextLine(Type::Heading, Ink::Text, title));
}

QPushButton* button(const QString& text, Glyph glyph) {
    auto* button = new QPushButton(iconOf(glyph), ' ' + text);
    button->setMinimumSize(button->sizeHint().width() + 2 * kPadding, 28);
    return button;
}

QPushButton* buttonFor(QAction* action, const QString& text, Glyph glyph) {
    QPushButton* made = button(text, glyph);
    made->setObjectName(action->objectName() + "Button");
    QObject::connect(made, &QPushButton::clicked, action, &QAction::trigger);
    QObject::connect(action, &QAction::enabledChanged, made, &QWidget::setEnabled);
    return made;
}

// Hidden while there are none.
QWidget* recentSessions(WindowContext& context) {
    constexpr int kMost = 4;
    auto* view = named("recentSessions", new SessionView(context, kMost));
    view->setMinimumHeight(SessionView::kRowHeight);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(kPadding, 0, kPadding, 2);
    column->setSpacing(6);
    addSection(column, QObject::tr("Recent sessions"));
    // The rows' text lines up with the column's, and their highlight reaches into its margins.
    auto* outer = new QVBoxLayout;
    outer->setContentsMargins(0, 0, 0, 0);
    outer->setSpacing(0);
    outer->addLayout(column);
    outer->addWidget(view);
    QWidget* section = holding(outer);
    section->hide();
    QObject::connect(view, &SessionView::listed, section, [view, section] {
        view->setMaximumHeight(std::max<int>(view->entries().size(), 1) * SessionView::kRowHeight);
        section->setVisible(!view->entries().empty());
    });
    return section;
}

std::string stepsOf(const Pipeline& pipeline) {
    std::vector<std::string> names;
    for (const StepSettings& step : pipeline.transform) {
        if (step.enabled) names.push_back(step.op);
    }
    return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::string budgetsOf(const TierSettings& tiers) {
    const auto spelled = [](const Budget& budget) { return budget.is_off() ? "off" : budget.to_string(); };
    return fmt::format("VRAM {} · RAM {} · Disk {}", spelled(tiers.vram), spelled(tiers.ram),
                       spelled(tiers.disk));
}

}  // namespace

StartPage::StartPage(WindowContext& context, const QMenu& open_menu) : Patch(Ink::Page) {
    QVBoxLayout* column = centredColumn(this);
    column->addWidget(new TextLine(Type::Figure, Ink::Text, tr("Is your model waiting for data?")));
    column->addWidget(
        new TextLine(Type::Body, Ink::Secondary,
                     tr("Feedscope runs your training job and shows what holds up its batches.")));

    const auto offer = [&](const QString& title, const QString& about,
                           std::initializer_list<std::pair<const char*, QString>> commands) {
        addSection(column, title);
        column->addWidget(new TextLine(Type::Body, Ink::Secondary, about));
        auto* buttons = new QHBoxLayout;
        for (const auto& [name, text] : commands)
            buttons->addWidget(buttonFor(open_menu.findChild<QAction*>(name), text, Glyph::Open));
        buttons->addStretch();
        column->addSpacing(4);
        column->addLayout(buttons);
    };
    offer(tr("Profile your PyTorch script"), tr("Drop your train.py here, and press Run. It needs no edit."),
          {{"openScript", tr("Open a script…")}, {"openServer", tr("Session on a server…")}});
    offer(tr("Open data, a pipeline or a session"),
          tr("A folder of pictures or a file. These can be dropped too."),
          {{"openFolder", tr("Open a data folder…")},
           {"openFile", tr("Open a file…")},
           {"openUrl", tr("Open a URL…")}});

    addSection(column, tr("Run an example"));
    auto* examples = new QGridLayout;
    examples->setHorizontalSpacing(kPadding);
    examples->setColumnStretch(1, 1);
    const auto add = [&](const QString& file_name, const QString& title, const QString& about) {
        QPushButton* run = button(title, Glyph::Run);
        run->setObjectName(file_name);
        connect(run, &QPushButton::clicked, this, [this, file_name] { emit exampleChosen(file_name); });
        const int row = examples->count() / 2;
        examples->addWidget(run, row, 0);
        examples->addWidget(new TextLine(Type::Body, Ink::Secondary, about), row, 1);
    };
    add("fashion-mnist.toml", tr("Fashion-MNIST"),
        tr("A small CNN trains while RAM fills and spills to disk."));
    add("planted-nan.toml", tr("A planted NaN"), tr("The finite guard finds the samples that hold one."));
    column->addSpacing(4);
    column->addLayout(examples);
    column->parentWidget()->layout()->addWidget(recentSessions(context));
}

ReadyPage::ReadyPage(QAction* run)
    : Patch(Ink::Page),
      title_(new TextLine(Type::Figure, Ink::Text)),
      hint_(new TextLine(Type::Body, Ink::Secondary)),
      detail_(named("readyDetail", new Paragraph(Type::Body, Ink::Text, 8))),
      table_(new QWidget) {
    title_->setObjectName("readyTitle");
    QVBoxLayout* column = centredColumn(this);
    column->addWidget(title_);
    column->addWidget(hint_);

    addSection(column);
    column->addWidget(detail_);
    auto* table = new QGridLayout(table_);
    table->setContentsMargins(0, 0, 0, 0);
    table->setHorizontalSpacing(2 * kPadding);
    table->setColumnStretch(1, 1);
    for (int row = 0; const char* name : {"Data", "Loader", "Tiers", "Transform", "Workload"}) {
        facts_[row] = new TextLine(Type::Body, Ink::Text);
        facts_[row]->setElideMode(Qt::ElideMiddle);
        table->addWidget(new TextLine(Type::Body, Ink::Secondary, name), row, 0);
        table->addWidget(facts_[row], row, 1);
        ++row;
    }
    table->setColumnMinimumWidth(0, 72);
    column->addWidget(table_);

    addSection(column);
    column->addWidget(buttonFor(run, tr("Run"), Glyph::Run), 0, Qt::AlignLeft);
}

void ReadyPage::present(Workspace& workspace) {
    const ScriptForm* script = workspace.script().form();
    const PipelineDocument* document = workspace.draft().document();
    const Pipeline* pipeline = script ? nullptr : workspace.pipeline();
    const bool starting = workspace.isStarting();
    title_->setText((starting             ? tr("Starting %1…")
                     : script || pipeline ? tr("%1 is open")
                                          : tr("%1 has a fault"))
                        .arg(script ? script->title() : qt(document->name())));
    table_->setVisible(pipeline != nullptr);
    detail_->setVisible(pipeline == nullptr);
    if (script) {
        const std::optional<ScriptCommand>& running = workspace.ownRun().command();
        const std::string fault = script->fault();
        hint_->setText(starting ? tr("The pages fill once it has taken its first batch.")
                                : tr("Check its command in the Script dock (Alt+1), then press Run."));
        detail_->present(qt(starting && running ? running->to_string()
                            : fault.empty()     ? script->command().to_string()
                                                : fault));
    } else if (pipeline) {
        hint_->setText(
            starting ? tr("Opening the data and building the model.")
                     : tr("Its settings are in the Pipeline dock (Alt+1). Change any, then press Run."));
        presentFacts(*pipeline);
    } else {
        hint_->setText(tr("Mend it in the Pipeline dock (Alt+1), then press Run."));
        detail_->present(qt(document->fault().value_or(SettingFault()).reason));
    }
}

void ReadyPage::presentFacts(const Pipeline& pipeline) {
    const bool has_model = pipeline.workload.kind != "none";
    const std::array<QString, 5> facts{
        pipeline.source.kind == "synthetic" ? qt(format_counted(pipeline.source.samples, "synthetic sample"))
                                            : shortPath(pipeline.source.path),
        qt(fmt::format("batches of {} · {} of each sample per epoch", pipeline.loader.batch_size,
                       format_counted(std::max<std::int64_t>(pipeline.loader.augment, 1), "view"))),
        qt(budgetsOf(pipeline.tiers)), qt(stepsOf(pipeline)),
        qt(fmt::format("{} · {}",
                       has_model ? pipeline.workload.kind : "none: the loader alone, at full speed",
                       format_counted(pipeline.run.epochs, "epoch")))};
    for (std::size_t i = 0; i < facts.size(); ++i) facts_[i]->setText(facts[i]);
}

}  // namespace feedscope
