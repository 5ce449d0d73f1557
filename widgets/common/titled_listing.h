#pragma once
#include <QWidget>

#include "feedscope/chart/listing.h"

namespace feedscope {

class HeadingLine;
class ListingView;

// A listing under its heading.
class TitledListing : public QWidget {
public:
    // Takes the view as its own.
    explicit TitledListing(ListingView* rows);

    // It asks for the height of `fewest` rows and takes that of `most`, as far as there are so many.
    void present(const Listing& listing, int fewest, int most);

private:
    HeadingLine* heading_;
    ListingView* rows_;
};

}  // namespace feedscope
