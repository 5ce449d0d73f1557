#pragma once
#include <QRect>

#include "feedscope/pages/timeline/timeline_focus.h"

class QPainter;

namespace feedscope {

// The lanes and the chart of the whole run above them keep the same room for their titles and scroll bar.
inline constexpr int kLaneTitleWidth = 112;
inline constexpr int kLaneScrollWidth = 12;

// What the lanes show, and where on their widget. `data.whole` is not null.
struct LaneScene {
    const TimelineData& data;
    const TimelineFocus* focus;
    TimeRange window;
    QSize size;
    int scrolled;  // the workers, in pixels; the other lanes stay

    const LanePlan& plan() const { return data.whole->plan; }

    int mostUsefulHeight() const;
    // All but the titles and the ruler.
    QRect plot() const;
    QRect ruler() const;
    QRect requests() const;
    // What shows of the workers' lanes.
    QRect workers() const;
    int hiddenWorkerHeight() const;
    // A worker's may lie outside workers(). That of an absent copy stream has no height.
    QRect rectOf(int lane) const;
    std::optional<int> laneAt(int y) const;

    // Kept near the plot, however far outside the window the time is.
    int xAt(double time) const;
    double timeAt(double x) const;
    double grain() const;
    Lane pieces(int lane) const { return data.pieces(lane, window, grain()); }

    struct Hit {
        int lane;
        Piece piece;
    };
    std::optional<Hit> hitAt(const QPoint& point) const;

private:
    int requestRowHeight() const;
    int workerHeight() const;
    int workerRoom() const;
};

void paintLanes(QPainter& painter, const LaneScene& scene);

}  // namespace feedscope
