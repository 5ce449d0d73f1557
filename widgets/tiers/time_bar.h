#pragma once
#include <QTimer>
#include <QWidget>

#include "feedscope/pages/tiers/tier_follower.h"

class QCheckBox;
class QToolButton;

namespace feedscope {

class Navigator;
class TextLine;
class TickSlider;

// The slider of the selected step, with Play and Live. While it is dragged or plays it holds a step of its
// own, and selects that only at the end, so that the way back is not filled with every step between.
class TimeBar : public QWidget {
    Q_OBJECT

public:
    explicit TimeBar(Navigator& navigator);

    // Empty to follow the run's latest step.
    std::optional<StepRange> steps() const;
    void present(const TierView& view, bool is_live);

signals:
    void scrubbed();

protected:
    void hideEvent(QHideEvent* event) override;

private:
    void hold(int step);
    void settle();
    void select(std::optional<std::int64_t> step);
    void setPlaying(bool playing);
    void letGo();
    void showSteps();

    Navigator& navigator_;
    QToolButton* play_;
    TickSlider* slider_;
    TextLine* moment_;
    QCheckBox* live_;
    QTimer player_;
    std::optional<int> held_;
};

}  // namespace feedscope
