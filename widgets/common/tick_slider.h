#pragma once
#include <QSlider>
#include <vector>

namespace feedscope {

// Jumps to wherever it is pressed, and has ticks at some of its values. Its minimum is 0.
class TickSlider : public QSlider {
public:
    TickSlider() : QSlider(Qt::Horizontal) { setFixedHeight(24); }

    void setTicks(const std::vector<std::int64_t>& ticks);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent*) override { setSliderDown(false); }
    void paintEvent(QPaintEvent* event) override;

private:
    int handle() const;

    std::vector<std::int64_t> ticks_;
};

}  // namespace feedscope
