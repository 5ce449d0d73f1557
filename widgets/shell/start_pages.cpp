#include "widgets/shell/start_pages.h"

#include <fmt/format.h>

#include <QAction>
#include <QBoxLayout>
#include <QGridLayout>
#include <QPushButton>

#include "widgets/common/icons.h"
#include "widgets/sessions/session_view.h"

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

StartPage::StartPage(WindowContext& context, QAction* open_file, QAction* open_folder) : Patch(Ink::Page) {
    QVBoxLayout* column = centredColumn(this);
    column->addWidget(new TextLine(Type::Figure, Ink::Text, tr("Is your model waiting for data?")));
    column->addWidget(new TextLine(Type::Body, Ink::Secondary,
                                   tr("Feedscope runs a training data pipeline and shows what it does.")));

    addSection(column, tr("Open your own"));
    column->addWidget(
        new TextLine(Type::Body, Ink::Secondary,
                     tr("A folder of pictures, a data file, a pipeline or a session. Or drop it here.")));
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(buttonFor(open_folder, tr("Open a data folder…"), Glyph::Open));
    buttons->addWidget(buttonFor(open_file, tr("Open a file…"), Glyph::Open));
    buttons->addStretch();
    column->addSpacing(4);
    column->addLayout(buttons);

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
      hint_(new TextLine(Type::Body, Ink::Secondary)) {
    title_->setObjectName("readyTitle");
    QVBoxLayout* column = centredColumn(this);
    column->addWidget(title_);
    column->addWidget(hint_);

    addSection(column);
    auto* table = new QGridLayout;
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
    column->addLayout(table);

    addSection(column);
    column->addWidget(buttonFor(run, tr("Run"), Glyph::Run), 0, Qt::AlignLeft);
}

void ReadyPage::present(const Pipeline& pipeline, bool starting) {
    title_->setText((starting ? tr("Starting %1…") : tr("%1 is open")).arg(qt(pipeline.name)));
    hint_->setText(starting
                       ? tr("Opening the data and building the model.")
                       : tr("Its settings are in the Pipeline dock (Alt+1). Change any, then press Run."));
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
