#include "widgets/overview/verdict_panel.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>

#include "feedscope/pages/what_if/what_if_panels.h"
#include "widgets/common/paragraph.h"
#include "widgets/pipeline/form_boxes.h"

namespace feedscope {

VerdictPanel::VerdictPanel(WindowContext& context)
    : workspace_(context.workspace),
      accent_(new Patch(Ink::Wait)),
      verdict_(named("verdict", new Paragraph(Type::Verdict, Ink::Text, 3))),
      line_(named("slowLine", new Paragraph(Type::Body, Ink::Text, 2))),
      show_line_(new LinkButton("showLine", tr("Show the line"), tr("See this line on the Code page"))),
      advice_(named("bestChange", new Paragraph(Type::Body, Ink::Secondary, 3))),
      explore_(smallButton("whatIfBest", tr("What if…"), tr("See this change on the What if page"))),
      try_(smallButton("tryBest", tr("Try it"), tr("Run it again with this change (Alt+T)"))),
      apply_(smallButton("applyBest", tr("Apply"), tr("Write this change into the open pipeline"))),
      copy_(smallButton("copyBest", tr("Copy"), tr("Copy this change, to make it in the script"))),
      commands_(commands(context)),
      note_(named("verdictNote", new Paragraph(Type::Body, Ink::Secondary, 4))),
      details_(named("verdictDetails", new Paragraph(Type::Body, Ink::Secondary, INT_MAX))),
      more_(new LinkButton("moreDetails", {}, tr("All that the verdict has to say"))) {
    more_->setCheckable(true);
    for (LinkButton* link : {show_line_, more_}) link->setFixedHeight(fontMetrics().height() + 1);
    connect(show_line_, &QPushButton::clicked, this, [&context] {
        context.navigator.go({{}, PageId::Code});
    });
    connect(more_, &QAbstractButton::toggled, this, &VerdictPanel::showDetails);

    auto* head = new QHBoxLayout;
    head->setSpacing(8);
    head->addWidget(verdict_, 1);
    head->addWidget(more_, 0, Qt::AlignTop);
    auto* slow = new QHBoxLayout;
    slow->setSpacing(0);
    slow->addWidget(line_, 1);
    slow->addWidget(show_line_, 0, Qt::AlignTop);
    auto* foot = new QHBoxLayout;
    foot->setSpacing(8);
    foot->addWidget(advice_, 1);
    foot->addWidget(commands_, 0, Qt::AlignTop);
    auto* lines = new QVBoxLayout;
    lines->setSpacing(2);
    lines->addLayout(head);
    lines->addLayout(slow);
    lines->addLayout(foot);
    lines->addWidget(note_);
    lines->addWidget(details_);
    setLayout(accented(accent_, lines));
}

QWidget* VerdictPanel::commands(WindowContext& context) {
    try_->setDefault(true);
    try_->setShortcut(tr("Alt+T"));
    connect(apply_, &QPushButton::clicked, this, [this, &context] {
        if (context.workspace.apply(best_change_))
            emit context.workspace.announced({Notice::Level::Note, "Applied", best_change_.front()});
    });
    connect(copy_, &QPushButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(qt(best_change_.front())); });
    connect(explore_, &QPushButton::clicked, this, [this, &context] {
        emit context.workspace.changesProposed(best_change_);
        context.navigator.showPage(PageId::WhatIf);
    });
    connect(try_, &QPushButton::clicked, this, [this, &context] {
        if (context.workspace.offersScriptTrials())
            return emit context.workspace.scriptTrialAsked(
                Advice(context.workspace.overview()->verdict.advice.front()));
        if (context.workspace.runTrial(best_change_)) context.navigator.showPage(PageId::WhatIf);
    });
    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(6);
    for (QPushButton* button : {explore_, apply_, try_, copy_}) row->addWidget(button);
    return holding(row);
}

void VerdictPanel::present(const Overview& overview) {
    const std::vector<Advice>& advice = overview.verdict.advice;
    accent_->setInk(overview.verdict_ink);
    presentSentence(overview.verdict);
    advice_->setVisible(!advice.empty());
    commands_->setVisible(!advice.empty());
    explore_->setVisible(overview.info.offers().what_if);
    try_->setVisible(overview.info.offers().trials || workspace_.offersScriptTrials());
    apply_->setVisible(overview.info.offers().trials);
    copy_->setVisible(!overview.info.offers().trials);
    if (!advice.empty()) {
        best_change_ = {advice.front().set};
        advice_->present(qt(best_change(advice.front())), qt(advice.front().change));
    }
    const std::vector<std::string>& notes = overview.verdict.notes;
    note_->present(advice.empty() && !notes.empty() ? qt(notes.front()) : "");
    details_->present(qt(remarks_of(overview)));
    showDetails();
}

// The slow line is the sentence's last clause, and has a row of its own here.
void VerdictPanel::presentSentence(const Verdict& verdict) {
    const std::string place = verdict.line ? place_of(*verdict.line) : "";
    const std::size_t clause =
        verdict.line ? verdict.text.rfind("; ", verdict.text.rfind(place)) : std::string::npos;
    const bool has_line = clause != std::string::npos;
    verdict_->present(qt(verdict.headline));
    line_->setVisible(has_line);
    show_line_->setVisible(has_line);
    if (has_line) line_->present(tr("Slow line: %1").arg(qt(verdict.text.substr(clause + 2))), qt(place));
}

void VerdictPanel::showDetails() {
    const bool is_open = more_->isChecked();
    more_->setText(is_open ? tr("Hide details") : tr("Details"));
    more_->setVisible(!details_->text().isEmpty());
    details_->setVisible(is_open);
    note_->setVisible(!is_open && !note_->text().isEmpty());
}

}  // namespace feedscope
