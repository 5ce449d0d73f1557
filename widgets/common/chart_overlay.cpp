#include "widgets/common/chart_overlay.h"

#include "widgets/common/parts.h"

namespace feedscope {

std::string ChartOverlay::setPointer(const std::optional<QPoint>& point) {
    pointer_ = point;
    layer()->replot();
    if (!point) return "";
    if (const Mark* mark = hoveredMark()) return mark->detail;
    const Column* column = hovered();
    return column ? column->hover : "";
}

const Column* ChartOverlay::hovered() const {
    if (!pointer_) return nullptr;
    const double x = mParentPlot->xAxis->pixelToCoord(pointer_->x());
    const auto found = std::partition_point(chart_.columns.begin(), chart_.columns.end(),
                                            [&](const Column& column) { return column.to <= x; });
    return found != chart_.columns.end() && found->from <= x ? &*found : nullptr;
}

std::optional<Link> ChartOverlay::hoveredLink() const {
    if (const Mark* mark = hoveredMark()) return mark->link;
    const Column* column = hovered();
    return column ? column->link : std::nullopt;
}

void ChartOverlay::setHighlight(const std::optional<ChartView::Highlight>& highlight) {
    if (std::exchange(highlight_, highlight) != highlight) layer()->replot();
}

void ChartOverlay::draw(QCPPainter* painter) {
    if (!chart_.why_empty.empty()) return drawWhyEmpty(*painter, mParentPlot->rect(), chart_.why_empty);
    if (const Column* column = hovered()) {
        const int left = pixelX(column->from);
        painter->fillRect(left, area().top(), std::max(pixelX(column->to) - left, 1), area().height(),
                          colour(Ink::Accent, 0.3F));
    }
    drawDividers(*painter);
    drawMarks(*painter);
    drawNotes(*painter);
    for (const Series& series : chart_.series) drawBarLabels(*painter, series);
    drawLabels(*painter);
    drawHighlight(*painter);
}

QPoint ChartOverlay::headOf(const Mark& mark) const {
    // Below the violations, so that both can be clicked.
    if (mark.kind == Mark::Kind::Pause) return {pixelX(mark.x), area().top() + 19};
    return {pixelX(mark.x), mark.kind == Mark::Kind::Note ? pixelY(mark.y) : area().top() + 7};
}

const Mark* ChartOverlay::hoveredMark() const {
    for (const Mark& mark : chart_.marks) {
        if (pointer_ && mark.link && (headOf(mark) - *pointer_).manhattanLength() < 10) return &mark;
    }
    return nullptr;
}

int ChartOverlay::write(QPainter& painter, int x, int baseline, const QString& text, Type type, Ink ink) {
    painter.setFont(fontOf(type));
    painter.setPen(colour(ink));
    painter.drawText(x, baseline, text);
    return x + painter.fontMetrics().horizontalAdvance(text);
}

void ChartOverlay::drawDividers(QPainter& painter) const {
    const QFontMetrics metrics(fontOf(Type::Caption));
    const int baseline = area().top() - 6;
    const QRect tag = highlightTag();
    const auto isClear = [&](int left, int right) {
        return tag.isEmpty() || right < tag.left() || left > tag.right();
    };
    int next = mParentPlot->width();  // where the following label begins
    for (auto mark = chart_.marks.rbegin(); mark != chart_.marks.rend(); ++mark) {
        if (!mark->divides()) continue;
        const int x = pixelX(mark->x);
        const int label_end = x + 5 + metrics.horizontalAdvance(qt(mark->label));
        const bool labelled = !mark->label.empty() && label_end + 4 < next;
        painter.setPen(colour(Ink::Secondary, 0.6F));
        painter.drawLine(x, labelled ? baseline - 11 : area().top(), x, area().bottom());
        if (!labelled) continue;
        if (isClear(x + 5, label_end))
            write(painter, x + 5, baseline, qt(mark->label), Type::Caption, Ink::Text);
        const int detail_end = label_end + 6 + metrics.horizontalAdvance(qt(mark->detail));
        if (detail_end + 4 < next && isClear(x + 5, detail_end)) {
            write(painter, label_end + 6, baseline, qt(mark->detail), Type::Caption, Ink::Secondary);
        }
        next = x;
    }
}

void ChartOverlay::drawMarks(QPainter& painter) const {
    const bool stems = chart_.has_stems();
    for (const Mark& mark : chart_.marks) {
        const int x = pixelX(mark.x);
        if (mark.kind == Mark::Kind::Violation) {
            painter.setPen(colour(Ink::Violation, 0.45F));
            if (stems) painter.drawLine(headOf(mark), QPoint(x, area().bottom()));
            drawKey(painter, headOf(mark) + QPointF(0.5, 0), Ink::Violation);
        } else if (mark.kind == Mark::Kind::Pause) {
            painter.setPen(QPen(colour(Ink::Secondary, 0.6F), 1, Qt::DotLine));
            painter.drawLine(headOf(mark), QPoint(x, area().bottom()));
            drawKey(painter, headOf(mark) + QPointF(0.5, 0), Ink::Secondary);
        } else if (mark.kind == Mark::Kind::Now) {
            painter.setPen(QPen(colour(Ink::Text), 1, Qt::DotLine));
            painter.drawLine(x, area().top(), x, area().bottom());
            const int width = QFontMetrics(fontOf(Type::Axis)).horizontalAdvance(qt(mark.label));
            if (x + 5 + width > mParentPlot->width()) continue;
            write(painter, x + 5, area().bottom() - 5, qt(mark.label), Type::Axis, Ink::Secondary);
        }
    }
}

void ChartOverlay::drawNotes(QPainter& painter) const {
    const QFontMetrics metrics(fontOf(Type::Caption));
    int next = area().right();
    for (auto mark = chart_.marks.rbegin(); mark != chart_.marks.rend(); ++mark) {
        if (mark->kind != Mark::Kind::Note) continue;
        const QPoint head = headOf(*mark);
        const int wanted = metrics.horizontalAdvance(qt(mark->label)) + 1;
        const int left = std::max(std::min(head.x() + 6, next - wanted), area().left() + 6);
        if (next - left > 60) {
            write(painter, left, head.y() + 14 < area().bottom() ? head.y() + 13 : area().bottom() - 4,
                  metrics.elidedText(qt(mark->label), Qt::ElideRight, next - left), Type::Caption,
                  mark->link ? Ink::Text : Ink::Secondary);
        }
        next = std::min(left, head.x()) - 8;
        if (!mark->link) continue;
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(colour(Ink::Text), 1.2));
        painter.setBrush(colour(Ink::Page));
        painter.drawEllipse(QPointF(head) + QPointF(0.5, 0.5), 3, 3);
        painter.restore();
    }
}

void ChartOverlay::drawBarLabels(QPainter& painter, const Series& series) const {
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(textOn(series.ink));
    for (std::size_t i = 0; i < series.labels.size(); ++i) {
        const QRect bar(QPoint(pixelX(chart_.columns[i].from), pixelY(series.values[i].value_or(0))),
                        QPoint(pixelX(chart_.columns[i].to), pixelY(series.lows[i])));
        const QString label = qt(series.labels[i]);
        if (bar.height() >= 12 && painter.fontMetrics().horizontalAdvance(label) + 4 <= bar.width())
            painter.drawText(bar, Qt::AlignCenter, label);
    }
}

void ChartOverlay::drawLabels(QPainter& painter) const {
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

QRect ChartOverlay::highlighted() const {
    if (!highlight_ || highlight_->to < chart_.x.low || highlight_->from > chart_.x.high) return {};
    const int left = pixelX(std::max(highlight_->from, chart_.x.low));
    return {left, area().top(), std::max(pixelX(std::min(highlight_->to, chart_.x.high)) - left, 1),
            area().height()};
}

QRect ChartOverlay::highlightTag() const {
    const QRect band = highlighted();
    if (!highlight_ || band.isEmpty() || highlight_->label.isEmpty() || area().top() < 17) return {};
    const int width = QFontMetrics(fontOf(Type::Axis)).horizontalAdvance(highlight_->label) + 12;
    const int left = std::min(std::max(band.left() + (band.width() - width) / 2, area().left()),
                              mParentPlot->width() - width);
    return {left, area().top() - 17, width, 15};
}

void ChartOverlay::drawHighlight(QPainter& painter) const {
    const QRect band = highlighted();
    if (!highlight_ || band.isEmpty()) return;
    painter.fillRect(band, colour(Ink::Accent, 0.25F));
    for (const int edge : {band.left(), band.width() > 3 ? band.right() : band.left()})
        painter.fillRect(edge, band.top(), 1, band.height(), colour(Ink::Accent));
    const QRect tag = highlightTag();
    if (tag.isEmpty()) return;
    painter.fillRect(tag, colour(Ink::Accent));
    painter.setFont(fontOf(Type::Axis));
    painter.setPen(textOn(Ink::Accent));
    painter.drawText(tag, Qt::AlignCenter, highlight_->label);
}

}  // namespace feedscope
