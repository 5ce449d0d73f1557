#include "widgets/common/titled_listing.h"

#include <QVBoxLayout>

#include "widgets/common/listing_view.h"
#include "widgets/common/parts.h"

namespace feedscope {

TitledListing::TitledListing(ListingView* rows) : heading_(new HeadingLine), rows_(rows) {
    rows_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QVBoxLayout* head = panel({heading_});
    head->setContentsMargins(kPadding, 5, kPadding, 2);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 3);
    column->setSpacing(0);
    column->addLayout(head);
    column->addWidget(rows_, 1);
    column->addStretch();
}

void TitledListing::present(const Listing& listing, int fewest, int most) {
    heading_->present(listing.heading);
    rows_->present(listing);
    const int for_reason =
        listing.rows.empty() && !listing.why_empty.empty() ? 2 * ListingView::kRowHeight : 0;
    rows_->setMinimumHeight(rows_->heightFor(fewest) + for_reason);
    rows_->setMaximumHeight(rows_->heightFor(most) + for_reason);
}

}  // namespace feedscope
