#include "widgets/shell/page_tabs.h"

#include <QScrollArea>
#include <QStackedWidget>

#include "feedscope/analysis/script_terms.h"
#include "widgets/code/code_page.h"
#include "widgets/common/flat_tab_bar.h"
#include "widgets/compare/compare_page.h"
#include "widgets/data/data_page.h"
#include "widgets/guards/guards_page.h"
#include "widgets/latency/latency_page.h"
#include "widgets/overview/overview_page.h"
#include "widgets/shell/start_pages.h"
#include "widgets/tiers/tiers_page.h"
#include "widgets/timeline/timeline_page.h"
#include "widgets/views/views_page.h"
#include "widgets/what_if/what_if_page.h"

namespace feedscope {

QStringList PageTabs::titles() {
    return {tr("Overview"), tr("Timeline"), tr("Tiers"),   tr("Latency"), tr("Views"),
            tr("Guards"),   tr("Data"),     tr("What if"), tr("Compare"), tr("Code")};
}

PageTabs::PageTabs(WindowContext& context, QAction* run)
    : context_(context),
      pages_{new OverviewPage(context), new TimelinePage(context), new TiersPage(context),
             new LatencyPage(context),  new ViewsPage(context),    new GuardsPage(context),
             new DataPage(context),     new WhatIfPage(context),   new ComparePage(context),
             new CodePage(context)},
      tabs_(named("pageTabs", new FlatTabBar)),
      stack_(new QStackedWidget),
      ready_(new ReadyPage(run)) {
    for (const QString& title : titles()) tabs_->addTab(title);
    tabs_->setTabVisible(static_cast<int>(PageId::Code), false);
    for (Page* page : pages_) {
        auto* scroller = new QScrollArea;
        scroller->setFrameShape(QFrame::NoFrame);
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidgetResizable(true);
        scroller->setWidget(page);
        stack_->addWidget(scroller);
    }
    stack_->addWidget(ready_);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(tabs_);
    column->addWidget(stack_, 1);

    connect(tabs_, &QTabBar::currentChanged, this,
            [this](int index) { context_.navigator.showPage(static_cast<PageId>(index)); });
    connect(&context.navigator, &Navigator::moved, this, &PageTabs::present);
    connect(&context.workspace, &Workspace::changed, this, &PageTabs::present);
}

bool PageTabs::offers(PageId page) const {
    const Workspace& workspace = context_.workspace;
    const Overview* overview = workspace.overview();
    if (!overview) return workspace.needsItsScript() ? page == PageId::Overview : page != PageId::Code;
    const Offers offers = overview->info.offers();
    if (page == PageId::Code) return offers.stacks;
    if (page == PageId::WhatIf) return offers.what_if || overview->trial || !overview->verdict.advice.empty();
    if (page == PageId::Data) return overview->info.is_watched() || !needs_its_script(overview->info);
    return true;
}

void PageTabs::present() {
    Workspace& workspace = context_.workspace;
    const Overview* overview = workspace.overview();
    const PageId page = context_.navigator.page();
    const auto index = static_cast<int>(offers(page) ? page : PageId::Overview);
    {
        const QSignalBlocker quiet(tabs_);
        for (int tab = 0; tab < tabs_->count(); ++tab) {
            const bool is_offered = offers(static_cast<PageId>(tab));
            if (tabs_->isTabVisible(tab) == is_offered) continue;
            tabs_->setTabVisible(tab, is_offered);
            tabs_->setTabText(tab, tabs_->tabText(tab));  // lays the tabs out again
        }
        tabs_->setCurrentIndex(index);
    }
    tabs_->setViolations(static_cast<int>(PageId::Guards), overview ? overview->violations.count : 0);
    if (overview || (pages_[index]->worksWithoutSession() && workspace.pipeline()))
        return stack_->setCurrentIndex(index);
    if (workspace.isOpen()) ready_->present(workspace);
    stack_->setCurrentWidget(ready_);
}

}  // namespace feedscope
