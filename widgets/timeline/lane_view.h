#pragma once
#include <QWidget>

#include "widgets/timeline/lane_scene.h"

class QScrollBar;

namespace feedscope {

// The ruler and the lanes, with the pointer and the keys that move over them. It draws what it was given, at
// whatever detail that has, and never reads.
class LaneView : public QWidget {
    Q_OBJECT

public:
    LaneView();

    void present(TimelineData data, std::shared_ptr<const TimelineFocus> focus);
    bool hasSteps() const { return data_.whole && data_.whole->has_steps(); }
    // These need steps.
    LaneScene scene() const;
    // How far the window can go: the run, and a little room on each side.
    TimeRange limits() const;

    const TimeRange& shown() const { return shown_; }
    void showTimes(const TimeRange& times);
    // A factor above 1 zooms in. `about` keeps its place.
    void zoom(double factor, double about);
    void panTo(double from);
    void revealLane(int lane);

signals:
    void moved();
    // The user has moved the window in time, and not only zoomed.
    void panned();
    void chosen(const feedscope::StepRange& steps);
    void fitWanted();
    void stepWanted(int offset);
    void endWanted();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Drag {
        QPoint from;
        QPoint last;
        bool sweeps = false;
        bool moved = false;
    };

    void placeScrollBar();
    void hover(const std::optional<QPoint>& point);
    void chooseBetween(int x, int other_x);
    void drawPointer(QPainter& painter) const;

    TimelineData data_;
    std::shared_ptr<const TimelineFocus> focus_;
    TimeRange shown_{0, 1};
    QScrollBar* worker_scroll_;
    std::optional<Drag> drag_;
    std::optional<LaneScene::Hit> hovered_;
};

}  // namespace feedscope
