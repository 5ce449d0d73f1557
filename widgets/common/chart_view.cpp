#include "widgets/common/chart_view.h"

#include <qcustomplot.h>

#include "widgets/common/chart_overlay.h"
#include "widgets/common/parts.h"
#include "widgets/pipeline/form_boxes.h"

namespace feedscope {
namespace {

// Outlines stay within the axes by themselves, and clipping would cut off one that runs along an edge.
class UnclippedGraph : public QCPGraph {
public:
    using QCPGraph::QCPGraph;

protected:
    QRect clipRect() const override { return mParentPlot->viewport(); }
};

// Leaves out those levels whose labels would touch.
class SpacedTicker : public QCPAxisTickerText {
public:
    explicit SpacedTicker(const QCPAxis& axis) : axis_(axis) {}

protected:
    QVector<double> createTickVector(double step, const QCPRange& range) override {
        QVector<double> all = QCPAxisTickerText::createTickVector(step, range);
        if (axis_.orientation() == Qt::Horizontal) return all;
        // Ticks are chosen before the plot is laid out.
        const QMargins margins = axis_.axisRect()->margins();
        const int height = axis_.parentPlot()->viewport().height() - margins.top() - margins.bottom();
        const double least = range.size() * QFontMetrics(fontOf(Type::Axis)).ascent() / std::max(height, 1);
        QVector<double> kept;
        for (const double at : all) {
            if (range.contains(at) && (kept.isEmpty() || at - kept.back() >= least)) kept << at;
        }
        return kept;
    }

private:
    const QCPAxis& axis_;
};

void applyAxis(QCPAxis& target, const ChartAxis& axis, bool visible) {
    auto ticker = QSharedPointer<SpacedTicker>::create(target);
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
    if (series.style == Series::Style::Limit) graph->setPen(QPen(colour(series.ink), width, Qt::DashLine));
    if (series.style == Series::Style::Bars) graph->setBrush(colour(series.ink));
    if (series.style == Series::Style::Area) graph->setBrush(colour(series.ink, 0.25F));
}

}  // namespace

ChartView::ChartView(const QMargins& room)
    : room_(room),
      heading_(new HeadingLine),
      head_row_(new QHBoxLayout),
      plot_(new QCustomPlot),
      overlay_(new ChartOverlay(plot_, shown_)) {
    plot_->axisRect()->setAutoMargins(QCP::msNone);
    plot_->axisRect()->setMargins(room);
    plot_->axisRect()->setMinimumSize(60, 24);
    // Cached labels are blurred at fractional scales.
    plot_->setPlottingHint(QCP::phCacheLabels, false);
    // Otherwise the axis would cover a series that lies at zero.
    plot_->moveLayer(plot_->layer("axes"), plot_->layer("main"), QCustomPlot::limBelow);
    plot_->setFocusPolicy(Qt::StrongFocus);
    plot_->setAttribute(Qt::WA_NoMousePropagation, false);
    offerAsPng(this);
    plot_->installEventFilter(this);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    head_row_->setSpacing(6);
    head_row_->addWidget(heading_, 1, Qt::AlignTop);
    layout->addLayout(head_row_);
    layout->addWidget(plot_, 1);
}

void ChartView::present(const Chart& chart) {
    if (chart == chart_) return;
    chart_ = chart;

    plot_->setAccessibleName(qt(chart.heading.title + " " + chart.why_empty));
    redraw();
}

void ChartView::setRoom(const QMargins& room) {
    if (std::exchange(room_, room) == room) return;
    plot_->axisRect()->setMargins(room);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void ChartView::setStepLabelsShown(bool shown) {
    if (shown == plot_->xAxis->tickLabels()) return;
    plot_->xAxis->setTickLabels(shown);
    plot_->axisRect()->setMargins({room_.left(), room_.top(), room_.right(), shown ? room_.bottom() : 9});
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void ChartView::setHeadingShown(bool shown) {
    heading_->setVisible(shown);
}

void ChartView::addControl(QWidget* control) {
    control->setMaximumHeight(20);
    head_row_->addWidget(control, 0, Qt::AlignTop);
}

void ChartView::offerLogScale() {
    log_scale_ = new LinkButton("logScale", tr("Log scale"), tr("Switch between a linear and a log scale"));
    log_scale_->setCheckable(true);
    addControl(log_scale_);
    connect(log_scale_, &QAbstractButton::toggled, this, [this](bool is_log) {
        log_scale_->setText(is_log ? tr("Linear scale") : tr("Log scale"));
        redraw();
    });
}

void ChartView::zoomTogether(const std::vector<ChartView*>& charts, double finest) {
    for (ChartView* const chart : charts) {
        chart->finest_ = finest;
        chart->addAction(tr("Zoom &In\t+"), chart, [chart] { chart->zoomByKey(Qt::Key_Plus); });
        chart->addAction(tr("Show &All\tF"), chart, [chart] { chart->zoomTo({}); });
        for (ChartView* const other : charts) {
            connect(chart, &ChartView::zoomChanged, other, [chart, other] {
                if (std::exchange(other->span_, chart->span_) != chart->span_ || other == chart)
                    other->redraw();
            });
        }
    }
    ChartView* const first = charts.front();
    first->zoom_ = new LinkButton("zoom", {}, tr("Ctrl and the wheel zoom, and Shift and the wheel pan"));
    first->addControl(first->zoom_);
    first->offerZoom();
    connect(first->zoom_, &QAbstractButton::clicked, first,
            [first] { first->zoomByKey(first->span_ ? Qt::Key_F : Qt::Key_Plus); });
}

void ChartView::offerZoom() {
    if (log_scale_ != nullptr) log_scale_->setVisible(chart_.why_empty.empty() && !chart_.series.empty());
    if (zoom_ == nullptr) return;
    zoom_->setText(span_ ? tr("Show all") : tr("Zoom in"));
    zoom_->setVisible(span_ || !chart_.series.empty());
}

void ChartView::zoomTo(const std::optional<AxisSpan>& span) {
    constexpr int kFewestTicks = 4;
    const std::optional<AxisSpan> next = span ? span_within(chart_.x, *span, kFewestTicks * finest_) : span;
    if (std::exchange(span_, next) != next) emit zoomChanged();
}

void ChartView::zoomBy(double factor, double around) {
    const AxisSpan now = span_.value_or(AxisSpan{chart_.x.low, chart_.x.high});
    zoomTo(AxisSpan{around + (now.from - around) * factor, around + (now.to - around) * factor});
}

// Zooming in goes to a selected range first, and stays around a selected step.
bool ChartView::zoomByKey(int key) {
    const bool is_in = key == Qt::Key_Plus || key == Qt::Key_Equal;
    if (finest_ == 0 || (!is_in && key != Qt::Key_Minus && key != Qt::Key_F)) return false;
    const AxisSpan now = span_.value_or(AxisSpan{chart_.x.low, chart_.x.high});
    const bool is_in_sight = highlight_ && highlight_->from >= now.from && highlight_->to <= now.to;
    const AxisSpan chosen = is_in_sight ? AxisSpan{highlight_->from, highlight_->to} : now;
    if (key == Qt::Key_F) {
        zoomTo({});
    } else if (is_in && chosen != now && chosen.length() > finest_) {
        zoomTo(chosen);
    } else {
        zoomBy(is_in ? 0.5 : 2, (chosen.from + chosen.to) / 2);
    }
    return true;
}

bool ChartView::zoomByWheel(const QWheelEvent& wheel) {
    const double notches = (wheel.angleDelta().x() + wheel.angleDelta().y()) / 120.0;
    if (finest_ > 0 && chart_.why_empty.empty() && wheel.modifiers() == Qt::ControlModifier) {
        zoomBy(std::pow(0.7, notches), plot_->xAxis->pixelToCoord(wheel.position().x()));
        return true;
    }
    if (!span_ || (wheel.modifiers() != Qt::ShiftModifier &&
                   std::abs(wheel.angleDelta().x()) <= std::abs(wheel.angleDelta().y())))
        return false;
    const double shift = -notches * span_->length() / 8;
    zoomTo(AxisSpan{span_->from + shift, span_->to + shift});
    return true;
}

void ChartView::setHighlight(const std::optional<Highlight>& highlight) {
    highlight_ = highlight;
    offerZoom();
    if (!sweeping_) overlay_->setHighlight(highlight);
}

QWidget* ChartView::canvas() const {
    return plot_;
}

QPoint ChartView::pointAt(double x) const {
    return {qRound(plot_->xAxis->coordToPixel(x)), plot_->axisRect()->center().y()};
}

std::vector<int> ChartView::labelledRows() const {
    std::vector<int> rows;
    for (const double at : plot_->yAxis->tickVector()) rows.push_back(qRound(plot_->yAxis->coordToPixel(at)));
    return rows;
}

void ChartView::redraw() {
    shown_ = span_ ? zoomed(chart_, *span_, finest_) : chart_;
    if (log_scale_ != nullptr && log_scale_->isChecked()) shown_ = logarithmic(std::move(shown_));
    heading_->present(shown_.heading);
    offerZoom();

    plot_->setBufferDevicePixelRatio(devicePixelRatioF());
    plot_->setBackground(colour(Ink::Page));
    applyAxis(*plot_->xAxis, shown_.x, shown_.why_empty.empty());
    applyAxis(*plot_->yAxis, shown_.y, shown_.why_empty.empty());

    plot_->clearGraphs();
    for (const Series& series : shown_.series) addSeries(*plot_, shown_, series);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void ChartView::hover(const std::optional<QPoint>& point) {
    const std::string text = overlay_->setPointer(point);
    const bool leads = overlay_->hoveredLink() || (is_choosable_ && overlay_->hovered());
    plot_->setCursor(leads ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (point) QToolTip::showText(plot_->mapToGlobal(*point), plainTip(qt(text)), plot_);
}

void ChartView::drag(const QPoint& point) {
    sweeping_ |= pressed_at_ && sweepable_ && std::abs(point.x() - pressed_at_->x()) > 4;
    if (!sweeping_ || !pressed_at_) {
        hover(point);
        if (pressed_at_ && is_choosable_ && overlay_->hovered()) choose(*overlay_->hovered());
        return;
    }
    const auto [left, right] = std::minmax({point.x(), pressed_at_->x()});
    overlay_->setHighlight(Highlight{plot_->xAxis->pixelToCoord(left), plot_->xAxis->pixelToCoord(right)});
}

void ChartView::release(const QPoint& point) {
    const std::optional<QPoint> pressed_at = std::exchange(pressed_at_, std::nullopt);
    if (!pressed_at) return;
    if (std::exchange(sweeping_, false)) {
        const auto [left, right] = std::minmax({point.x(), pressed_at->x()});
        const auto at = [&](int x) {
            return std::clamp(plot_->xAxis->pixelToCoord(x), shown_.x.low, shown_.x.high);
        };
        overlay_->setHighlight(highlight_);
        emit swept(at(left), at(right));
        return;
    }
    overlay_->setPointer(point);
    if (is_choosable_ && overlay_->hovered()) return choose(*overlay_->hovered());
    if (const std::optional<Link> link = overlay_->hoveredLink()) emit chosen(*link);
}

void ChartView::choose(const Column& column) {
    if (is_choosable_) return emit columnChosen(&column - shown_.columns.data());
    if (const std::optional<Link> link = column.link) emit chosen(*link);
}

bool ChartView::moveByKey(int key) {
    std::vector<const Column*> linked;
    for (const Column& column : shown_.columns) {
        if (column.link || is_choosable_) linked.push_back(&column);
    }
    if (linked.empty() || (key != Qt::Key_Left && key != Qt::Key_Right)) return false;
    if (key == Qt::Key_Left) std::reverse(linked.begin(), linked.end());
    const auto next = std::find_if(linked.begin(), linked.end(), [&](const Column* column) {
        return !highlight_ ||
               (key == Qt::Key_Left ? column->to <= highlight_->from : column->from > highlight_->from);
    });
    if (next != linked.end()) choose(**next);
    return true;
}

void ChartView::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) redraw();
    QWidget::changeEvent(event);
}

bool ChartView::eventFilter(QObject* watched, QEvent* event) {
    if (auto* mouse = dynamic_cast<QMouseEvent*>(event)) {
        mouse->setAccepted(mouse->button() != Qt::BackButton && mouse->button() != Qt::ForwardButton);
        if (event->type() == QEvent::MouseMove) drag(mouse->pos());
        if (mouse->button() == Qt::LeftButton && event->type() == QEvent::MouseButtonPress)
            pressed_at_ = mouse->pos();
        if (mouse->button() == Qt::LeftButton && event->type() == QEvent::MouseButtonRelease)
            release(mouse->pos());
        return true;
    }
    if (event->type() == QEvent::KeyPress) {
        const int key = static_cast<QKeyEvent*>(event)->key();
        if (moveByKey(key) || zoomByKey(key)) return true;
    }
    if (event->type() == QEvent::Leave) hover(std::nullopt);
    if (event->type() == QEvent::Wheel) {  // the plot would swallow it, and the page could not scroll
        event->setAccepted(zoomByWheel(*static_cast<QWheelEvent*>(event)));
        return true;
    }
    return QWidget::eventFilter(watched, event);
}

}  // namespace feedscope
