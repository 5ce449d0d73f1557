#include "widgets/overview/rank_table.h"

#include <QVBoxLayout>

#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"

namespace feedscope {

RankTable::RankTable(WindowContext& context)
    : accent_(new Patch(Ink::Compute)),
      verdict_(named("rankVerdict", new Paragraph(Type::Verdict, Ink::Text, 2))) {
    auto* rows = named("ranks", new ListingView(context.navigator, context.cards));
    rows->setChoosable();
    connect(rows, &ListingView::rowChosen, this, [this, &workspace = context.workspace](int row) {
        if (row < std::ssize(files_) && files_[row] != workspace.session()) workspace.open(files_[row]);
    });
    auto* lines = new QVBoxLayout;
    lines->addWidget(verdict_);
    QHBoxLayout* head = accented(accent_, lines);
    head->setContentsMargins(kPadding, 7, kPadding, 0);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(head);
    column->addWidget(table_ = new TitledListing(rows));
    column->addWidget(Patch::rule(Qt::Horizontal));
}

void RankTable::present(const RankPanel& ranks) {
    constexpr int kRowsInView = 4;
    files_ = ranks.files;
    accent_->setInk(ranks.ink);
    verdict_->present(qt(ranks.text));
    table_->present(ranks.listing, kRowsInView, kRowsInView);
    table_->setVisible(!ranks.listing.rows.empty());
}

}  // namespace feedscope
