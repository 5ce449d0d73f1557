#pragma once
#include <QWidget>

#include "feedscope/pages/tiers/dataset_map.h"

namespace feedscope {

// A grid of cells, each stacked by tier. A click chooses a sample of the tier under the pointer, and the
// arrow keys move from cell to cell.
class DatasetMapView : public QWidget {
    Q_OBJECT

public:
    DatasetMapView();

    void present(const DatasetMap& map);
    const DatasetMap& map() const { return map_; }

    // How many columns and rows there is room for.
    QSize capacity() const;
    QRect cellRect(std::int64_t cell) const;

signals:
    void chosen(const feedscope::Link& link);
    void capacityChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRect grid() const;
    std::optional<std::int64_t> cellAt(const QPoint& point) const;
    PerTier<QRect> bandsOf(std::int64_t cell) const;
    void drawStarts(QPainter& painter) const;

    DatasetMap map_;
    std::optional<std::int64_t> hovered_;
};

}  // namespace feedscope
