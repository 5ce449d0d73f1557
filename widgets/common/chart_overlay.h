#pragma once
#include <qcustomplot.h>

#include "widgets/common/chart_view.h"
#include "widgets/common/theme.h"

namespace feedscope {

// All that is not an axis or a series. It has a buffer of its own, so hovering redraws nothing else.
class ChartOverlay : public QCPLayerable {
public:
    ChartOverlay(QCustomPlot* plot, const Chart& chart) : QCPLayerable(plot, "overlay"), chart_(chart) {}

    // Returns the text for the point.
    std::string setPointer(const std::optional<QPoint>& point);
    const Column* hovered() const;
    std::optional<Link> hoveredLink() const;
    void setHighlight(const std::optional<ChartView::Highlight>& highlight);

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter* painter) override;

private:
    QRect area() const { return mParentPlot->axisRect()->rect(); }
    int pixelX(double x) const { return qRound(mParentPlot->xAxis->coordToPixel(x)); }
    int pixelY(double y) const { return qRound(mParentPlot->yAxis->coordToPixel(y)); }
    QPoint headOf(const Mark& mark) const;
    const Mark* hoveredMark() const;

    // Returns where the text ends.
    static int write(QPainter& painter, int x, int baseline, const QString& text, Type type, Ink ink);
    void drawDividers(QPainter& painter) const;
    void drawMarks(QPainter& painter) const;

    // The later of two notes gets the room.
    void drawNotes(QPainter& painter) const;
    void drawBarLabels(QPainter& painter, const Series& series) const;
    void drawLabels(QPainter& painter) const;

    // Empty if none is in sight.
    QRect highlighted() const;
    QRect highlightTag() const;
    void drawHighlight(QPainter& painter) const;

    const Chart& chart_;
    std::optional<ChartView::Highlight> highlight_;
    std::optional<QPoint> pointer_;
};

}  // namespace feedscope
