#include "widgets/pipeline/script_view.h"

#include <QVBoxLayout>

#include "feedscope/analysis/script_terms.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"

namespace feedscope {

ScriptView::ScriptView(WindowContext& context)
    : reason_(named("whyNoRun", new Paragraph(Type::Body, Ink::Secondary, 6))) {
    auto* contents = new Patch(Ink::Page);
    auto* column = new QVBoxLayout(contents);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    for (std::size_t index = 0; const char* name : {"scriptFacts", "loaderSettings"}) {
        sections_[index] = new TitledListing(named(name, new ListingView(context.navigator, context.cards)));
        column->addWidget(sections_[index++]);
        column->addWidget(Patch::rule(Qt::Horizontal));
    }
    column->addLayout(panel({reason_}));
    column->addStretch(1);

    setWidget(contents);
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void ScriptView::present(const RunInfo& info) {
    for (std::size_t index = 0; const Listing& listing : script_settings(info)) {
        const auto rows = static_cast<int>(listing.rows.size());
        sections_.at(index++)->present(listing, rows, rows);
    }
    reason_->present(qt(why_not_runnable(info)));
}

}  // namespace feedscope
