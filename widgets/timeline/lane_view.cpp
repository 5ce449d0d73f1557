#include "widgets/timeline/lane_view.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <cmath>

#include "feedscope/pages/timeline/timeline_text.h"
#include "widgets/common/parts.h"

namespace feedscope {
namespace {

// Times are recorded to the microsecond.
constexpr double kShortestWindow = 20e-6;
constexpr double kRoomAroundRun = 0.02;
constexpr double kZoomPerNotch = 1.3;
constexpr double kZoomPerKey = 1.5;
constexpr double kPanPerStep = 0.1;
constexpr double kNotch = 120;
constexpr int kLeastDrag = 4;
constexpr int kLeastHeight = 260;

}  // namespace

LaneView::LaneView() : worker_scroll_(named("workerScroll", new QScrollBar(Qt::Vertical, this))) {
    setFocusPolicy(Qt::WheelFocus);
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);

    setAccessibleName(tr("Lanes of spans over time"));
    offerAsPng(this);
    worker_scroll_->setSingleStep(16);
    worker_scroll_->hide();
    connect(worker_scroll_, &QScrollBar::valueChanged, this, qOverload<>(&QWidget::update));
}

void LaneView::present(TimelineData data, std::shared_ptr<const TimelineFocus> focus) {
    data_ = std::move(data);
    focus_ = std::move(focus);
    if (!hasSteps()) {
        drag_.reset();
        hovered_.reset();
    }
    const int most = hasSteps() ? scene().mostUsefulHeight() : QWIDGETSIZE_MAX;
    setMinimumHeight(std::min(most, kLeastHeight));
    setMaximumHeight(most);
    placeScrollBar();
    update();
}

LaneScene LaneView::scene() const {
    return {data_, focus_.get(), shown_, size(), worker_scroll_->value()};
}

TimeRange LaneView::limits() const {
    const double room = kRoomAroundRun * shown_.length();
    return {-room, std::max(data_.whole->tracks.end() + room, shown_.length() - room)};
}

void LaneView::showTimes(const TimeRange& times) {
    if (!hasSteps()) return;
    // A live run will grow into the window.
    const double longest = std::max(data_.whole->tracks.end() / (1 - 2 * kRoomAroundRun),
                                    data_.whole->state.is_live() ? 10 : kShortestWindow);
    const double length = std::clamp(times.length(), kShortestWindow, longest);
    const TimeRange before = std::exchange(shown_, {0, length});
    const double from = std::max(std::min(times.middle() - length / 2, limits().to - length), limits().from);
    shown_ = {from, from + length};
    if (shown_ == before) return;
    hovered_.reset();
    update();
    emit moved();
}

void LaneView::zoom(double factor, double about) {
    factor = std::min(factor, shown_.length() / kShortestWindow);
    showTimes({about - (about - shown_.from) / factor, about + (shown_.to - about) / factor});
}

void LaneView::panTo(double from) {
    emit panned();
    showTimes({from, from + shown_.length()});
}

void LaneView::revealLane(int lane) {
    const QRect rect = scene().rectOf(lane);
    const QRect seen = scene().workers();
    if (!seen.contains(rect))
        worker_scroll_->setValue(worker_scroll_->value() + rect.center().y() - seen.center().y());
}

void LaneView::placeScrollBar() {
    const int hidden = hasSteps() ? scene().hiddenWorkerHeight() : 0;
    worker_scroll_->setRange(0, hidden);
    worker_scroll_->setVisible(hidden > 0);
    if (hidden == 0) return;
    const QRect workers = scene().workers();
    worker_scroll_->setPageStep(workers.height());
    worker_scroll_->setGeometry(workers.right() + 1, workers.top(), kLaneScrollWidth, workers.height() - 1);
}

void LaneView::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(rect(), colour(Ink::Page));
    if (!hasSteps()) return drawWhyEmpty(painter, rect(), data_.whole ? why_no_timeline(*data_.whole) : "");
    paintLanes(painter, scene());
    drawPointer(painter);
    if (hasFocus()) painter.fillRect(0, 0, 2, scene().ruler().height() - 1, colour(Ink::Accent));
}

void LaneView::drawPointer(QPainter& painter) const {
    const LaneScene now = scene();
    if (drag_ && drag_->sweeps && drag_->moved) {
        const QRect swept = QRect::span({drag_->from.x(), 0}, {drag_->last.x(), height()});
        painter.fillRect(swept & now.plot(), colour(Ink::Accent, 0.25F));
        const QString length = qt(format_duration(now.timeAt(swept.right()) - now.timeAt(swept.left())));
        painter.setFont(fontOf(Type::Caption));
        QRect tag = painter.fontMetrics().boundingRect(length).adjusted(-5, -1, 5, 1);
        tag.moveCenter({(swept & now.plot()).center().x(), now.ruler().center().y()});
        painter.fillRect(tag, colour(Ink::Accent));
        painter.setPen(textOn(Ink::Accent));
        painter.drawText(tag, Qt::AlignCenter, length);
    } else if (hovered_) {
        QRect rect = now.rectOf(hovered_->lane);
        rect.setLeft(now.xAt(hovered_->piece.time.from));
        rect.setRight(std::max(now.xAt(hovered_->piece.time.to) - 1, rect.left()));
        const bool scrolls = now.plan().kind_of(hovered_->lane) == LanePlan::Kind::Worker;
        painter.fillRect(rect & (scrolls ? now.workers() : now.plot()), colour(Ink::Accent, 0.2F));
    }
}

void LaneView::resizeEvent(QResizeEvent*) {
    placeScrollBar();
    if (hasSteps()) emit moved();
}

void LaneView::wheelEvent(QWheelEvent* event) {
    if (!hasSteps()) return;
    const QPointF notches = QPointF(event->angleDelta()) / kNotch;
    const bool sideways = std::abs(notches.x()) > std::abs(notches.y());
    if (sideways || event->modifiers() == Qt::ShiftModifier) {
        panTo(shown_.from - (sideways ? notches.x() : notches.y()) * kPanPerStep * shown_.length());
    } else if (event->position().x() < kLaneTitleWidth) {
        worker_scroll_->setValue(worker_scroll_->value() -
                                 qRound(notches.y() * 2 * worker_scroll_->singleStep()));
    } else {
        zoom(std::pow(kZoomPerNotch, notches.y()), scene().timeAt(event->position().x()));
    }
    QToolTip::hideText();
}

void LaneView::keyPressEvent(QKeyEvent* event) {
    if (!hasSteps() || event->modifiers() & (Qt::ControlModifier | Qt::AltModifier)) return event->ignore();
    const double stride = kPanPerStep * shown_.length();
    switch (event->key()) {
        case Qt::Key_Left:
        case Qt::Key_A: return panTo(shown_.from - stride);
        case Qt::Key_Right:
        case Qt::Key_D: return panTo(shown_.from + stride);
        case Qt::Key_Plus:
        case Qt::Key_Equal:
        case Qt::Key_W: return zoom(kZoomPerKey, shown_.middle());
        case Qt::Key_Minus:
        case Qt::Key_S: return zoom(1 / kZoomPerKey, shown_.middle());
        case Qt::Key_Up: return worker_scroll_->triggerAction(QScrollBar::SliderSingleStepSub);
        case Qt::Key_Down: return worker_scroll_->triggerAction(QScrollBar::SliderSingleStepAdd);
        case Qt::Key_Home: return panTo(limits().from);
        case Qt::Key_End: return emit endWanted();
        case Qt::Key_F: return emit fitWanted();
        case Qt::Key_Comma: return emit stepWanted(-1);
        case Qt::Key_Period: return emit stepWanted(1);
        default: event->ignore();
    }
}

void LaneView::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || !hasSteps()) return event->ignore();
    drag_ = {event->pos(), event->pos(), event->modifiers().testFlag(Qt::ShiftModifier)};
}

void LaneView::mouseMoveEvent(QMouseEvent* event) {
    if (!hasSteps()) return;
    if (!drag_) return hover(event->pos());
    drag_->moved |= (event->pos() - drag_->from).manhattanLength() > kLeastDrag;
    if (!drag_->moved) return;
    const QPoint by = event->pos() - std::exchange(drag_->last, event->pos());
    QToolTip::hideText();
    if (drag_->sweeps) return update();
    setCursor(Qt::ClosedHandCursor);
    worker_scroll_->setValue(worker_scroll_->value() - by.y());
    if (by.x() != 0) panTo(scene().timeAt(kLaneTitleWidth - by.x()));
}

void LaneView::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || !drag_) return;
    const Drag drag = *drag_;
    drag_.reset();
    unsetCursor();
    update();
    if (drag.moved && drag.sweeps) chooseBetween(drag.from.x(), event->pos().x());
    if (drag.moved) return;
    if (const std::optional<LaneScene::Hit> hit = scene().hitAt(event->pos()))
        emit chosen({hit->piece.longest.step, hit->piece.longest.step});
}

void LaneView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && hasSteps() && scene().hitAt(event->pos()))
        return emit fitWanted();
    mousePressEvent(event);
}

void LaneView::leaveEvent(QEvent*) {
    hover(std::nullopt);
}

void LaneView::hover(const std::optional<QPoint>& point) {
    const auto before = std::exchange(hovered_, point ? scene().hitAt(*point) : std::nullopt);
    const auto place = [](const auto& hit) {
        return hit ? std::pair(hit->lane, hit->piece.time) : std::pair(-1, TimeRange());
    };
    if (place(before) != place(hovered_)) update();
    setCursor(hovered_ ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (!point) return;
    const PauseRecord* pause =
        scene().plot().contains(*point) ? scene().data.whole->pause_at(scene().timeAt(point->x())) : nullptr;
    const std::string text = hovered_ ? hover_of(scene().plan(), hovered_->lane, hovered_->piece)
                             : pause  ? hover_of(*pause)
                                      : "";
    QToolTip::showText(mapToGlobal(*point), plainTip(qt(text)), this);
}

void LaneView::chooseBetween(int x, int other_x) {
    const LaneScene now = scene();
    const auto [left, right] = std::minmax({x, other_x});
    const Lane steps = now.pieces(now.plan().loop());
    const std::span<const Piece> swept = overlapping(steps, {now.timeAt(left), now.timeAt(right)});
    if (!swept.empty()) emit chosen({swept.front().steps.first, swept.back().steps.last});
}

}  // namespace feedscope
