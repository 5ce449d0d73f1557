#pragma once
#include <QWidget>

#include "feedscope/analysis/chart.h"

class QCustomPlot;

namespace feedscope {

class ChartOverlay;
class HeadingLine;

// Draws a Chart under its heading, and shows the values under the pointer.
class ChartView : public QWidget {
    Q_OBJECT

public:
    // `room` is kept around the plot for labels.
    explicit ChartView(const QMargins& room);

    void present(const Chart& chart);
    const Chart& chart() const { return chart_; }

    void setStepLabelsShown(bool shown);

    // The widget that takes the pointer, and the point in it halfway up the plot at `x`.
    QWidget* canvas() const;
    QPoint pointAt(double x) const;

protected:
    void changeEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void redraw();
    void hover(const std::optional<QPoint>& point);

    Chart chart_;
    QMargins room_;
    HeadingLine* heading_;
    QCustomPlot* plot_;
    ChartOverlay* overlay_;
};

}  // namespace feedscope
