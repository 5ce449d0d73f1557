#pragma once
#include <QWidget>

#include "feedscope/inspect/survey.h"
#include "widgets/common/page.h"

class QProgressBar;
class QPushButton;

namespace feedscope {

class ViewSheet;

// A thousand views with the worst first, beside a histogram of each drawn parameter. A click on a bar shows
// its views alone.
class SurveyPane : public QWidget {
    Q_OBJECT

public:
    explicit SurveyPane(WindowContext& context);

    // Begins anew, unless this is what it has or is making.
    void survey(const ViewSetup& setup);
    // Ends the work. The next survey() begins anew.
    void rest();
    void sortBy(SurveyOrder order);

    // The latest, which may be a part, or of the setup before.
    const Survey& result() const { return *survey_; }
    // The chosen one, if the views can be sorted by it.
    SurveyOrder order() const;

signals:
    void chosen(const feedscope::Link& link);
    void presented();

private:
    struct Bar {
        std::size_t histogram = 0;
        std::size_t column = 0;
    };
    struct Plot {
        TextLine* transform = nullptr;
        ChartView* chart = nullptr;
    };

    QLayout* titleRow();
    QWidget* sideColumn();
    void advance(const std::shared_ptr<SurveyLab>& lab);
    void present(std::shared_ptr<const Survey> survey);
    void presentHistograms();
    void presentViews();
    void showBar(std::optional<Bar> bar);
    void setWorking(bool working);

    std::optional<ViewSetup> setup_;
    std::shared_ptr<const Survey> survey_ = std::make_shared<const Survey>();
    SurveyOrder order_ = SurveyOrder::SmallestCrop;
    std::optional<Bar> bar_;

    HeadingLine* heading_;
    QProgressBar* progress_;
    QPushButton* stop_;
    QPushButton* all_;
    ViewSheet* sheet_;
    HeadingLine* times_heading_;
    ListingView* times_;
    TextLine* nothing_drawn_;
    QVBoxLayout* plots_layout_;
    std::vector<Plot> plots_;
    Query query_;
};

}  // namespace feedscope
