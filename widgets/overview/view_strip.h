#pragma once
#include <QWidget>

#include "feedscope/pages/overview/overview.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {

// A row of thumbnails, as many as fit, each over its key and the colour of the tier that served it. Text lies
// in lines instead, each after its key.
class ViewStrip : public QWidget {
    Q_OBJECT

public:
    struct Tile {
        std::shared_ptr<const RowLook> look;
        QString key;
        Tier served = Tier::Source;
        QString origin;
        Link link;
        SightPainter picture;
    };

    ViewStrip() { setCursor(Qt::PointingHandCursor); }

    void present(const ViewPanel& panel);
    const std::vector<Tile>& tiles() const { return tiles_; }
    QRect tileRect(std::size_t index) const;

    QSize minimumSizeHint() const override { return {220, 54}; }

signals:
    void chosen(const feedscope::Link& link);

protected:
    void mouseReleaseEvent(QMouseEvent* event) override;
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    bool isText() const { return !tiles_.empty() && !tiles_.front().look->text.empty(); }
    int tileSide() const;
    std::size_t tilesShown() const;

    std::vector<ViewRecord> views_;
    std::vector<Tile> tiles_;
    std::string why_empty_;
};

}  // namespace feedscope
