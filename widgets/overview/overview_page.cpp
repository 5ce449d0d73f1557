#include "widgets/overview/overview_page.h"

#include <fmt/format.h>

#include <QComboBox>

#include "feedscope/base/units.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/common/titled_listing.h"
#include "widgets/overview/rank_table.h"
#include "widgets/overview/stall_view.h"
#include "widgets/overview/tier_gauges.h"
#include "widgets/overview/verdict_panel.h"
#include "widgets/overview/view_strip.h"

namespace feedscope {
namespace {

constexpr int kTall = 720;

// For a row of sideBySide(): which of its widgets are shown, with rules only between them.
void showOnly(QHBoxLayout* row, std::initializer_list<bool> shown) {
    bool has_any = false;
    for (int item = 0; const bool is_shown : shown) {
        if (item > 0) row->itemAt(item - 1)->widget()->setVisible(is_shown && has_any);
        row->itemAt(item)->widget()->setVisible(is_shown);
        has_any |= is_shown;
        item += 2;
    }
}

QWidget* underRule(QLayout* row) {
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(row, 1);
    return holding(column);
}

std::optional<StepRange> stepsIn(const std::optional<AxisSpan>& span) {
    if (!span) return std::nullopt;
    return StepRange{static_cast<std::int64_t>(span->from),
                     static_cast<std::int64_t>(std::ceil(span->to)) - 1};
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
        QVBoxLayout* layout = panel({}, 1);
        layout->addWidget(heading_);
        layout->setContentsMargins(kPadding, 5, kPadding, 4);
        layout->addLayout(line);
        layout->addWidget(of_run_);
        layout->addStretch(1);
        setLayout(layout);
    }

    void present(const Figure& figure) {
        heading_->present({figure.title, figure.scope});
        value_->setText(qt(figure.value));
        unit_->setText(qt(figure.unit));
        was_->setText(qt(figure.was));
        of_run_->present(qt(figure.of_run));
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
    Paragraph* of_run_ = named("ofRun", new Paragraph(Type::Caption, Ink::Secondary, 2));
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
      tiers_(named("tierGauges", new TierGauges)),

      latency_(makeChart("latency", {42, 12, 58, 17})),
      queue_(makeChart("queue", {30, 12, 46, 17})),
      views_heading_(new HeadingLine),
      views_(new ViewStrip),
      violations_heading_(new HeadingLine),
      violations_(makeListing("latestViolations")),
      query_(reportAs("Could not zoom")) {
    // Heights come from the stretches alone, so they do not shift as the contents change.
    for (QWidget* stretchy : std::initializer_list<QWidget*>{steps_, loss_, views_, violations_}) {
        stretchy->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    }
    latency_->setMinimumHeight(84);
    steps_->setMinimumHeight(88);
    loss_->setMinimumHeight(76);
    views_->setMinimumHeight(views_->minimumSizeHint().height());

    QVBoxLayout* run = panel({}, 0);
    run->addWidget(steps_, 5);
    run->addWidget(loss_, 3);
    loss_->offerLogScale();
    addCurveChooser();
    ChartView::zoomTogether({steps_, loss_, latency_, queue_}, 1);

    setMinimumWidth(720);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addWidget(stall_);
    rows->addWidget(problems_);
    rows->addWidget(ranks_);
    rows->addWidget(verdict_);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(figureRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(run, 32);
    rows->addWidget(loop_row_ = underRule(loopRow()));
    rows->addWidget(underRule(loaderRow()), 16);
    rows->addWidget(views_row_ = underRule(panel({views_heading_, views_})), 13);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    QVBoxLayout* violations = panel({violations_heading_});
    violations->setContentsMargins(kPadding, 4, kPadding, 3);
    rows->addLayout(violations);
    rows->addWidget(violations_, 8);
    violations_->showRows(1, 3);

    for (ChartView* chart : {steps_, loss_, latency_, queue_}) {
        chart->setSweepable(true);
        connect(chart, &ChartView::zoomChanged, this, &OverviewPage::presentCharts);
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
}

QLayout* OverviewPage::figureRow() {
    for (FigureTile*& tile : figures_) tile = new FigureTile;
    return sideBySide({figures_.begin(), figures_.end()});
}

void OverviewPage::addCurveChooser() {
    curve_->setAccessibleName(tr("Curve"));
    curve_->setToolTip(tr("The loss, or another curve of feedscope.log"));
    curve_->setFixedSize(132, 20);
    connect(curve_, &QComboBox::activated, this, [this] {
        chosen_curve_ = curve_->currentData().toByteArray().toStdString();
        refresh();
    });
    loss_->addControl(curve_);
}

QLayout* OverviewPage::loopRow() {
    for (std::size_t index = 0; const char* name : {"work", "values", "pauses"})
        loop_[index++] = new TitledListing(makeListing(name));
    loop_tables_ = sideBySide({loop_.begin(), loop_.end()});
    for (int item = 0; const int stretch : {44, 0, 28, 0, 28}) loop_tables_->setStretch(item++, stretch);
    return loop_tables_;
}

QLayout* OverviewPage::loaderRow() {
    loader_row_ = sideBySide(
        {holding(panel({tiers_heading_, tiers_})), holding(panel({latency_})), holding(panel({queue_}))});
    return loader_row_;
}

// The coarse charts stand in until the finer ones are read.
void OverviewPage::presentCharts() {
    if (!workspace().overview()) return;
    const Overview& overview = *workspace().overview();
    const std::optional<StepRange> steps = stepsIn(steps_->span());
    if (detail_ && !(steps && detail_->steps.contains(steps->first) && detail_->steps.contains(steps->last)))
        detail_.reset();
    if (steps && (!zoom_ || zoom_->steps() != *steps)) {
        query_.cancel();
        zoom_ = std::make_shared<ZoomFollower>(workspace().session(), *steps);
        askForDetail();
    } else if (!steps) {
        query_.cancel();
        zoom_.reset();
    }

    StepCharts charts = detail_ ? detail_->charts : overview.charts;
    charts.steps.x = charts.loss.x = overview.charts.steps.x;
    charts.latency.x = charts.queue.x = overview.charts.latency.x;
    steps_->present(charts.steps);
    presentLoss(overview, charts, detail_ ? detail_->curves : overview.curves);
    latency_->present(charts.latency);
    queue_->present(charts.queue);
}

void OverviewPage::askForDetail() {
    query_.ask([this, zoom = zoom_](const std::stop_token& stop) -> Background::Reply {
        return [this, detail = zoom->look(stop)] {
            detail_ = detail;
            presentCharts();
        };
    });
}

void OverviewPage::forget() {
    steps_->zoomTo({});
    query_.cancel();
    zoom_.reset();
    detail_.reset();
}

void OverviewPage::presentLoss(const Overview& overview, const StepCharts& charts, const Curves& finest) {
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
    if (!chosen_curve_ && !overview.charts.loss.why_empty.empty()) shown = curves.begin();
    const int index = shown == curves.end() ? 0 : 1 + static_cast<int>(std::distance(curves.begin(), shown));
    if (index != curve_->currentIndex()) curve_->setCurrentIndex(index);
    Chart chart = charts.loss;
    if (shown != curves.end()) {
        const auto finer = finest.by_name.find(shown->first);
        chart = curve_chart(finer == finest.by_name.end() ? shown->second : finer->second, charts.steps);
    } else if (!chart.why_empty.empty()) {
        chart = overview.charts.loss;  // the zoomed steps may have none
    }
    if (overview.curves.has_more)
        chart.heading.caption += fmt::format(" · only the first {} curves are listed", Curves::kMost);
    // A run without a loss leaves that room to its steps, but for the heading that says why.
    const bool lossless = !chart.why_empty.empty() && charts.steps.why_empty.empty();
    if (lossless) chart.heading.caption = chart.why_empty;
    loss_->present(chart);
    steps_->setStepLabelsShown(lossless);  // otherwise the loss, below, has them
    loss_->canvas()->setVisible(!lossless);
    loss_->setSizePolicy(QSizePolicy::Preferred, lossless ? QSizePolicy::Fixed : QSizePolicy::Ignored);
    loss_->setMinimumHeight(lossless ? 0 : 76);
}

void OverviewPage::presentLoop(const Overview& overview) {
    const LoopPanel& loop = overview.loop;
    const bool is_tall = parentWidget()->height() >= kTall;
    const bool has_problems = !overview.problems.rows.empty();
    const int rows = is_tall && !overview.ranks && !has_problems ? 6 : 3;
    for (std::size_t index = 0; const Listing* listing : {&loop.work, &loop.values, &loop.pauses})
        loop_[index++]->present(*listing, rows, is_tall && !has_problems ? 6 : 4);
    // In a small window, a pipeline's transforms are listed only if they are the cause.
    const bool has_work = !loop.work.rows.empty() && (is_tall || overview.info.is_watched() ||
                                                      overview.verdict.cause == name_of(Stage::Transform));
    showOnly(loop_tables_, {has_work, !loop.values.rows.empty(), !loop.pauses.rows.empty()});
    loop_row_->setVisible(has_work || !loop.values.rows.empty() || !loop.pauses.rows.empty());
    showOnly(loader_row_, {overview.info.offers().tiers, true, !overview.info.loads_inline()});

    problems_->setVisible(has_problems);
    problems_->present(overview.problems, is_tall ? 3 : 2, 3);
    // In a small window, findings take the room of the views, which have a page of their own.
    views_row_->setVisible(
        !overview.views.views.empty() &&
        (is_tall || (!has_problems && !overview.stall && !overview.verdict.line && !has_work)));
    // Below the ranks a small window scrolls anyway.
    steps_->setMinimumHeight(overview.ranks ? 124 : 88);
    ranks_->setVisible(overview.ranks.has_value());
    if (overview.ranks) ranks_->present(*overview.ranks);
}

void OverviewPage::refresh() {
    const Overview& overview = *workspace().overview();
    stall_->present(overview.stall);
    verdict_->present(overview);
    for (std::size_t i = 0; i < figures_.size(); ++i) figures_[i]->present(overview.figures[i]);

    if (zoom_) askForDetail();
    presentCharts();
    presentLoop(overview);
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
    violations_->setVisible(!latest.rows.empty());
}

}  // namespace feedscope
