#pragma once
#include <QWidget>

#include "feedscope/chart/chart.h"
#include "feedscope/chart/chart_lens.h"

class QAbstractButton;
class QCustomPlot;
class QHBoxLayout;

namespace feedscope {

class ChartOverlay;
class HeadingLine;

// Draws a Chart under its heading, shows the values under the pointer, and follows the links of its columns
// and marks, by a click or by the arrow keys.
class ChartView : public QWidget {
    Q_OBJECT

public:
    // `room` is kept around the plot for labels.
    explicit ChartView(const QMargins& room);

    void present(const Chart& chart);
    const Chart& chart() const { return chart_; }
    // As it is drawn: zoomed, or on a log scale.
    const Chart& shown() const { return shown_; }

    void setRoom(const QMargins& room);
    void setStepLabelsShown(bool shown);
    void setHeadingShown(bool shown);
    // At the right of the heading.
    void addControl(QWidget* control);
    // Adds a control for that.
    void offerLogScale();

    // Charts that share an x axis zoom as one, down to ticks that are `finest` apart: by Ctrl and the wheel,
    // + and
    // -, F and their menu. Shift and the wheel pan. The first gets a control.
    static void zoomTogether(const std::vector<ChartView*>& charts, double finest);
    const std::optional<AxisSpan>& span() const { return span_; }
    // An empty one shows all.
    void zoomTo(const std::optional<AxisSpan>& span);

    // A stretch of the x axis that is selected. Its label is written above the plot, if there is room.
    struct Highlight {
        double from = 0;
        double to = 0;
        QString label;

        bool operator==(const Highlight&) const = default;
    };
    void setHighlight(const std::optional<Highlight>& highlight);
    // Lets a drag along the x axis end in swept().
    void setSweepable(bool sweepable) { sweepable_ = sweepable; }
    // Every column then leads to columnChosen(), also as a drag passes it, and needs no link.
    void setChoosable() { is_choosable_ = true; }

    // The widget that takes the pointer, and the point in it halfway up the plot at `x`.
    QWidget* canvas() const;
    QPoint pointAt(double x) const;
    // Where in it the y axis has labels, from the bottom up.
    std::vector<int> labelledRows() const;

signals:
    void chosen(const feedscope::Link& link);
    void columnChosen(std::size_t column);
    void swept(double from, double to);
    void zoomChanged();

protected:
    void changeEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void redraw();
    void zoomBy(double factor, double around);
    bool zoomByKey(int key);
    bool zoomByWheel(const QWheelEvent& wheel);
    void offerZoom();
    void hover(const std::optional<QPoint>& point);
    void drag(const QPoint& point);
    void release(const QPoint& point);
    void choose(const Column& column);
    bool moveByKey(int key);

    Chart chart_;
    Chart shown_;
    QMargins room_;
    HeadingLine* heading_;
    QHBoxLayout* head_row_;
    QCustomPlot* plot_;
    ChartOverlay* overlay_;
    std::optional<Highlight> highlight_;
    std::optional<QPoint> pressed_at_;
    std::optional<AxisSpan> span_;
    double finest_ = 0;  // 0 unless it zooms
    QAbstractButton* zoom_ = nullptr;
    QAbstractButton* log_scale_ = nullptr;
    bool is_choosable_ = false;
    bool sweepable_ = false;
    bool sweeping_ = false;
};

}  // namespace feedscope
