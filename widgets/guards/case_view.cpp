#include "widgets/guards/case_view.h"

#include <QClipboard>
#include <QGridLayout>
#include <QGuiApplication>
#include <QPushButton>

#include "feedscope/pages/overview/overview.h"
#include "widgets/common/paragraph.h"
#include "widgets/guards/evidence_view.h"

namespace feedscope {

CaseView::CaseView(Navigator& navigator)
    : navigator_(navigator),
      headline_(named("caseHeadline", new TextLine(Type::Verdict, Ink::Text))),
      when_(named("caseWhen", new TextLine(Type::Caption, Ink::Secondary))),
      message_(named("caseMessage", new Paragraph(Type::Body, Ink::Text, 2))),
      evidence_(new EvidenceView),
      why_no_evidence_(named("whyNoEvidence", new Paragraph(Type::Body, Ink::Secondary, 6))),
      no_evidence_(holding(
          panel({new TextLine(Type::Heading, Ink::Text, tr("Evidence")), why_no_evidence_, new QWidget}))),
      advice_(named("caseAdvice", new Paragraph(Type::Body, Ink::Text, 4))),
      show_pick_(makeButton("showPick", tr("Show in Views"), PageId::Views)) {
    auto* accent = new Patch(Ink::Violation);
    accent->setFixedWidth(3);
    auto* titles = new QVBoxLayout;
    titles->setSpacing(1);
    titles->addWidget(headline_);
    titles->addWidget(when_);
    auto* title = new QHBoxLayout;
    title->setSpacing(9);
    title->addWidget(accent);
    title->addLayout(titles);
    QVBoxLayout* what = panel({}, 5);
    what->setContentsMargins(kPadding, 8, kPadding, 6);
    what->addLayout(title);
    what->addWidget(message_);
    what->addLayout(factsTable());

    auto* buttons = new QHBoxLayout;
    buttons->setSpacing(6);
    buttons->addWidget(new TextLine(Type::Heading, Ink::Text, tr("What to do")), 1);
    buttons->addWidget(show_pick_);
    buttons->addWidget(makeButton("showStep", tr("Show in Timeline"), PageId::Timeline));
    QVBoxLayout* todo = panel({});
    todo->addLayout(buttons);
    todo->addWidget(advice_);

    evidence_->layout()->setContentsMargins(kPadding, 5, kPadding, 3);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(what);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addWidget(evidence_, 1);
    column->addWidget(no_evidence_, 1);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(todo);
    no_evidence_->hide();
}

// Two to a line: the short ones on the left.
QLayout* CaseView::factsTable() {
    auto* table = new QGridLayout;
    table->setHorizontalSpacing(8);
    table->setVerticalSpacing(2);
    table->setColumnStretch(1, 1);
    table->setColumnStretch(3, 2);
    for (int index = 0; auto& [name, value] : facts_) {
        name = new TextLine(Type::Caption, Ink::Secondary);
        value = named("caseFact", new TextLine(Type::Caption, Ink::Text));
        value->setElideMode(Qt::ElideMiddle);
        value->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        value->setContextMenuPolicy(Qt::ActionsContextMenu);
        value->addAction(tr("&Copy"), value,
                         [line = value] { QGuiApplication::clipboard()->setText(line->text()); });
        table->addWidget(name, index % 2, index / 2 * 2);
        table->addWidget(value, index % 2, index / 2 * 2 + 1);
        ++index;
    }
    return table;
}

QPushButton* CaseView::makeButton(const char* name, const QString& text, PageId page) {
    auto* button = named(name, new QPushButton(text));
    button->setFixedHeight(22);
    connect(button, &QPushButton::clicked, this, [this, page] {
        navigator_.go({selection_of(case_->violation, case_->number), page});
    });
    return button;
}

void CaseView::present(const std::shared_ptr<const GuardCase>& shown) {
    if (std::exchange(case_, shown) == shown) return;
    headline_->setText(qt(shown->headline));
    when_->setText(qt(shown->when));
    message_->present(qt(shown->finding));
    for (std::size_t i = 0; i < facts_.size(); ++i) {
        const GuardCase::Fact fact = i < shown->facts.size() ? shown->facts[i] : GuardCase::Fact();
        facts_[i].name->setText(qt(fact.name));
        facts_[i].value->setText(qt(fact.value));
    }
    evidence_->setVisible(shown->evidence.has_value());
    no_evidence_->setVisible(!shown->evidence);
    if (shown->evidence) evidence_->present(shown);
    why_no_evidence_->present(qt(shown->why_no_evidence));
    advice_->present(qt(shown->advice));
    show_pick_->setDefault(shown->has_kept_batch);
    show_pick_->setText(shown->has_kept_batch  ? tr("Open its batch")
                        : shown->violation.key ? tr("Show in Views")
                                               : tr("Show its batch"));
}

}  // namespace feedscope
