#include "widgets/common/tick_slider.h"

#include <QMouseEvent>
#include <QPainter>
#include <QStyle>

#include "widgets/common/theme.h"

namespace feedscope {

void TickSlider::setTicks(const std::vector<std::int64_t>& ticks) {
    if (std::exchange(ticks_, ticks) != ticks) update();
}

void TickSlider::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return;
    setSliderDown(true);
    mouseMoveEvent(event);
}

void TickSlider::mouseMoveEvent(QMouseEvent* event) {
    if (!isSliderDown()) return;
    setValue(
        QStyle::sliderValueFromPosition(0, maximum(), event->pos().x() - handle() / 2, width() - handle()));
}

void TickSlider::paintEvent(QPaintEvent* event) {
    QSlider::paintEvent(event);
    QPainter painter(this);
    for (const std::int64_t tick : ticks_) {
        const int x =
            QStyle::sliderPositionFromValue(0, maximum(), static_cast<int>(tick), width() - handle());
        painter.fillRect(x + handle() / 2, height() - 4, 1, 4, colour(Ink::Secondary));
    }
}

int TickSlider::handle() const {
    return style()->pixelMetric(QStyle::PM_SliderLength, nullptr, this);
}

}  // namespace feedscope
