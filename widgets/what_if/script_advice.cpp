#include "widgets/what_if/script_advice.h"

#include <QPushButton>

#include "widgets/common/paragraph.h"
#include "widgets/common/parts.h"

namespace feedscope {

ScriptAdvice::ScriptAdvice(Workspace& workspace) : workspace_(workspace) {
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
}

QWidget* ScriptAdvice::makeRow(std::size_t index) {
    QPushButton* button = smallButton("tryAdvice", tr("Try it"), tr("Run the script again with this change"));
    connect(button, &QPushButton::clicked, this, [this, index] {
        emit workspace_.scriptTrialAsked(Advice(workspace_.overview()->verdict.advice.at(index)));
    });
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 6, kPadding, 6);
    row->addWidget(named("scriptAdvice", new Paragraph(Type::Body, Ink::Secondary, 4)), 1);
    row->addWidget(button);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(row);
    QWidget* made = holding(column);
    layout()->addWidget(made);
    return made;
}

void ScriptAdvice::present() {
    const std::vector<Advice>& advice = workspace_.overview()->verdict.advice;
    while (rows_.size() < advice.size()) rows_.push_back(makeRow(rows_.size()));
    for (std::size_t index = 0; index < rows_.size(); ++index) {
        rows_[index]->setVisible(index < advice.size());
        if (index >= advice.size()) continue;
        QString change = qt(advice[index].change);
        change.replace(0, 1, change.left(1).toUpper());
        static_cast<Paragraph*>(rows_[index]->findChild<QLabel*>())
            ->present(tr("%1\nPredicted: %2").arg(change, qt(advice[index].gain)), change);
        rows_[index]->findChild<QPushButton*>()->setVisible(workspace_.offersScriptTrials());
    }
}

}  // namespace feedscope
