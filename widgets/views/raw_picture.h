#pragma once
#include <QWidget>

#include "feedscope/inspect/view_sample.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {

// A sample as it is stored, under a ruler, with a box around what each of some views shows of it.
class RawPicture : public QWidget {
    Q_OBJECT

public:
    enum class Boxes { ThisView, ThisEpoch, AllViews, None };

    struct Box {
        RawBox place;
        QString key;
        Link link;
        bool is_selected = false;
    };

    RawPicture();

    void present(const SampleStudy& study, Boxes boxes);
    void setMarked(const std::optional<QPointF>& share);

    const std::vector<Box>& boxes() const { return boxes_; }
    QRect pictureRect() const;
    QRect rectOf(const Box& box) const;

signals:
    void chosen(const feedscope::Link& link);
    // The place is from 0 to 1 in each direction, and empty once the pointer has left the picture.
    void hovered(const std::optional<QPointF>& share);
    void clicked(const QPointF& share);

protected:
    void leaveEvent(QEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Qt::Alignment cornerOf(std::size_t box) const;
    const Box* boxAt(const QPoint& point) const;
    void drawRuler(QPainter& painter) const;
    void drawBoxes(QPainter& painter) const;

    SightPainter picture_;
    QString why_empty_;
    std::vector<Box> boxes_;  // the selected one last
    std::optional<QPointF> marked_;
};

}  // namespace feedscope
