#include "widgets/chart_view.h"

#include <qcustomplot.h>

#include "widgets/parts.h"

namespace feedscope {

// All that is not an axis or a series. It has a buffer of its own, so hovering redraws nothing else.
class ChartOverlay : public QCPLayerable {
public:
    ChartOverlay(QCustomPlot* plot, const Chart& chart) : QCPLayerable(plot, "overlay"), chart_(chart) {}

    // Returns the text for the point.
    std::string setPointer(const std::optional<QPoint>& point) {
        pointer_ = point;
        layer()->replot();
        if (!point) return "";
        for (const Mark& mark : chart_.marks) {
            if (mark.kind == Mark::Kind::Violation && (diamondAt(mark) - *point).manhattanLength() < 10) {
                return mark.detail;
            }
        }
        const Column* column = hovered();
        return column ? column->hover : "";
    }

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter* painter) override {
        if (!chart_.why_empty.empty()) return drawWhyEmpty(*painter, mParentPlot->rect(), chart_.why_empty);
        if (const Column* column = hovered()) {
            const int left = pixelX(column->from);
            painter->fillRect(left, area().top(), std::max(pixelX(column->to) - left, 1), area().height(),
                              colour(Ink::Accent, 0.3F));
        }
        drawEpochs(*painter);
        drawMarks(*painter);
        drawLabels(*painter);
    }

private:
    QRect area() const { return mParentPlot->axisRect()->rect(); }
    int pixelX(double x) const { return qRound(mParentPlot->xAxis->coordToPixel(x)); }
    int pixelY(double y) const { return qRound(mParentPlot->yAxis->coordToPixel(y)); }
    QPoint diamondAt(const Mark& mark) const { return {pixelX(mark.x), area().top() + 7}; }

    const Column* hovered() const {
        if (!pointer_) return nullptr;
        const double x = mParentPlot->xAxis->pixelToCoord(pointer_->x());
        const auto found = std::partition_point(chart_.columns.begin(), chart_.columns.end(),
                                                [&](const Column& column) { return column.to <= x; });
        return found != chart_.columns.end() && found->from <= x ? &*found : nullptr;
    }

    // Returns where the text ends.
    static int write(QPainter& painter, int x, int baseline, const QString& text, Type type, Ink ink) {
        painter.setFont(fontOf(type));
        painter.setPen(colour(ink));
        painter.drawText(x, baseline, text);
        return x + painter.fontMetrics().horizontalAdvance(text);
    }

    void drawEpochs(QPainter& painter) const {
        const QFontMetrics metrics(fontOf(Type::Caption));
        const int baseline = area().top() - 6;
        int next = mParentPlot->width();  // where the following label begins
        for (auto mark = chart_.marks.rbegin(); mark != chart_.marks.rend(); ++mark) {
            if (mark->kind != Mark::Kind::Epoch) continue;
            const int x = pixelX(mark->x);
            const int label_end = x + 5 + metrics.horizontalAdvance(qt(mark->label));
            const bool labelled = !mark->label.empty() && label_end + 4 < next;
            painter.setPen(colour(Ink::Secondary, 0.6F));
            painter.drawLine(x, labelled ? baseline - 11 : area().top(), x, area().bottom());
            if (!labelled) continue;
            write(painter, x + 5, baseline, qt(mark->label), Type::Caption, Ink::Text);
            if (label_end + 10 + metrics.horizontalAdvance(qt(mark->detail)) < next) {
                write(painter, label_end + 6, baseline, qt(mark->detail), Type::Caption, Ink::Secondary);
            }
            next = x;
        }
    }

    void drawMarks(QPainter& painter) const {
        const bool stems = chart_.has_stems();
        for (const Mark& mark : chart_.marks) {
            const int x = pixelX(mark.x);
            if (mark.kind == Mark::Kind::Violation) {
                painter.setPen(colour(Ink::Violation, 0.45F));
                if (stems) painter.drawLine(diamondAt(mark), QPoint(x, area().bottom()));
                drawKey(painter, diamondAt(mark) + QPointF(0.5, 0), Ink::Violation);
            } else if (mark.kind == Mark::Kind::Now) {
                painter.setPen(QPen(colour(Ink::Text), 1, Qt::DotLine));
                painter.drawLine(x, area().top(), x, area().bottom());
                const int width = QFontMetrics(fontOf(Type::Axis)).horizontalAdvance(qt(mark.label));
                if (x + 5 + width > mParentPlot->width()) continue;
                write(painter, x + 5, area().bottom() - 5, qt(mark.label), Type::Axis, Ink::Secondary);
            }
        }
    }

    void drawLabels(QPainter& painter) const {
        if (chart_.limit) {
            const int y = pixelY(chart_.limit->at);
            const QString label = qt(chart_.limit->label);
            painter.setPen(QPen(colour(Ink::Secondary), 1, Qt::DashLine));
            painter.drawLine(area().left(), y, area().right(), y);
            write(painter, area().right() + 6, y + 3, label, Type::Axis, Ink::Secondary);
        }
        int below = area().bottom() + 11;  // the front series is the lowest; other labels stack above its own
        for (auto series = chart_.series.rbegin(); series != chart_.series.rend(); ++series) {
            if (series->end_label.empty()) continue;
            const double value = std::min(series->last().value_or(0), chart_.y.high);
            const int highest = area().top() + (series == chart_.series.rbegin() ? 12 : 0);
            below = std::min(std::max(pixelY(value) + 3, highest), below - 12);
            write(painter, pixelX(chart_.columns.back().to) + 6, below, qt(series->end_label), Type::Axis,
                  series->ink == Ink::Text ? Ink::Text : Ink::Secondary);
        }
    }

    const Chart& chart_;
    std::optional<QPoint> pointer_;
};

namespace {

// Outlines stay within the axes by themselves, and clipping would cut off one that runs along an edge.
class UnclippedGraph : public QCPGraph {
public:
    using QCPGraph::QCPGraph;

protected:
    QRect clipRect() const override { return mParentPlot->viewport(); }
};

void applyAxis(QCPAxis& target, const Axis& axis, bool visible) {
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (const Tick& tick : axis.ticks) ticker->addTick(tick.at, qt(tick.label));
    const bool is_x = target.orientation() == Qt::Horizontal;
    target.setTicker(ticker);
    target.setRange(axis.low, axis.high);
    target.setVisible(visible);
    target.setSubTicks(false);
    target.setTickLength(0, is_x ? 3 : 0);
    target.setTickLabelPadding(is_x ? 1 : 6);
    target.setTickLabelFont(fontOf(Type::Axis));
    target.setTickLabelColor(colour(Ink::Secondary));
    target.setBasePen(is_x ? QPen(colour(Ink::Rule)) : QPen(Qt::NoPen));
    target.setTickPen(target.basePen());
    target.grid()->setVisible(visible && !is_x);
    target.grid()->setPen(colour(Ink::Grid));
    target.grid()->setZeroLinePen(Qt::NoPen);
}

void addSeries(QCustomPlot& plot, const Chart& chart, const Series& series) {
    QVector<QCPGraphData> data;
    for (const Point& point : outline(chart, series)) data.append({point.x, point.y});
    auto* graph = new UnclippedGraph(plot.xAxis, plot.yAxis);  // the plot owns it
    graph->data()->set(data, true);
    graph->setAdaptiveSampling(false);
    graph->setAntialiased(series.style == Series::Style::Line);
    graph->setAntialiasedFill(false);
    // QCustomPlot draws a width of 1 quickly, but as one device pixel, which is faint on a dense screen.
    const double width = plot.devicePixelRatioF() > 1 ? 1.1 : 1;
    graph->setPen(series.style == Series::Style::Bars ? QPen(Qt::NoPen) : QPen(colour(series.ink), width));
    if (series.style == Series::Style::Bars) graph->setBrush(colour(series.ink));
    if (series.style == Series::Style::Area) graph->setBrush(colour(series.ink, 0.25F));
}

}  // namespace

ChartView::ChartView(const QMargins& room)
    : room_(room),
      heading_(new HeadingLine),
      plot_(new QCustomPlot),
      overlay_(new ChartOverlay(plot_, chart_)) {
    plot_->axisRect()->setAutoMargins(QCP::msNone);
    plot_->axisRect()->setMargins(room);
    plot_->axisRect()->setMinimumSize(60, 24);
    // Cached labels are blurred at fractional scales.
    plot_->setPlottingHint(QCP::phCacheLabels, false);
    // Otherwise the axis would cover a series that lies at zero.
    plot_->moveLayer(plot_->layer("axes"), plot_->layer("main"), QCustomPlot::limBelow);
    plot_->setFocusPolicy(Qt::NoFocus);
    plot_->installEventFilter(this);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(heading_);
    layout->addWidget(plot_, 1);
}

void ChartView::present(const Chart& chart) {
    if (chart == chart_) return;
    chart_ = chart;
    heading_->present(chart.heading);
    plot_->setAccessibleName(qt(chart.heading.title + " " + chart.why_empty));
    redraw();
}

void ChartView::setStepLabelsShown(bool shown) {
    if (shown == plot_->xAxis->tickLabels()) return;
    plot_->xAxis->setTickLabels(shown);
    plot_->axisRect()->setMargins({room_.left(), room_.top(), room_.right(), shown ? room_.bottom() : 9});
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

QWidget* ChartView::canvas() const {
    return plot_;
}

QPoint ChartView::pointAt(double x) const {
    return {qRound(plot_->xAxis->coordToPixel(x)), plot_->axisRect()->center().y()};
}

void ChartView::redraw() {
    plot_->setBufferDevicePixelRatio(devicePixelRatioF());
    plot_->setBackground(colour(Ink::Page));
    applyAxis(*plot_->xAxis, chart_.x, chart_.why_empty.empty());
    applyAxis(*plot_->yAxis, chart_.y, chart_.why_empty.empty());

    plot_->clearGraphs();
    for (const Series& series : chart_.series) addSeries(*plot_, chart_, series);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void ChartView::hover(const std::optional<QPoint>& point) {
    const std::string text = overlay_->setPointer(point);
    if (point) QToolTip::showText(plot_->mapToGlobal(*point), plainTip(qt(text)), plot_);
}

void ChartView::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) redraw();
    QWidget::changeEvent(event);
}

bool ChartView::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::MouseMove) hover(static_cast<QMouseEvent*>(event)->pos());
    if (event->type() == QEvent::Leave) hover(std::nullopt);
    if (event->type() == QEvent::Wheel) {  // the plot would swallow it, and the page could not scroll
        event->ignore();
        return true;
    }
    return QWidget::eventFilter(watched, event);
}

}  // namespace feedscope
