#include "widgets/code/flame_view.h"

#include <QHelpEvent>
#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include "widgets/common/parts.h"

namespace feedscope {

FlameView::FlameView() {
    setAccessibleName(tr("Flame graph"));
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    offerAsPng(this);
}

void FlameView::present(std::vector<FlameBox> boxes, std::optional<Frame> line, std::string why_empty) {
    if (boxes == boxes_ && line == line_ && why_empty == why_empty_) return;
    boxes_ = std::move(boxes);
    line_ = std::move(line);
    why_empty_ = std::move(why_empty);
    setMinimumHeight((boxes_.empty() ? 2 : boxes_.back().depth + 1) * kRowHeight + 4);
    fitZoom();
}

void FlameView::fitZoom() {
    const FlameBox* const zoomed = boxOf(zoomed_);
    zoomed_ = keyOf(zoomed);
    from_ = zoomed ? zoomed->from : 0;
    to_ = zoomed ? zoomed->to : 1;
    update();
}

QRect FlameView::rectOf(const FlameBox& box) const {
    const auto x = [this](double at) {
        return kPadding +
               qRound(std::clamp((at - from_) / (to_ - from_), 0.0, 1.0) * (width() - 2 * kPadding));
    };
    const int span = x(box.to) - x(box.from);
    return {x(box.from), box.depth * kRowHeight, span > 2 ? span - 1 : span, kRowHeight - 1};
}

const FlameBox* FlameView::boxOf(const Key& key) const {
    const auto found = std::ranges::find_if(boxes_, [&](const FlameBox& box) { return keyOf(&box) == key; });
    return found == boxes_.end() ? nullptr : &*found;
}

const FlameBox* FlameView::boxAt(const QPoint& point) const {
    const auto found =
        std::ranges::find_if(boxes_, [&](const FlameBox& box) { return rectOf(box).contains(point); });
    return found == boxes_.end() ? nullptr : &*found;
}

// Sideways it is the next in the row, upwards the caller, and downwards the widest of those that it calls.
const FlameBox* FlameView::neighbour(const FlameBox& box, int key) const {
    const auto holds = [](const FlameBox& outer, const FlameBox& inner) {
        const double middle = (inner.from + inner.to) / 2;
        return inner.depth == outer.depth + 1 && outer.from < middle && middle < outer.to;
    };
    const FlameBox* best = nullptr;
    for (const FlameBox& other : boxes_) {
        if (rectOf(other).isEmpty()) continue;
        const bool is_in_row = other.depth == box.depth;
        if ((key == Qt::Key_Left && is_in_row && other.from < box.from) ||
            (key == Qt::Key_Right && is_in_row && other.from > box.from && !best) ||
            (key == Qt::Key_Up && holds(other, box)) ||
            (key == Qt::Key_Down && holds(box, other) &&
             (!best || other.to - other.from > best->to - best->from)))
            best = &other;
    }
    return best;
}

void FlameView::choose(const FlameBox* box) {
    if (box == nullptr) return;
    current_ = keyOf(box);
    setAccessibleDescription(qt(box->hover));
    update();
    emit movedTo(rectOf(*box));
    if (box->frame) emit chosen(*box->frame);
}

void FlameView::toggleZoom(const FlameBox* box) {
    const bool fills_the_width = box && box->from <= from_ + 1e-9 && box->to >= to_ - 1e-9;
    zoomed_ = fills_the_width ? std::nullopt : keyOf(box);
    fitZoom();
}

bool FlameView::event(QEvent* event) {
    if (event->type() == QEvent::Leave) {
        hovered_.reset();
        update();
    }
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const FlameBox* const box = boxAt(help->pos());
    box ? QToolTip::showText(help->globalPos(), plainTip(qt(box->hover)), this, rectOf(*box))
        : QToolTip::hideText();
    return true;
}

void FlameView::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    painter.fillRect(rect(), colour(Ink::Page));
    if (boxes_.empty()) return drawWhyEmpty(painter, rect(), why_empty_);
    painter.setFont(fontOf(Type::Caption));
    for (const FlameBox& box : boxes_) {
        if (rectOf(box).intersects(event->rect())) draw(painter, box);
    }
}

void FlameView::draw(QPainter& painter, const FlameBox& box) const {
    constexpr int kNarrowestLabelled = 28;
    const QRect area = rectOf(box);
    const Ink ink = box.is_asleep ? kAsleepInk : kRunningInk;
    const float lift = keyOf(&box) == hovered_ ? 0.12F : 0;
    painter.fillRect(area, colour(ink, !box.frame ? 1 : lift + (box.frame->is_own ? 0.45F : 0.16F)));
    const bool has_focus = hasFocus() && keyOf(&box) == current_;
    if (has_focus || (box.frame && line_ && is_same_line(*box.frame, *line_))) {
        painter.setPen(QPen(colour(Ink::Text), 1, has_focus ? Qt::DashLine : Qt::SolidLine));
        painter.drawRect(area.adjusted(0, 0, -1, -1));
    }
    if (area.width() < kNarrowestLabelled) return;
    const QRect room = area.adjusted(4, 0, -2, 0);
    QString label = qt(box.label).simplified();
    // A package's folders give way first.
    if (painter.fontMetrics().horizontalAdvance(label) > room.width()) label = label.section('/', -1);
    painter.setPen(box.frame ? colour(Ink::Text) : textOn(ink));
    painter.drawText(room, Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(label, Qt::ElideRight, room.width()));
}

void FlameView::mouseMoveEvent(QMouseEvent* event) {
    const Key key = keyOf(boxAt(event->pos()));
    if (std::exchange(hovered_, key) == key) return;
    setCursor(key ? Qt::PointingHandCursor : Qt::ArrowCursor);
    update();
}

void FlameView::mousePressEvent(QMouseEvent* event) {
    event->button() == Qt::LeftButton ? choose(boxAt(event->pos())) : event->ignore();
}

void FlameView::mouseDoubleClickEvent(QMouseEvent* event) {
    event->button() == Qt::LeftButton ? toggleZoom(boxAt(event->pos())) : event->ignore();
}

void FlameView::keyPressEvent(QKeyEvent* event) {
    const FlameBox* const current = boxOf(current_);
    switch (event->key()) {
        case Qt::Key_Left:
        case Qt::Key_Right:
        case Qt::Key_Up:
        case Qt::Key_Down:
            if (!boxes_.empty()) choose(current ? neighbour(*current, event->key()) : boxes_.data());
            return;
        case Qt::Key_Return:
        case Qt::Key_Enter: return toggleZoom(current);
        case Qt::Key_Backspace: return toggleZoom(nullptr);
        default: QWidget::keyPressEvent(event);
    }
}

}  // namespace feedscope
