#include "widgets/tiers/memory_pane.h"

#include <QVBoxLayout>

#include "feedscope/pages/tiers/tier_memory.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"

namespace feedscope {

MemoryPane::MemoryPane(ListingView* processes, Background::Failure on_failure)
    : total_(named("totalMemory", new ChartView({42, 20, 24, 17}))),
      workers_(named("eachWorker", new ChartView({42, 20, 24, 17}))),
      processes_(new TitledListing(processes)),
      query_(std::move(on_failure)) {
    auto* why = new Paragraph(Type::Body, Ink::Secondary, 3);
    why->present(
        tr("It calls __getitem__ for every sample, in every epoch. feedscope.Loader can keep a dataset's "
           "samples in RAM or on disk instead. This is the memory that its processes take."));
    auto* lines = new QVBoxLayout;
    lines->setSpacing(2);
    lines->addWidget(
        named("noTiers", new TextLine(Type::Verdict, Ink::Text, tr("A DataLoader has no tiers."))));
    lines->addWidget(why);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addLayout(accented(new Patch(Ink::Compute), lines));
    for (ChartView* chart : {total_, workers_}) {
        chart->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
        chart->setMinimumHeight(120);
        rows->addWidget(Patch::rule(Qt::Horizontal));
        rows->addLayout(panel({chart}), 1);
    }
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(processes_);
}

void MemoryPane::refresh(const std::filesystem::path& session, const Overview& overview) {
    constexpr int kRowsInView = 5;
    processes_->present(overview.loop.memory, kRowsInView, kRowsInView);
    if (!follower_) follower_ = std::make_shared<MemoryFollower>(session);
    query_.ask([this, follower = follower_](const std::stop_token&) -> Background::Reply {
        return [this, charts = follower->look()] {
            total_->present(charts.total);
            workers_->present(charts.workers);
        };
    });
}

void MemoryPane::forget() {
    query_.cancel();
    follower_.reset();
    for (ChartView* chart : {total_, workers_}) chart->present({.why_empty = "Reading the session…"});
}

}  // namespace feedscope
