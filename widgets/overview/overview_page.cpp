#include "widgets/overview/overview_page.h"

#include <fmt/format.h>

#include <QComboBox>

#include "feedscope/base/units.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/titled_listing.h"
#include "widgets/overview/rank_table.h"
#include "widgets/overview/stall_view.h"
#include "widgets/overview/tier_gauges.h"
#include "widgets/overview/verdict_panel.h"
#include "widgets/overview/view_strip.h"

namespace feedscope {
namespace {

constexpr int kTall = 720;

// For a row of sideBySide(): the widget, and the rule on its right.
void setShown(QHBoxLayout* row, int index, bool shown) {
    for (const int item : {2 * index, 2 * index + 1}) row->itemAt(item)->widget()->setVisible(shown);
}

}  // namespace

class FigureTile : public QWidget {
public:
    FigureTile() {
        // Bottom margins bring the three sizes of type onto one baseline.
        const int drop =
            QFontMetrics(fontOf(Type::Figure)).descent() - QFontMetrics(fontOf(Type::Body)).descent();
        auto* line = new QHBoxLayout;
        line->setSpacing(3);
        line->addWidget(value_);
        for (TextLine* small : {unit_, was_}) {
            auto* raised = new QVBoxLayout;
            raised->setContentsMargins(0, 0, 0, drop);
            raised->addWidget(small, 0, Qt::AlignBottom);
            line->addLayout(raised);
            if (small == unit_) line->addStretch();
        }
        QVBoxLayout* layout = panel({heading_}, 1);
        layout->setContentsMargins(kPadding, 6, kPadding, 6);
        layout->addLayout(line);
        setLayout(layout);
    }

    void present(const Figure& figure) {
        heading_->present({figure.title, figure.scope});
        value_->setText(qt(figure.value));
        unit_->setText(qt(figure.unit));
        was_->setText(qt(figure.was));
        setToolTip(plainTip(qt(figure.meaning +
                               (figure.was.empty() ? "" : "\nIn the epoch before, it " + figure.was + "."))));
        fit();
    }

protected:
    void resizeEvent(QResizeEvent*) override { fit(); }

private:
    // A figure is never cut short; that of the epoch before gives way whole.
    void fit() {
        const int needed = value_->sizeHint().width() + unit_->sizeHint().width() + was_->sizeHint().width() +
                           2 * kPadding + 9;
        value_->setMinimumWidth(value_->sizeHint().width());
        was_->setVisible(needed <= width());
    }

    HeadingLine* heading_ = new HeadingLine;
    TextLine* value_ = named("figure", new TextLine(Type::Figure, Ink::Text));
    TextLine* unit_ = new TextLine(Type::Body, Ink::Secondary);
    TextLine* was_ = named("was", new TextLine(Type::Caption, Ink::Secondary));
};

OverviewPage::OverviewPage(WindowContext& context)
    : Page(context),
      stall_(named("stall", new StallView)),
      problems_(new TitledListing(makeListing("problems"))),
      ranks_(new RankTable(context)),
      verdict_(new VerdictPanel(context)),
      steps_(makeChart("steps", {42, 20, 24, 17})),
      loss_(makeChart("loss", {42, 9, 24, 17})),
      curve_(named("curve", new QComboBox)),
      tiers_heading_(new HeadingLine),
      tiers_(new TierGauges),
      values_(new TitledListing(makeListing("values"))),
      latency_(makeChart("latency", {42, 12, 58, 17})),
      queue_(makeChart("queue", {30, 12, 46, 17})),
      views_heading_(new HeadingLine),
      views_(new ViewStrip),
      violations_heading_(new HeadingLine),
      violations_(makeListing("latestViolations")) {
    // Heights come from the stretches alone, so they do not shift as the contents change.
    for (QWidget* stretchy : std::initializer_list<QWidget*>{steps_, loss_, views_, violations_}) {
        stretchy->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    }
    latency_->setMinimumHeight(84);
    steps_->setMinimumHeight(88);
    views_->setMinimumHeight(views_->minimumSizeHint().height());

    QVBoxLayout* run = panel({}, 0);
    run->addWidget(steps_, 5);
    run->addLayout(lossRow(), 3);

    setMinimumWidth(720);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addWidget(stall_);
    rows->addWidget(problems_);
    rows->addWidget(ranks_);
    rows->addWidget(verdict_);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    const std::initializer_list<std::pair<QLayout*, int>> stretched{
        {figureRow(), 0}, {run, 32}, {loaderRow(), 16}, {panel({views_heading_, views_}), 13}};
    for (const auto& [row, stretch] : stretched) {
        if (row == loader_row_) rows->addWidget(loopRow());
        rows->addLayout(row, stretch);
        rows->addWidget(Patch::rule(Qt::Horizontal));
    }
    QVBoxLayout* violations = panel({violations_heading_});
    violations->setContentsMargins(kPadding, 4, kPadding, 3);
    rows->addLayout(violations);
    rows->addWidget(violations_, 8);

    for (ChartView* chart : {steps_, loss_, latency_, queue_}) {
        chart->setSweepable(true);
        connect(chart, &ChartView::swept, this, [this](double from, double to) {
            const auto last = static_cast<std::int64_t>(
                steps_->chart().columns.empty() ? 0 : steps_->chart().columns.back().to - 1);
            navigator().select(
                Selection::of_steps(std::min<std::int64_t>(from, last), std::min<std::int64_t>(to, last)));
        });
    }
    connect(stall_, &QAbstractButton::clicked, this, [this] {
        const Overview* const overview = workspace().overview();
        if (overview && overview->stall && overview->stall->link) navigator().go(*overview->stall->link);
    });
    connect(views_, &ViewStrip::chosen, &navigator(), &Navigator::go);
}

void OverviewPage::resizeEvent(QResizeEvent*) {
    if (workspace().overview()) presentLoop(*workspace().overview());
    fitNotes();
}

// In a small window, the notes and the violations draw on the same room.
void OverviewPage::fitNotes() {
    verdict_->setLinesOfNotes(parentWidget()->height() >= kTall ? 3 : violations_->isHidden() ? 2 : 1);
}

QLayout* OverviewPage::figureRow() {
    for (FigureTile*& tile : figures_) tile = new FigureTile;
    return sideBySide({figures_.begin(), figures_.end()});
}

// The chooser lies in the chart's heading.
QLayout* OverviewPage::lossRow() {
    curve_->setAccessibleName(tr("Curve"));
    curve_->setToolTip(tr("The loss, or another curve of feedscope.log"));
    curve_->setFixedSize(132, 20);
    connect(curve_, &QComboBox::activated, this, [this] {
        chosen_curve_ = curve_->currentData().toByteArray().toStdString();
        refresh();
    });
    auto* both = new QGridLayout;
    both->addWidget(loss_, 0, 0);
    both->addWidget(curve_, 0, 0, Qt::AlignTop | Qt::AlignRight);
    return both;
}

QWidget* OverviewPage::loopRow() {
    for (std::size_t index = 0; const char* name : {"work", "workerMemory", "pauses"})
        loop_[index++] = new TitledListing(makeListing(name));
    loop_tables_ = sideBySide({loop_.begin(), loop_.end()});
    for (int item = 0; const int stretch : {36, 0, 39, 0, 25}) loop_tables_->setStretch(item++, stretch);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(loop_tables_, 1);
    column->addWidget(Patch::rule(Qt::Horizontal));
    return loop_row_ = holding(column);
}

QLayout* OverviewPage::loaderRow() {
    return loader_row_ = sideBySide({holding(panel({tiers_heading_, tiers_})), values_,
                                     holding(panel({latency_})), holding(panel({queue_}))});
}

void OverviewPage::presentLoss(const Overview& overview) {
    const StepCharts& charts = overview.charts;
    const auto& curves = overview.curves.by_name;

    int listed = 1;
    for (const auto& [name, curve] : curves) listed += curve_->itemText(listed) == qt(name) ? 1 : 0;
    if (listed != curve_->count() || listed != std::ssize(curves) + 1) {
        curve_->clear();
        curve_->addItem(tr("Loss"));
        for (const auto& [name, curve] : curves) curve_->addItem(qt(name), QByteArray::fromStdString(name));
    }
    curve_->setVisible(!curves.empty());

    auto shown = curves.find(chosen_curve_.value_or(""));
    if (!chosen_curve_ && !charts.loss.why_empty.empty()) shown = curves.begin();
    const int index = shown == curves.end() ? 0 : 1 + static_cast<int>(std::distance(curves.begin(), shown));
    if (index != curve_->currentIndex()) curve_->setCurrentIndex(index);
    Chart chart = shown == curves.end() ? charts.loss : curve_chart(shown->second, charts.steps);
    if (overview.curves.has_more)
        chart.heading.caption += fmt::format(" · only the first {} curves are listed", Curves::kMost);
    loss_->present(chart);

    // A run without a loss leaves that room to its steps.
    const bool lossless = !chart.why_empty.empty() && charts.steps.why_empty.empty();
    steps_->setStepLabelsShown(lossless);  // otherwise the loss, below, has them
    loss_->setMinimumHeight(lossless ? 44 : 76);
    loss_->setMaximumHeight(lossless ? 44 : QWIDGETSIZE_MAX);
}

void OverviewPage::presentLoop(const Overview& overview) {
    const LoopPanel& loop = overview.loop;
    const bool has_tiers = overview.info.offers().tiers;
    const int rows = parentWidget()->height() >= kTall && !overview.ranks ? 6 : 3;
    for (std::size_t index = 0; const Listing* listing : {&loop.work, &loop.memory, &loop.pauses})
        loop_[index++]->present(*listing, rows, 6);
    for (const int index : {0, 1}) setShown(loop_tables_, index, !has_tiers);
    loop_row_->setVisible(!loop.pauses.heading.title.empty());
    setShown(loader_row_, 0, has_tiers);
    setShown(loader_row_, 1, !loop.values.rows.empty());
    values_->present(loop.values, 3, 8);

    // In a small window, findings take the room of the views, which have a page of their own.
    const bool has_problems = !overview.problems.rows.empty();
    problems_->setVisible(has_problems);
    problems_->present(overview.problems, rows == 3 ? 2 : 3, 3);
    for (QWidget* part : std::initializer_list<QWidget*>{views_heading_, views_})
        part->setVisible((!has_problems && !overview.stall && !overview.verdict.line) ||
                         parentWidget()->height() >= kTall);

    ranks_->setVisible(overview.ranks.has_value());
    if (overview.ranks) ranks_->present(*overview.ranks);
}

void OverviewPage::refresh() {
    const Overview& overview = *workspace().overview();
    stall_->present(overview.stall);
    verdict_->present(overview);
    for (std::size_t i = 0; i < figures_.size(); ++i) figures_[i]->present(overview.figures[i]);

    const StepCharts& charts = overview.charts;
    steps_->present(charts.steps);
    presentLoss(overview);
    presentLoop(overview);
    latency_->present(charts.latency);
    queue_->present(charts.queue);
    std::optional<ChartView::Highlight> selected;
    if (const auto& range = navigator().selection().steps) {
        selected = {static_cast<double>(range->first), static_cast<double>(range->last + 1),
                    range->first == range->last ? qt(format_count(range->first)) : ""};
    }
    for (ChartView* chart : {steps_, loss_, latency_, queue_}) chart->setHighlight(selected);

    tiers_heading_->present(overview.tiers.heading, qt(overview.tiers.served_caption));
    tiers_->present(overview.tiers.gauges);
    views_heading_->present(overview.views.heading);
    views_->present(overview.views);
    const Listing& latest = overview.violations.latest;
    violations_heading_->present(latest.heading);
    violations_->present(latest);
    violations_->setMinimumHeight(violations_->heightFor(1));
    violations_->setMaximumHeight(violations_->heightFor(3));
    violations_->setVisible(!latest.rows.empty());
    fitNotes();
}

}  // namespace feedscope
