#pragma once
#include <QPointer>
#include <QTimer>

#include "feedscope/inspect/view_batch.h"
#include "feedscope/inspect/view_sample.h"
#include "widgets/common/page.h"
#include "widgets/views/views_bar.h"

class QStackedLayout;

namespace feedscope {

class BatchPane;
class ProbePanel;
class SamplePane;
class SurveyPane;
class WatchedSteps;

// The augmentation lab. It shows the selected sample, or the batch of a step that is selected alone or was
// kept, or a survey. Of a watched loader it always shows a step.
class ViewsPage : public Page {
    Q_OBJECT

public:
    explicit ViewsPage(WindowContext& context);
    ~ViewsPage() override;

    bool worksWithoutSession() const override { return true; }
    QWidget* inspectorPanel() override;

protected:
    void refresh() override;
    void forget() override;
    void hideEvent(QHideEvent* event) override;

private:
    // What is to be shown: a step's batch if there is a step, or else a key.
    struct Question {
        ViewSetup setup;
        std::optional<std::int64_t> step;
        PickKey key;
        bool is_kept = false;           // the step's batch, which may be stored only after the step
        std::optional<BatchPlan> plan;  // where the step's keys are not those of a run

        bool operator==(const Question&) const = default;
    };

    void showPane(int pane);
    std::string edits() const;
    ViewSetup recordedSetup() const;
    ViewSetup sampleSetup();
    Question batchQuestion(std::int64_t step);
    Question question();
    bool isSurveying() const { return surveyed_at_ == navigator().selection(); }
    void refreshSurvey();
    std::int64_t lastStep() const;

    void askForSample(const Question& question);
    void askForBatch(const std::shared_ptr<BatchLab>& lab);
    void followRun();
    void presentBatch(const BatchSheet& batch);
    void presentBar();
    void refuse(const std::string& why);

    void goToKey(const std::string& text);
    void turn(int by);
    void showMode(ViewsBar::Mode mode);
    void showBatch(bool whole_batch);
    void takeOffer();
    void edit(const std::string& setting, const std::string& value);
    void saveView();
    std::optional<PickKey> probedKey() const;

    std::string field_;
    std::optional<Selection> surveyed_at_;  // the survey shows with this selection, so that Back leads to it
    std::optional<Pipeline> set_aside_;     // the edited pipeline, while the recorded one is shown
    std::optional<Question> asked_;
    std::string progress_;  // of the run, when that was asked
    std::optional<PickKey> last_key_;
    ViewNotice notice_{.text = "Opening the data…"};
    std::string refusal_;
    std::shared_ptr<SampleLab> lab_ = std::make_shared<SampleLab>();
    QTimer next_check_;

    ViewsBar* bar_;
    SamplePane* sample_;
    BatchPane* batch_;
    SurveyPane* survey_;
    QStackedLayout* panes_;
    QPointer<ProbePanel> probe_;
    std::unique_ptr<WatchedSteps> watched_;

    Query query_;
    Query saver_;
};

}  // namespace feedscope
