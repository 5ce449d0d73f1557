#pragma once
#include <QScrollArea>
#include <array>

#include "feedscope/analysis/overview.h"

class QLayout;

namespace feedscope {

class ChartView;
class FigureTile;
class HeadingLine;
class Patch;
class TextLine;
class TierGauges;
class ViewStrip;
class ViolationTable;

// Fills its window, and scrolls only in one that is too small for it.
class OverviewPage : public QScrollArea {
    Q_OBJECT

public:
    OverviewPage();

    void present(const Overview& overview);

private:
    QLayout* verdictRow();
    QLayout* figureRow();
    QLayout* loaderRow();

    Patch* verdict_accent_;
    TextLine* verdict_;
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
    ViolationTable* violations_;
};

}  // namespace feedscope
