#pragma once
#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"
#include "widgets/common/query.h"
#include "widgets/common/sample_cards.h"
#include "widgets/common/workspace.h"

namespace feedscope {

class ChartView;
class ListingView;

// What the pages and docks of one window share. It outlives them.
struct WindowContext {
    Workspace workspace;
    Navigator navigator;
    SampleCards cards{workspace};
};

// One tab of the centre. A hidden page does no work.
class Page : public Patch {
    Q_OBJECT

public:
    // If not, it is shown only while there is a session.
    virtual bool worksWithoutSession() const { return false; }
    // Shown in the inspector, under the selection's own facts, while this page is in front. Asked for once;
    // the inspector then owns it.
    virtual QWidget* inspectorPanel() { return nullptr; }

protected:
    explicit Page(WindowContext& context);

    // Called while the page is visible, whenever the session, the pipeline or the selection may have changed:
    // four times a second during a run.
    virtual void refresh() = 0;
    // Another session, or none, has taken the place of the last. Called even while hidden.
    virtual void forget() {}

    Workspace& workspace() const { return context_.workspace; }
    Navigator& navigator() const { return context_.navigator; }
    SampleCards& cards() const { return context_.cards; }

    // Views whose links lead the navigator, and which mark what is selected.
    ChartView* makeChart(const char* name, const QMargins& room);
    ListingView* makeListing(const char* name);
    // For a Query: shows the failure as a message above the page.
    Background::Failure reportAs(const std::string& title) const;

    void showEvent(QShowEvent* event) override;

private:
    void refreshIfVisible();

    WindowContext& context_;
};

}  // namespace feedscope
