#pragma once

#include <array>

#include "feedscope/pages/overview/overview_zoom.h"
#include "widgets/common/page.h"
#include "widgets/common/query.h"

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
    void forget() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QLayout* figureRow();
    void addCurveChooser();
    QLayout* loaderRow();
    QLayout* loopRow();
    void presentCharts();
    void presentLoss(const Overview& overview, const StepCharts& charts, const Curves& finest);
    void askForDetail();
    void presentLoop(const Overview& overview);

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
    std::array<TitledListing*, 3> loop_{};  // work, values, pauses
    QWidget* views_row_ = nullptr;

    std::shared_ptr<ZoomFollower> zoom_;
    std::optional<ZoomedCharts> detail_;
    Query query_;
};

}  // namespace feedscope
