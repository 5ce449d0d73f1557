#pragma once
#include <QMargins>
#include <QStringList>
#include <vector>

#include "feedscope/chart/listing.h"
#include "widgets/common/theme.h"

namespace feedscope {

// Fits a listing to a width without cutting its words. A column's own width is a wish: it grows to its
// figures, and gives what it does not need to a column whose text would otherwise wrap.
class ListingLayout {
public:
    static constexpr int kRowHeight = 20;
    static constexpr int kLinePitch = 15;
    static constexpr int kThumbnail = 36;
    static constexpr int kKeyRoom = 15;
    static constexpr int kThumbnailRoom = kThumbnail + 8;

    static QMargins marginsOf(const Listing& listing, int column);
    static Type typeOf(const ListingRow& row) { return row.strong ? Type::Heading : Type::Body; }
    // A path is not wrapped, but loses its start.
    static QStringList linesOf(const QString& text, Type type, int width);

    // Measures every cell, which fit() then need not do.
    void measure(const Listing& listing);
    // For the listing that was measured last.
    void fit(const Listing& listing, int width);

    int widthOf(int column) const { return widths_[column]; }
    int heightOf(int row) const { return row < std::ssize(heights_) ? heights_[row] : kRowHeight; }

private:
    struct Need {
        int whole = 0;  // for each cell to have one line
        int least = 0;  // for no word or figure to be broken
    };

    void shareOut(const Listing& listing, int width);

    std::vector<Need> needs_;
    std::vector<int> cell_widths_;  // row after row, with their margins
    std::vector<int> widths_;
    std::vector<int> heights_;
};

}  // namespace feedscope
