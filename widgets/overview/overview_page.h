#pragma once

#include <array>

#include "widgets/common/page.h"

class QComboBox;

namespace feedscope {

class FigureTile;
class RankTable;
class StallView;
class TierGauges;
class TitledListing;
class VerdictPanel;
class ViewStrip;

class OverviewPage : public Page {
    Q_OBJECT

public:
    explicit OverviewPage(WindowContext& context);

protected:
    void refresh() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QLayout* figureRow();
    QLayout* lossRow();
    QLayout* loaderRow();
    QWidget* loopRow();
    void presentLoss(const Overview& overview);
    void presentLoop(const Overview& overview);
    void fitNotes();

    StallView* stall_;
    TitledListing* problems_;
    RankTable* ranks_;
    VerdictPanel* verdict_;
    std::array<FigureTile*, 4> figures_{};
    ChartView* steps_;
    ChartView* loss_;
    QComboBox* curve_;
    HeadingLine* tiers_heading_;
    TierGauges* tiers_;
    TitledListing* values_;
    ChartView* latency_;
    ChartView* queue_;
    HeadingLine* views_heading_;
    ViewStrip* views_;
    HeadingLine* violations_heading_;
    ListingView* violations_;
    std::optional<std::string> chosen_curve_;  // empty for the loss; none until the user chooses
    QHBoxLayout* loader_row_ = nullptr;
    QHBoxLayout* loop_tables_ = nullptr;
    QWidget* loop_row_ = nullptr;
    std::array<TitledListing*, 3> loop_{};  // work, memory, pauses
};

}  // namespace feedscope
