#pragma once
#include <QTimer>

#include "feedscope/pages/compare/comparison.h"
#include "widgets/common/page.h"

class QPushButton;

namespace feedscope {

class IntervalPlot;
class Paragraph;
class SessionChooser;
class SessionLibrary;

class ComparePage : public Page {
    Q_OBJECT

public:
    explicit ComparePage(WindowContext& context);

    bool worksWithoutSession() const override { return true; }

protected:
    void refresh() override;
    void forget() override;

private:
    using Files = ComparisonFollower::Files;

    QLayout* chooserRow();
    QLayout* verdictRow();
    QLayout* resultsRow();

    Files filesToCompare() const;
    void choose(const Files& files);
    void compare();
    void present(std::shared_ptr<const Comparison> comparison);
    void explain(const QString& headline, const QString& why);
    void highlightSteps();
    void exportHtml();

    SessionLibrary& library_;
    std::array<SessionChooser*, 2> choosers_;
    QPushButton* export_;
    Patch* accent_;
    TextLine* headline_;
    Paragraph* verdict_;
    IntervalPlot* interval_;
    Paragraph* warnings_;
    QWidget* warnings_panel_;
    ListingView* settings_;
    ListingView* figures_;
    std::array<ChartView*, 4> charts_;
    QWidget* results_ = nullptr;

    std::optional<Files> chosen_;  // until the user chooses, they follow the open session
    Files files_;
    bool is_stale_ = true;
    std::shared_ptr<const Comparison> comparison_;
    std::shared_ptr<ComparisonFollower> follower_ = std::make_shared<ComparisonFollower>();
    QTimer next_check_;
    Query query_;
    Background exporter_;
};

}  // namespace feedscope
