#include "widgets/data/values_pane.h"

#include "feedscope/analysis/batch_values.h"
#include "feedscope/pages/data/values_chart.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/titled_listing.h"

namespace feedscope {

ValuesPane::ValuesPane(WindowContext& context)
    : Page(context),
      fields_(new TitledListing(makeListing("fields"))),
      tokens_(new TitledListing(makeListing("tokens"))),
      chart_(makeChart("fieldValues", {56, 20, 52, 17})),
      query_(reportAs("Could not read the values")) {
    auto* const fields = fields_->findChild<ListingView*>();
    fields->setChoosable();
    connect(fields, &ListingView::rowChosen, this, [this](int row) {
        field_ = row;
        refresh();
    });
    chart_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    chart_->setMinimumHeight(140);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addWidget(tokens_);
    rows->addWidget(fields_);
    rows->addLayout(panel({chart_}), 1);
}

void ValuesPane::forget() {
    query_.cancel();
    field_ = 0;
    tokens_->hide();
    fields_->present({}, 0, 0);
    chart_->present({});
}

void ValuesPane::refresh() {
    query_.ask(
        [this, file = workspace().session(), field = field_](const std::stop_token&) -> Background::Reply {
            constexpr int kMostRows = 8;
            const SessionReader session(file);
            const BatchValues values = batch_values(session, session.epochs());
            Listing fields = fields_listing(values);
            const bool has_field = field < values.fields.size();
            if (has_field) fields.rows[field].is_current = true;
            return [this, fields, tokens = tokens_listing(values),
                    chart = values_chart(session, has_field ? values.fields[field].run.name : "")] {
                tokens_->setVisible(!tokens.rows.empty());
                tokens_->present(tokens, kMostRows, kMostRows);
                fields_->present(fields, kMostRows, kMostRows);
                chart_->present(chart);
            };
        });
}

}  // namespace feedscope
