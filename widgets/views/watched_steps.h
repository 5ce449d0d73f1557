#pragma once
#include <QTimer>

#include "feedscope/inspect/view_stored.h"
#include "widgets/common/page.h"

namespace feedscope {

class BatchPane;
class ViewsBar;

// Drives the Views page's bar and batch while the session is of a watched loader. It keeps looking for what
// the run, or a replay after its end, adds to the step.
class WatchedSteps : public QObject {
    Q_OBJECT

public:
    WatchedSteps(WindowContext& context, ViewsBar& bar, BatchPane& batch);

    void refresh(const std::string& field, std::int64_t last_step);
    // Until the next refresh() it reads nothing, and ignores the bar.
    void rest();

private:
    struct Question {
        Selection selection;
        std::string field;

        bool operator==(const Question&) const = default;
    };

    void read();
    void lookForNews();
    void presentPlace();
    void goToStep(const std::string& text);
    std::optional<PickKey> selectedKey() const;

    WindowContext& context_;
    ViewsBar& bar_;
    BatchPane& batch_;
    std::optional<Question> asked_;
    std::optional<std::int64_t> shown_step_;  // empty until the question is answered
    std::optional<std::int64_t> offered_step_;
    std::int64_t last_step_ = 0;
    StoredStamp stamp_;
    QTimer next_look_;
    Query query_;
};

}  // namespace feedscope
