#include "widgets/guards/guards_page.h"

#include <QComboBox>
#include <QLineEdit>

#include "feedscope/base/units.h"
#include "feedscope/pages/guards/guard_audit.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/guards/audit_view.h"
#include "widgets/guards/case_view.h"

namespace feedscope {
namespace {

template <class Layout>
Layout* flush(Layout* layout) {
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    return layout;
}

}  // namespace

GuardsPage::GuardsPage(WindowContext& context)
    : Page(context),
      steps_(makeChart("guardSteps", {42, 20, 24, 17})),
      violations_heading_(named("violationsHeading", new HeadingLine)),
      grouping_(named("violationGrouping", new QComboBox)),
      guard_(named("violationGuard", new QComboBox)),
      search_(named("violationSearch", new QLineEdit)),
      violations_(makeListing("violations")),
      violations_panel_(holding(flush(new QVBoxLayout))),
      guards_heading_(named("guardsHeading", new HeadingLine)),
      guards_(makeListing("guardChecks")),
      audit_(new AuditView(makeListing("auditFindings"))),
      case_(new CaseView(navigator())),
      case_panel_(holding(flush(new QHBoxLayout))),
      query_(reportAs("Could not read the violations")),
      audit_query_(reportAs("Could not audit the session")) {
    violations_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    violations_panel_->layout()->addWidget(holding(filterRow()));
    violations_panel_->layout()->addWidget(violations_);
    violations_panel_->layout()->addWidget(Patch::rule(Qt::Horizontal));
    violations_panel_->layout()->itemAt(0)->widget()->setSizePolicy(QSizePolicy::Preferred,
                                                                    QSizePolicy::Fixed);
    guards_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

    auto* left = flush(new QVBoxLayout);
    left->addWidget(violations_panel_, 1);
    QVBoxLayout* heading = panel({guards_heading_});
    heading->setContentsMargins(kPadding, 5, kPadding, 2);
    left->addLayout(heading);
    left->addWidget(guards_);
    left->addSpacing(4);
    left->addWidget(audit_);
    case_panel_->layout()->addWidget(Patch::rule(Qt::Vertical));
    case_panel_->layout()->addWidget(case_);
    auto* body = flush(new QHBoxLayout);
    for (const auto& [side, stretch] : {std::pair(holding(left), 2), std::pair(case_panel_, 3)}) {
        side->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        body->addWidget(side, stretch);
    }

    steps_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    steps_->setMinimumHeight(96);
    steps_->setMaximumHeight(190);
    steps_->setSweepable(true);
    connect(steps_, &ChartView::swept, this, [this](double from, double to) {
        const double last = steps_->chart().x.high - 1;
        navigator().select(Selection::of_steps(static_cast<std::int64_t>(std::min(from, last)),
                                               static_cast<std::int64_t>(std::min(to, last))));
    });
    setMinimumWidth(700);
    auto* rows = flush(new QVBoxLayout(this));
    rows->addLayout(panel({steps_}), 1);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(body, 4);
    present({});
}

QLayout* GuardsPage::filterRow() {
    grouping_->addItems({tr("Not grouped"), tr("By guard"), tr("By sample"), tr("By file")});
    grouping_->setAccessibleName(tr("Grouping"));
    guard_->addItem(tr("All guards"));
    for (const Guard guard : kGuards) guard_->addItem(qt(name_of(guard)), qt(name_of(guard)));
    guard_->setAccessibleName(tr("Guard"));
    search_->setPlaceholderText(tr("Finding, file, key or step"));
    search_->setAccessibleName(tr("Filter the violations"));
    search_->setClearButtonEnabled(true);
    for (QComboBox* box : {grouping_, guard_})
        connect(box, &QComboBox::activated, this, &GuardsPage::refresh);
    connect(search_, &QLineEdit::textChanged, this, &GuardsPage::refresh);

    auto* grid = new QGridLayout;
    grid->setContentsMargins(kPadding, 6, kPadding, 6);
    grid->setSpacing(5);
    grid->addWidget(violations_heading_, 0, 0);
    grid->addWidget(grouping_, 0, 1);
    grid->addWidget(search_, 1, 0);
    grid->addWidget(guard_, 1, 1);
    grid->setColumnStretch(0, 1);
    return grid;
}

ViolationFilter GuardsPage::filter() const {
    return {static_cast<ViolationFilter::Grouping>(grouping_->currentIndex()),
            guard_->currentData().toString().toStdString(), search_->text().toStdString()};
}

void GuardsPage::refresh() {
    const Overview* overview = workspace().overview();
    if (!overview) return;
    Chart strip = overview->charts.steps;
    // It is lower here than on the Overview.
    if (const std::vector<Tick> ticks = strip.y.ticks; ticks.size() > 4)
        strip.y.ticks = {ticks[0], ticks[2], ticks[4]};
    steps_->present(strip);
    highlightSteps();
    if (!log_) {
        const Pipeline* recorded = workspace().recordedPipeline();
        log_ =
            std::make_shared<GuardLog>(workspace().session(), recorded ? recorded->guards : GuardSettings());
    }
    query_.ask([this, log = log_, filter = filter(),
                selection = navigator().selection()](const std::stop_token&) -> Background::Reply {
        return [this, report = log->refresh(filter, selection)] {
            present(report);
            // Only now is it known how much room the audit has.
            refreshAudit();
        };
    });
}

void GuardsPage::refreshAudit() {
    if (!isVisible() || !workspace().overview()) return;
    if (!auditor_) auditor_ = std::make_shared<AuditFollower>();
    const std::optional<RankPanel>& ranks = workspace().overview()->ranks;
    audit_query_.ask([this, auditor = auditor_, files = workspace().jobSessions(),
                      is_live = ranks && ranks->is_live, selection = navigator().selection(),
                      is_brief = open_ != nullptr](const std::stop_token&) -> Background::Reply {
        auditor->look(files, is_live);
        return
            [this, panel = auditor->panel(selection, is_brief), is_brief, is_behind = auditor->is_behind()] {
                audit_->present(panel, is_brief);
                if (is_behind) refreshAudit();
            };
    });
}

void GuardsPage::forget() {
    query_.cancel();
    log_.reset();
    audit_query_.cancel();
    auditor_.reset();
    audit_->present({}, false);
    const QSignalBlocker quiet(search_);
    search_->clear();
    guard_->setCurrentIndex(0);
    present({});
}

void GuardsPage::present(const GuardReport& report) {
    violations_panel_->setVisible(report.open != nullptr);
    case_panel_->setVisible(report.open != nullptr);
    guards_heading_->present(report.guards.heading);
    guards_->present(report.guards);
    guards_->showAllRows();
    violations_heading_->present(report.violations.heading);
    violations_->present(report.violations);
    if (std::exchange(open_, report.open) == report.open || !open_) return;

    case_->present(open_);
    highlightSteps();
    const std::vector<ListingRow>& rows = report.violations.rows;
    const auto row = std::find_if(rows.begin(), rows.end(), [&](const ListingRow& each) {
        return each.link && each.link->selection.violation == open_->number;
    });
    violations_->setCurrentIndex(violations_->model()->index(static_cast<int>(row - rows.begin()), 0));
}

void GuardsPage::highlightSteps() {
    std::optional<StepRange> range = navigator().selection().steps;
    if (!range && open_) range = {open_->violation.step, open_->violation.step};
    if (!range) return steps_->setHighlight({});
    steps_->setHighlight({{static_cast<double>(range->first), static_cast<double>(range->last + 1),
                           range->first == range->last ? qt(format_count(range->first)) : ""}});
}

}  // namespace feedscope
