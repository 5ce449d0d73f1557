#pragma once
#include <QWidget>

#include "feedscope/pages/code/flame_graph.h"

namespace feedscope {

// Draws a flame graph with its callers on top. A click or the arrow keys choose a box; a double click or
// Enter zooms to it, and out again.
class FlameView : public QWidget {
    Q_OBJECT

public:
    static constexpr int kRowHeight = 19;

    FlameView();

    // Each box of `line` is outlined.
    void present(std::vector<FlameBox> boxes, std::optional<Frame> line, std::string why_empty);
    const std::vector<FlameBox>& boxes() const { return boxes_; }
    // Empty for a box that is outside the zoom.
    QRect rectOf(const FlameBox& box) const;

signals:
    void chosen(const feedscope::Frame& frame);
    void movedTo(const QRect& box);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    using Key = std::optional<std::pair<std::int64_t, bool>>;

    static Key keyOf(const FlameBox* box) { return box ? Key({box->id, box->is_asleep}) : std::nullopt; }
    const FlameBox* boxOf(const Key& key) const;
    const FlameBox* boxAt(const QPoint& point) const;
    const FlameBox* neighbour(const FlameBox& box, int key) const;
    void draw(QPainter& painter, const FlameBox& box) const;
    void choose(const FlameBox* box);
    void toggleZoom(const FlameBox* box);
    void fitZoom();

    std::vector<FlameBox> boxes_;
    std::optional<Frame> line_;
    std::string why_empty_;
    Key current_;
    Key hovered_;
    Key zoomed_;
    double from_ = 0;  // the stretch that fills the width
    double to_ = 1;
};

}  // namespace feedscope
