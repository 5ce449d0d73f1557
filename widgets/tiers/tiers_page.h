#pragma once
#include <QPointer>

#include "widgets/common/page.h"

class QComboBox;

namespace feedscope {

class DatasetMapView;
class MapCellView;
class MemoryPane;
class OccupancyView;
class TierFollower;
class TimeBar;
class TitledListing;
struct TierView;

// Where the samples live: each tier over time, who served each epoch, why picks missed, and the dataset's
// map.
class TiersPage : public Page {
    Q_OBJECT

public:
    explicit TiersPage(WindowContext& context);

    QWidget* inspectorPanel() override;

protected:
    void refresh() override;
    void forget() override;

private:
    QLayout* epochRow();
    QLayout* mapPanel();
    void present(const TierView& view);

    HeadingLine* occupancy_heading_;
    OccupancyView* occupancy_;
    HeadingLine* served_heading_;
    ListingView* served_rows_;
    ChartView* served_chart_;
    HeadingLine* misses_heading_;
    ListingView* misses_;
    TitledListing* traffic_;
    QWidget* traffic_rule_;
    HeadingLine* map_heading_;
    QComboBox* order_;
    DatasetMapView* map_;
    TextLine* map_remark_;
    TimeBar* time_;
    QWidget* tiers_;
    MemoryPane* memory_;
    QPointer<MapCellView> cell_;

    std::shared_ptr<TierFollower> follower_;
    Query query_;
};

}  // namespace feedscope
