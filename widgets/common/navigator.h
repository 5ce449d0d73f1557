#pragma once
#include <QObject>
#include <vector>

#include "feedscope/chart/selection.h"

namespace feedscope {

// The selection that all pages share, the page in front, and the way back.
class Navigator : public QObject {
    Q_OBJECT

public:
    const Selection& selection() const { return places_[current_].selection; }
    PageId page() const { return places_[current_].page; }

    void go(const Link& link);
    void select(const Selection& selection) { go({selection}); }
    void showPage(PageId page) { go({selection(), page}); }

    bool canGoBack() const { return current_ > 0; }
    bool canGoForward() const { return current_ + 1 < places_.size(); }
    void goBack();
    void goForward();

    // For another session: only the page stays.
    void reset();

signals:
    void moved();

private:
    struct Place {
        Selection selection;
        PageId page = PageId::Overview;

        bool operator==(const Place&) const = default;
    };

    std::vector<Place> places_{Place()};
    std::size_t current_ = 0;
};

}  // namespace feedscope
