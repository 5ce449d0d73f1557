#pragma once
#include "feedscope/pages/timeline/timeline_focus.h"
#include "widgets/common/page.h"

class QCheckBox;
class QProgressBar;
class QPushButton;
class QScrollBar;

namespace feedscope {

class LaneView;
class RunMap;

class TimelinePage : public Page {
    Q_OBJECT

public:
    explicit TimelinePage(WindowContext& context);

    // Whether what it shows is about to be improved on.
    bool isReading() const { return whole_query_.busy() || detail_query_.busy() || focus_query_.busy(); }

protected:
    void refresh() override;
    void forget() override;
    void showEvent(QShowEvent* event) override;

private:
    // What the window does once the selected steps have been found.
    enum class Move { Stay, Reveal, Fit };

    QLayout* controlRow();
    QWidget* lanesAndScrollBar();
    void connectLanes();

    void readWhole();
    void adoptWhole(std::shared_ptr<const Timeline> whole, Chart chart);
    void forgetLanes();
    void readDetail();
    void noticeSelection();
    void readFocus();
    void adoptFocus(std::shared_ptr<const TimelineFocus> focus);

    void select(const StepRange& steps, Move move);
    void selectNeighbour(int offset);
    void fit();
    void showEnd();
    void zoom(double factor);
    void keepUp();

    void present();
    void presentWindow();

    TimelineData data_;
    std::shared_ptr<const TimelineFocus> focus_;
    Listing longest_waits_;
    std::optional<StepRange> selected_;
    Move move_ = Move::Fit;
    bool focus_is_due_ = false;
    bool whole_is_due_ = false;
    std::optional<RunState> read_at_;

    LaneView* lanes_;
    RunMap* map_;
    QScrollBar* scroll_;
    QPushButton* fit_;
    QCheckBox* follow_;
    TextLine* shown_;
    QProgressBar* progress_;
    HeadingLine* legend_;
    HeadingLine* spans_heading_;
    ListingView* spans_;

    Query whole_query_;
    Query detail_query_;
    Query focus_query_;
};

}  // namespace feedscope
