#pragma once
#include <QWidget>

#include "feedscope/pages/tiers/tier_lanes.h"
#include "widgets/common/chart_view.h"

namespace feedscope {

// Lanes on one axis of time, each with its name and figures on the left.
class OccupancyView : public QWidget {
    Q_OBJECT

public:
    OccupancyView();

    void present(const std::vector<OccupancyLane>& lanes, const std::string& why_empty,
                 const std::optional<ChartView::Highlight>& highlight);
    const std::vector<OccupancyLane>& lanes() const { return lanes_; }

signals:
    void chosen(const feedscope::Link& link);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void arrange();
    void drawLabel(QPainter& painter, const OccupancyLane& lane, const QRect& area) const;

    std::vector<OccupancyLane> lanes_;
    std::string why_empty_;
    std::vector<ChartView*> charts_;  // one for each lane that a run can have
    std::vector<QRect> labels_;
};

}  // namespace feedscope
