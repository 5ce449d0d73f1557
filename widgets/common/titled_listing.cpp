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
    rows_->showRows(fewest, most);
}

}  // namespace feedscope
