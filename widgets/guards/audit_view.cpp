#include "widgets/guards/audit_view.h"

#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"

namespace feedscope {

AuditView::AuditView(ListingView* findings)
    : heading_(named("auditHeading", new HeadingLine)),
      findings_(findings),
      what_to_do_(new TextLine(Type::Heading, Ink::Text, tr("What to do"))),
      explanation_(named("auditAdvice", new Paragraph(Type::Body, Ink::Text, 4))) {
    findings_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QVBoxLayout* heading = panel({heading_});
    heading->setContentsMargins(kPadding, 5, kPadding, 2);
    QVBoxLayout* explanation = panel({what_to_do_, explanation_});
    explanation->setContentsMargins(kPadding, 6, kPadding, 4);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(heading);
    column->addWidget(findings_, 1);
    column->addLayout(explanation);
    column->addStretch();
    present({}, false);
}

void AuditView::present(const AuditPanel& panel, bool is_brief) {
    constexpr int kFewestRows = 2;
    heading_->present(panel.findings.heading);
    findings_->present(panel.findings);
    findings_->setVisible(!panel.findings.rows.empty());
    findings_->showRows(kFewestRows, is_brief ? kFewestRows : INT_MAX);
    what_to_do_->setVisible(!is_brief && !panel.explanation.empty() && !panel.findings.rows.empty());
    explanation_->setVisible(!panel.explanation.empty());
    explanation_->present(qt(panel.explanation));
}

}  // namespace feedscope
