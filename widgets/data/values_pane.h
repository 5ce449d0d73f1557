#pragma once
#include "widgets/common/page.h"

namespace feedscope {

class TitledListing;

// What the Data page has of a watched loader: the values and the tokens in its batches.
class ValuesPane : public Page {
public:
    explicit ValuesPane(WindowContext& context);

protected:
    void refresh() override;
    void forget() override;

private:
    TitledListing* fields_;
    TitledListing* tokens_;
    ChartView* chart_;
    std::size_t field_ = 0;  // the one in the chart
    Query query_;
};

}  // namespace feedscope
