#pragma once
#include <QWidget>

#include "feedscope/chart/chart.h"
#include "feedscope/pages/timeline/timeline_lane.h"

namespace feedscope {

// The whole run above the lanes, with a frame around what they show. A drag moves the frame, and a click
// follows the link of a column or a violation.
class RunMap : public QWidget {
    Q_OBJECT

public:
    RunMap();

    void present(Chart chart);
    void setFrame(const TimeRange& shown, const std::optional<TimeRange>& selected);

    const Chart& chart() const { return chart_; }
    QPoint pointAt(double time) const;

signals:
    void dragged(double from);
    void zoomed(double notches);
    void chosen(const feedscope::Link& link);

protected:
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    struct Grip {
        int x = 0;
        double into_frame = 0;
        bool moved = false;
    };

    QRect plot() const;
    int xAt(double time) const { return pointAt(time).x(); }
    double timeAt(int x) const;
    QRect frame() const;
    // The violation there, or else the tallest column within a pixel or two.
    std::optional<Column> targetAt(const QPoint& point) const;
    void drawTitleAndAxis(QPainter& painter) const;
    void drawBars(QPainter& painter) const;
    void drawMarks(QPainter& painter) const;

    Chart chart_;
    TimeRange shown_;
    std::optional<TimeRange> selected_;
    std::optional<Grip> grip_;
};

}  // namespace feedscope
