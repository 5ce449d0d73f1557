#pragma once
#include <QTreeView>
#include <climits>

#include "feedscope/chart/listing.h"

namespace feedscope {

class ListingModel;
class Navigator;
class SampleCards;

// Draws a Listing's rows, without its heading. A click or Enter follows a row's link, and the row that leads
// to the present selection is marked.
class ListingView : public QTreeView {
    Q_OBJECT

public:
    static constexpr int kRowHeight = 20;

    ListingView(Navigator& navigator, SampleCards& cards);

    // Keeps its scroll position while the columns stay the same.
    void present(const Listing& listing);
    const Listing& listing() const;

    // Every row then leads to rowChosen(), and needs no link.
    void setChoosable() { is_choosable_ = true; }
    // The background; Page by default.
    void setGround(Ink ground);
    // From now on it asks for the height of `fewest` rows and takes that of `most`, as far as there are so
    // many.
    void showRows(int fewest, int most);
    void showAllRows() { showRows(INT_MAX, INT_MAX); }
    // What shows this many rows, or all if there are fewer, under the header, at the present width.
    int heightFor(int rows) const;

signals:
    void rowChosen(int row);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    void fit();
    void follow(const QModelIndex& index);

    Navigator& navigator_;
    ListingModel* model_;
    std::optional<std::pair<int, int>> rows_shown_;
    bool is_choosable_ = false;
};

void drawBar(QPainter& painter, const QRect& area, const std::vector<Stretch>& stretches);

}  // namespace feedscope
