#pragma once

#include <array>

#include "widgets/page.h"

namespace feedscope {

class FigureTile;

class Paragraph;
class TierGauges;
class ViewStrip;

class OverviewPage : public Page {
    Q_OBJECT

public:
    explicit OverviewPage(WindowContext& context);

protected:
    void refresh() override;

private:
    QLayout* verdictRow();
    QLayout* figureRow();
    QLayout* loaderRow();

    Patch* verdict_accent_;
    Paragraph* verdict_;
    TextLine* verdict_detail_;
    std::array<FigureTile*, 4> figures_{};
    ChartView* steps_;
    ChartView* loss_;
    HeadingLine* tiers_heading_;
    TierGauges* tiers_;
    ChartView* latency_;
    ChartView* queue_;
    HeadingLine* views_heading_;
    ViewStrip* views_;
    HeadingLine* violations_heading_;
    ListingView* violations_;
};

}  // namespace feedscope
