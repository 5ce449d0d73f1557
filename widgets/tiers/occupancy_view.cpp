#include "widgets/tiers/occupancy_view.h"

#include <QPainter>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kLabelWidth = 126;
constexpr int kTickRoom = 54;
constexpr int kEpochRoom = 12;
constexpr int kAxisRoom = 16;
constexpr int kLaneGap = 8;  // above each plot, for half of its top tick
constexpr int kLineHeight = 17;
constexpr int kFigureHeight = 13;

}  // namespace

OccupancyView::OccupancyView() {
    for (const char* name : {"vramLane", "ramLane", "diskLane", "processLane", "gpuLane", "pinnedLane"}) {
        ChartView* chart = charts_.emplace_back(named(name, new ChartView({})));
        chart->setParent(this);
        chart->setHeadingShown(false);
        chart->setContextMenuPolicy(Qt::NoContextMenu);  // the lanes are saved together
        chart->hide();
        connect(chart, &ChartView::chosen, this, &OccupancyView::chosen);
    }
    setMinimumHeight(170);
    offerAsPng(this);
}

void OccupancyView::present(const std::vector<OccupancyLane>& lanes, const std::string& why_empty,
                            const std::optional<ChartView::Highlight>& highlight) {
    for (ChartView* chart : charts_) chart->setHighlight(highlight);
    if (lanes == lanes_ && why_empty == why_empty_) return;
    lanes_ = lanes;
    why_empty_ = why_empty;
    arrange();
    for (std::size_t i = 0; i < charts_.size(); ++i) {
        const bool plotted = i < lanes.size() && lanes[i].is_plotted();
        if (plotted) charts_[i]->present(lanes[i].chart);
        charts_[i]->setVisible(plotted);
    }
    update();
}

void OccupancyView::arrange() {
    const auto plots = static_cast<int>(
        std::count_if(lanes_.begin(), lanes_.end(), std::mem_fn(&OccupancyLane::is_plotted)));
    const int lines = static_cast<int>(lanes_.size()) - plots;
    const int each = (height() - lines * kLineHeight - kEpochRoom - kAxisRoom) / std::max(plots, 1);
    labels_.clear();
    for (int top = 0, placed = 0; const OccupancyLane& lane : lanes_) {
        if (!lane.is_plotted()) {
            top += labels_.emplace_back(0, top, width(), kLineHeight).height();
            continue;
        }
        const int above = placed == 0 ? kEpochRoom : 0;
        const int below = ++placed == plots ? kAxisRoom : 0;
        ChartView* chart = charts_[labels_.size()];
        chart->setRoom({kTickRoom, kLaneGap + above, 14, 1 + below});
        chart->setGeometry(kLabelWidth, top, width() - kLabelWidth, above + each + below);
        labels_.emplace_back(0, top + above, kLabelWidth, each);
        top += above + each + below;
    }
}

void OccupancyView::resizeEvent(QResizeEvent*) {
    arrange();
}

void OccupancyView::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (lanes_.empty()) drawWhyEmpty(painter, rect(), why_empty_);
    for (std::size_t i = 0; i < lanes_.size(); ++i) drawLabel(painter, lanes_[i], labels_[i]);
}

void OccupancyView::drawLabel(QPainter& painter, const OccupancyLane& lane, const QRect& area) const {
    const auto write = [&](const QRect& line, const std::string& text, Type type, Ink ink) {
        painter.setFont(fontOf(type));
        painter.setPen(colour(ink));
        painter.drawText(line, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(qt(text), Qt::ElideRight, line.width()));
    };
    const int figures = std::clamp<int>((area.height() - 15) / kFigureHeight, 0, std::ssize(lane.figures));
    QRect line(0, area.top() + (area.height() - 15 - figures * kFigureHeight + 1) / 2, area.width(), 15);
    if (lane.key) drawKey(painter, QPointF(4.5, line.top() + 7.5), *lane.key);
    write(line.adjusted(lane.key ? 15 : 0, 0, 0, 0), lane.title, Type::Body,
          lane.is_plotted() ? Ink::Text : Ink::Secondary);
    if (!lane.is_plotted())
        write(line.adjusted(kLabelWidth + kTickRoom, 0, 0, 0), lane.chart.why_empty, Type::Caption,
              Ink::Secondary);
    for (int i = 0; i < figures; ++i) {
        line = {0, line.bottom() + 1, area.width(), kFigureHeight};
        write(line, lane.figures[i], Type::Caption, Ink::Secondary);
    }
}

}  // namespace feedscope
