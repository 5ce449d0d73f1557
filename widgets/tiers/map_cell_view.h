#pragma once
#include <QWidget>

#include "feedscope/pages/tiers/tier_follower.h"

class QLabel;
class QToolButton;

namespace feedscope {

class HeadingLine;
class ListingView;
class Navigator;
class TextLine;
class TierBar;

// The Tiers page's part of the inspector: the selected sample's cell, the policy, what is kept, and the mode.
class MapCellView : public QWidget {
    Q_OBJECT

public:
    // Takes over `tiers`.
    MapCellView(Navigator& navigator, ListingView* tiers);

    void present(const TierView& view);

private:
    QLayout* stepper(Navigator& navigator);

    MapCellPanel shown_;
    HeadingLine* heading_;
    TextLine* hint_;
    QWidget* details_ = nullptr;
    TextLine* place_;
    TierBar* bar_;
    ListingView* tiers_;
    TextLine* extent_;
    TextLine* position_;
    QToolButton* previous_;
    QToolButton* next_;
    HeadingLine* policy_;
    QLabel* policy_meaning_;
    HeadingLine* keep_;
    QLabel* keep_reason_;
    HeadingLine* mode_;
    QLabel* mode_reason_;
};

}  // namespace feedscope
