#include "widgets/tiers/tiers_page.h"

#include <QComboBox>

#include "widgets/common/listing_view.h"
#include "widgets/common/titled_listing.h"
#include "widgets/tiers/dataset_map_view.h"
#include "widgets/tiers/map_cell_view.h"
#include "widgets/tiers/memory_pane.h"
#include "widgets/tiers/occupancy_view.h"
#include "widgets/tiers/time_bar.h"

namespace feedscope {
namespace {

std::optional<ChartView::Highlight> highlightOf(const std::optional<ChosenStretch>& stretch) {
    if (!stretch) return std::nullopt;
    return ChartView::Highlight{stretch->from, stretch->to, qt(stretch->label)};
}

// A listing pads its own cells, so only its heading is indented.
QWidget* underHeading(HeadingLine* heading, std::initializer_list<QWidget*> bodies) {
    QVBoxLayout* head = panel({heading});
    head->setContentsMargins(kPadding, 5, kPadding, 1);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(head);
    for (QWidget* body : bodies) {
        body->setFixedHeight(144);
        column->addWidget(body);
    }
    return holding(column);
}

}  // namespace

TiersPage::TiersPage(WindowContext& context)
    : Page(context),
      occupancy_heading_(named("occupancyHeading", new HeadingLine)),
      occupancy_(named("occupancy", new OccupancyView)),
      served_heading_(new HeadingLine),
      served_rows_(makeListing("servedRows")),
      served_chart_(makeChart("served", {48, 8, kPadding, 21})),
      misses_heading_(new HeadingLine),
      misses_(makeListing("misses")),
      traffic_(new TitledListing(makeListing("traffic"))),
      traffic_rule_(Patch::rule(Qt::Horizontal)),
      map_heading_(new HeadingLine),
      order_(named("mapOrder", new QComboBox)),
      map_(named("datasetMap", new DatasetMapView)),
      map_remark_(named("mapRemark", new TextLine(Type::Caption, Ink::Secondary))),
      time_(new TimeBar(navigator())),
      tiers_(new QWidget),
      memory_(new MemoryPane(makeListing("processes"), reportAs("Could not read the memory"))),
      query_(reportAs("Could not read the tiers")) {
    setMinimumWidth(720);
    auto* either = new QVBoxLayout(this);
    either->setContentsMargins(0, 0, 0, 0);
    either->addWidget(tiers_);
    either->addWidget(memory_);
    memory_->hide();

    auto* rows = new QVBoxLayout(tiers_);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    QVBoxLayout* occupancy = panel({occupancy_heading_, occupancy_}, 0);
    occupancy->setContentsMargins(kPadding, 5, kPadding, 3);
    rows->addLayout(occupancy, 11);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(epochRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(traffic_);
    rows->addWidget(traffic_rule_);
    rows->addLayout(mapPanel(), 10);
    present({});

    connect(occupancy_, &OccupancyView::chosen, &navigator(), &Navigator::go);
    connect(map_, &DatasetMapView::chosen, &navigator(), &Navigator::go);
    connect(map_, &DatasetMapView::capacityChanged, this, &TiersPage::refresh, Qt::QueuedConnection);
    connect(time_, &TimeBar::scrubbed, this, &TiersPage::refresh);
    connect(order_, &QComboBox::currentIndexChanged, this, &TiersPage::refresh);
}

QLayout* TiersPage::epochRow() {
    served_chart_->setHeadingShown(false);
    return sideBySide({underHeading(served_heading_, {served_rows_, served_chart_}),
                       underHeading(misses_heading_, {misses_})});
}

QLayout* TiersPage::mapPanel() {
    order_->addItems({tr("By sample number"), tr("By next use")});  // as MapOrder
    order_->setFont(fontOf(Type::Body));
    order_->setFixedHeight(22);
    order_->setAccessibleName(tr("The map's order"));
    auto* head = new QHBoxLayout;
    head->setSpacing(kPadding);
    head->addWidget(map_heading_, 1);
    head->addWidget(order_);
    QVBoxLayout* column = panel({}, 2);
    column->addLayout(head);
    column->addWidget(map_remark_);
    column->addWidget(map_, 1);
    column->addWidget(time_);
    return column;
}

QWidget* TiersPage::inspectorPanel() {
    cell_ = new MapCellView(navigator(), makeListing("cellTiers"));
    return cell_;
}

void TiersPage::refresh() {
    if (!isVisible() || !workspace().overview()) return;
    const bool has_tiers = workspace().overview()->info.offers().tiers;
    tiers_->setVisible(has_tiers);
    memory_->setVisible(!has_tiers);
    if (!has_tiers) return memory_->refresh(workspace().session(), *workspace().overview());

    if (!follower_ || follower_->session() != workspace().session()) {
        query_.cancel();
        follower_ = std::make_shared<TierFollower>(workspace().session());
    }
    const QSize room = map_->capacity();
    const TierRequest request{time_->steps(),
                              {static_cast<MapOrder>(order_->currentIndex()), room.height(), room.width(),
                               navigator().selection().sample}};
    query_.ask([this, follower = follower_, request](const std::stop_token&) -> Background::Reply {
        return [this, view = std::make_shared<const TierView>(follower->look(request))] {
            present(*view);
            if (!view->progress.empty()) refresh();
        };
    });
}

void TiersPage::forget() {
    memory_->forget();
    query_.cancel();
    follower_.reset();
    present({});
}

void TiersPage::present(const TierView& view) {
    const bool has_budget = std::any_of(view.lanes.begin(), view.lanes.end(), [](const OccupancyLane& lane) {
        return lane.chart.series.size() > 1;
    });
    occupancy_heading_->present(view.occupancy,
                                view.progress.empty() && has_budget ? tr("– – budget") : qt(view.progress));
    occupancy_->present(view.lanes, view.why_no_lanes, highlightOf(view.chosen_seconds));

    const std::optional<Chart>& chart = view.served.many;
    served_heading_->present(view.served.few.heading);
    served_rows_->present(view.served.few);
    served_chart_->present(chart.value_or(Chart()));
    served_chart_->setHighlight(highlightOf(view.chosen_epochs));
    served_rows_->setVisible(!chart);
    served_chart_->setVisible(chart.has_value());
    misses_heading_->present(view.misses.heading);
    misses_->present(view.misses);
    traffic_->present(view.traffic, 2, 2);
    for (QWidget* part : std::initializer_list<QWidget*>{traffic_, traffic_rule_})
        part->setVisible(!view.traffic.rows.empty());

    map_heading_->present(view.map.heading);
    map_remark_->setText(qt(view.map.remark));
    map_remark_->setVisible(!view.map.remark.empty());
    map_->present(view.map);
    order_->setEnabled(view.steps > 0);
    time_->present(view, workspace().overview() && workspace().overview()->state.is_live());
    if (cell_) cell_->present(view);
}

}  // namespace feedscope
