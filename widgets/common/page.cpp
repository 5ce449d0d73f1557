#include "widgets/common/page.h"

#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"

namespace feedscope {

Page::Page(WindowContext& context) : Patch(Ink::Page), context_(context) {
    connect(&workspace(), &Workspace::sessionReplaced, this, &Page::forget);
    connect(&workspace(), &Workspace::changed, this, &Page::refreshIfVisible);
    connect(&navigator(), &Navigator::moved, this, &Page::refreshIfVisible);
}

ChartView* Page::makeChart(const char* name, const QMargins& room) {
    auto* view = named(name, new ChartView(room));
    connect(view, &ChartView::chosen, &navigator(), &Navigator::go);
    return view;
}

ListingView* Page::makeListing(const char* name) {
    return named(name, new ListingView(navigator(), cards()));
}

Background::Failure Page::reportAs(const std::string& title) const {
    return [&workspace = workspace(), title](const std::string& message) {
        emit workspace.announced({Notice::Level::Error, title, message});
    };
}

void Page::showEvent(QShowEvent*) {
    refreshIfVisible();
}

void Page::refreshIfVisible() {
    if (isVisible() && (workspace().overview() || (worksWithoutSession() && workspace().pipeline())))
        refresh();
}

}  // namespace feedscope
