#pragma once
#include "feedscope/pages/latency/latency_follower.h"
#include "widgets/common/page.h"

class QComboBox;
class QSpinBox;

namespace feedscope {

class Paragraph;

// How long things take: percentiles of every measure, one measure's histogram by tier and by epoch, and the
// slowest samples.
class LatencyPage : public Page {
    Q_OBJECT

public:
    explicit LatencyPage(WindowContext& context);

protected:
    void refresh() override;
    void forget() override;

private:
    struct Table {
        HeadingLine* heading;
        ListingView* rows;

        void addTo(QVBoxLayout* column, int stretch) const;
        void present(const Listing& listing) const;
    };

    Table makeTable(const char* name);
    QLayout* scopeRow();
    QWidget* leftColumn();
    QWidget* rightColumn();
    void followSelection();
    std::optional<StepRange> scope() const;
    void present(const LatencyView& view);

    Paragraph* waiting_;
    QWidget* waiting_row_ = nullptr;
    QComboBox* scope_;
    QSpinBox* epoch_;
    TextLine* scope_size_;
    Table measures_;
    Table slowest_;
    ChartView* histogram_;
    Paragraph* meaning_;
    Table by_tier_;
    Table by_epoch_;

    LatencyMeasure measure_ = LatencyMeasure::Wait;
    // The latest selection of several steps. It outlasts the choice of one of them.
    std::optional<StepRange> range_;
    std::optional<StepRange> seen_steps_;
    std::shared_ptr<LatencyFollower> follower_;
    Query query_;
};

}  // namespace feedscope
