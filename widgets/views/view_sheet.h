#pragma once
#include <QWidget>

#include "feedscope/inspect/view_tiles.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {

// Views in rows, each over its key and the colour of its tier; a watched loader's are over their classes,
// ranges and files, and its text and sound lie in wide rows. A click, or the arrows and Enter, choose one.
class ViewSheet : public QWidget {
    Q_OBJECT

public:
    struct Arrangement {
        int columns = 0;  // if 0, as many as suit the room, and the sheet grows where it must
        std::vector<std::string> column_titles;
        std::vector<std::string> row_titles;
        std::size_t pending = 0;  // tiles at the end that are still to come
        std::string why_empty;
        bool names_files = false;  // in a second line under each key
    };

    ViewSheet();

    void present(const std::vector<ViewTile>& tiles, const Arrangement& arrangement,
                 std::optional<std::size_t> selected);
    void select(std::optional<std::size_t> selected);

    const std::vector<ViewTile>& tiles() const { return tiles_; }
    // With its caption.
    QRect tileRect(std::size_t index) const;
    // Where the arrow keys are, which starts at the selected tile.
    std::size_t current() const { return current_; }

signals:
    // Just before chosen(), since two rows may have one link.
    void picked(std::size_t tile);
    void chosen(const feedscope::Link& link);
    void cursorMoved(const QPoint& centre);
    // The place is from 0 to 1 across and down that tile's picture.
    void pointed(std::size_t tile, const QPointF& place);
    void left();

protected:
    bool event(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    enum class Form { Keys, Pictures, Waves, Text };

    bool isWide() const { return form_ == Form::Waves || form_ == Form::Text; }
    void arrange();
    void arrangeWide(const QSize& room);
    void choose(std::size_t index);
    int captionHeight() const;
    QRect pictureArea(std::size_t index) const;
    std::optional<std::size_t> tileAt(const QPoint& point) const;
    void drawTitles(QPainter& painter) const;
    void drawTile(QPainter& painter, std::size_t index);
    void drawCaption(QPainter& painter, const QRect& line, const ViewTile& tile) const;
    void drawFacts(QPainter& painter, std::size_t index) const;

    std::vector<ViewTile> tiles_;
    std::vector<SightPainter> pictures_;
    Arrangement arrangement_;
    Form form_ = Form::Keys;
    std::optional<std::size_t> selected_;
    std::size_t current_ = 0;
    bool shows_cursor_ = false;

    int columns_ = 1;
    int pitch_ = 0;
    QPoint origin_;
    QSize picture_;
};

// Puts a sheet that grows in an area that scrolls, and follows its cursor.
QWidget* scrolling(ViewSheet* sheet);

}  // namespace feedscope
