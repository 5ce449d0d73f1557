#include "widgets/what_if/what_if_page.h"

#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLineEdit>
#include <QPushButton>

#include "feedscope/base/clock.h"
#include "feedscope/base/error.h"
#include "feedscope/pages/what_if/prediction_record.h"
#include "feedscope/pages/what_if/what_if_knobs.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/script/script_draft.h"
#include "widgets/sessions/session_library.h"
#include "widgets/what_if/knob_panel.h"
#include "widgets/what_if/script_advice.h"

namespace feedscope {
namespace {

// They are all as wide, so that they line up and a new text fits.
QPushButton* command(const char* name, const QString& text, const QString& tip) {
    QPushButton* button = smallButton(name, text, tip);
    button->setFixedWidth(button->fontMetrics().horizontalAdvance(WhatIfPage::tr("Compare")) + 16);
    return button;
}

bool has(const Pipeline* pipeline, const Overrides& changes) {
    try {
        return pipeline && with_overrides(*pipeline, changes) == *pipeline;
    } catch (const ConfigError&) {
        return false;  // applying them says why
    }
}

QLayout* above(HeadingLine* heading) {
    QVBoxLayout* layout = panel({heading});
    layout->setContentsMargins(kPadding, 4, kPadding, 2);
    return layout;
}

QVBoxLayout* bareColumn() {
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    return column;
}

}  // namespace

WhatIfPage::WhatIfPage(WindowContext& context)
    : Page(context),
      library_(SessionLibrary::of(workspace())),
      trial_(named("trial", new Paragraph(Type::Body, Ink::Text, 3))),
      apply_trial_(command("applyTrial", tr("Apply"), tr("Keep what this run tried for the next runs"))),
      accent_(new Patch(Ink::Compute)),
      headline_(named("forecast", new Paragraph(Type::Verdict, Ink::Text, 2))),
      options_(named("setOptions", new QLineEdit)),
      why_not_(named("whyNoForecast", new Paragraph(Type::Body, Ink::Secondary, 3))),
      script_advice_(new ScriptAdvice(workspace())),
      assumptions_(named("assumptions", new Paragraph(Type::Caption, Ink::Secondary, 3))),
      assumptions_bar_(new Patch(Ink::Window)),
      reset_(command("resetChanges", tr("Reset"), tr("Go back to this session's settings"))),
      apply_(command("applyChanges", tr("Apply"), tr("Write the changes into the pipeline"))),
      try_(command("tryChanges", tr("Try it"), tr("Run this session's pipeline with the changes"))),
      copy_(command("copyChanges", tr("Copy"), tr("Copy the changes, for a command line"))),
      knobs_(new KnobPanel(forecaster_)),
      advice_heading_(new HeadingLine),
      advice_(makeListing("advice")),
      results_heading_(new HeadingLine),
      results_(makeListing("predictedResults")),
      chart_(makeChart("hitRates", {38, 22, 56, 17})),
      tier_(named("chartedTier", new QComboBox)),
      record_heading_(named("pastPredictionsHeading", new HeadingLine)),
      record_(makeListing("pastPredictions")) {
    QHBoxLayout* halves = sideBySide({holding(leftColumn()), holding(rightColumn())});
    halves->setContentsMargins(0, 0, 0, 0);
    halves->setStretch(0, 11);
    halves->setStretch(2, 9);
    QVBoxLayout* body = bareColumn();
    body->addWidget(Patch::rule(Qt::Horizontal));
    body->addLayout(halves, 1);
    // Below the sliders, which would otherwise move under the pointer as these come and go.
    assumptions_bar_->setLayout(panel({assumptions_}));
    body->addWidget(assumptions_bar_);
    body_ = holding(body);
    // Heights come from the stretches alone, so they do not shift as the contents change.
    for (QWidget* stretchy : std::initializer_list<QWidget*>{advice_, chart_, record_})
        stretchy->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    record_->setMinimumHeight(2 * ListingView::kRowHeight);

    QVBoxLayout* rows = bareColumn();
    rows->addWidget(trial_bar_ = trialBar());
    rows->addLayout(headRow());
    rows->addWidget(script_advice_);
    rows->addWidget(body_, 4);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(above(record_heading_));
    rows->addWidget(record_, 1);
    setLayout(rows);
    setMinimumWidth(720);
    connectChanges();

    record_->setChoosable();
    connect(record_, &ListingView::rowChosen, this, [this](int row) {
        if (recorded_sessions_.at(row) != workspace().session()) workspace().open(recorded_sessions_[row]);
    });
    connect(&library_, &SessionLibrary::changed, this, &WhatIfPage::present);
}

QWidget* WhatIfPage::trialBar() {
    QPushButton* compare = command("compareTrial", tr("Compare"),
                                   tr("Compare this run with the one that it was predicted from"));
    connect(compare, &QPushButton::clicked, this, [this] {
        emit library_.comparisonAsked(workspace().overview()->trial->predicted.base_file);
        navigator().showPage(PageId::Compare);
    });
    connect(apply_trial_, &QPushButton::clicked, this,
            [this] { workspace().apply(workspace().overview()->trial->changes()); });
    auto* bar = new Patch(Ink::Selection);
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(kPadding, 5, kPadding, 5);
    row->setSpacing(6);
    row->addWidget(trial_, 1);
    row->addWidget(compare);
    row->addWidget(apply_trial_);
    return bar;
}

QLayout* WhatIfPage::headRow() {
    options_->setReadOnly(true);
    options_->setFixedHeight(22);
    options_->setAccessibleName(tr("The changes, for a command line"));
    options_->setPlaceholderText(tr("No changes"));
    try_->setDefault(true);
    auto* first = new QHBoxLayout;
    first->setSpacing(6);
    first->addWidget(headline_, 1);
    for (QPushButton* button : {reset_, apply_, try_}) first->addWidget(button);
    auto* second = new QHBoxLayout;
    second->setSpacing(6);
    second->addWidget(options_, 1);
    second->addWidget(copy_);
    auto* lines = new QVBoxLayout;
    lines->setSpacing(4);
    lines->addLayout(first);
    lines->addLayout(second);
    lines->addWidget(why_not_);
    return accented(accent_, lines);
}

QLayout* WhatIfPage::leftColumn() {
    auto* heading = new HeadingLine;
    heading->present({"Settings", "a tick marks this session's"});
    advice_->setMinimumHeight(72);
    QVBoxLayout* column = bareColumn();
    column->addLayout(above(heading));
    column->addWidget(knobs_);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(above(advice_heading_));
    column->addWidget(advice_, 1);
    return column;
}

QLayout* WhatIfPage::rightColumn() {
    tier_->setAccessibleName(tr("The tier whose budget the chart varies"));
    tier_->setFixedSize(68, 20);
    chart_->setMinimumHeight(104);
    auto* chart = new QGridLayout;
    chart->setContentsMargins(kPadding, 4, kPadding, 4);
    chart->addWidget(chart_, 0, 0);
    // It completes the chart's title.
    auto* after_title = new QHBoxLayout;
    after_title->addSpacing(QFontMetrics(fontOf(Type::Heading)).horizontalAdvance(qt(kHitRateTitle)) + 8);
    after_title->addWidget(tier_, 0, Qt::AlignTop);
    after_title->addStretch();
    chart->addLayout(after_title, 0, 0);
    QVBoxLayout* column = bareColumn();
    column->addLayout(above(results_heading_));
    column->addWidget(results_);
    column->addWidget(Patch::rule(Qt::Horizontal));
    column->addLayout(chart, 1);
    return column;
}

void WhatIfPage::connectChanges() {
    connect(&forecaster_, &Forecaster::changed, this, &WhatIfPage::present);
    connect(&workspace(), &Workspace::changesProposed, &forecaster_, &Forecaster::setChanges);
    connect(reset_, &QPushButton::clicked, this, [this] {
        knobs_->dropTyping();
        forecaster_.setChanges({});
    });
    connect(apply_, &QPushButton::clicked, this, [this] {
        if (finishTyping()) workspace().apply(forecaster_.changes());
    });
    connect(try_, &QPushButton::clicked, this, [this] {
        if (finishTyping()) workspace().runTrial(forecaster_.changes());
    });
    connect(copy_, &QPushButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(options_->text()); });
    advice_->setChoosable();
    connect(advice_, &ListingView::rowChosen, this, &WhatIfPage::toggleAdvice);
    connect(tier_, &QComboBox::activated, this,
            [this] { forecaster_.setChartedTier(static_cast<Tier>(tier_->currentData().toInt())); });
    chart_->setChoosable();
    connect(chart_, &ChartView::columnChosen, this, [this](std::size_t column) {
        const std::string budget = Budget::bytes(forecaster_.hitRates().budgets.at(column)).to_string();
        forecaster_.setChanges(with_typed(*forecaster_.predictor(), forecaster_.changes(),
                                          budget_setting(forecaster_.chartedTier()), budget));
    });
}

void WhatIfPage::refresh() {
    if (workspace().overview()->info.offers().what_if)
        forecaster_.follow(workspace().session(), workspace().overview()->state);
    present();
}

void WhatIfPage::forget() {
    forecaster_.forget();
    knobs_->dropTyping();
    tier_->clear();
}

void WhatIfPage::present() {
    if (!isVisible() || !workspace().overview()) return;
    presentTrial();
    presentRecord();
    const bool can_predict = forecaster_.predictor() != nullptr;
    for (QWidget* part : std::initializer_list<QWidget*>{reset_, options_, copy_, body_})
        part->setVisible(can_predict);
    // A script's change is made in the script, so it can only be copied.
    try_->setVisible(can_predict && workspace().overview()->info.offers().trials);
    apply_->setVisible(can_predict && !workspace().needsItsScript());
    why_not_->setVisible(!can_predict);
    script_advice_->setVisible(!workspace().overview()->info.offers().what_if);
    if (can_predict) return presentForecast();
    const std::string& why = forecaster_.whyNoPredictor();
    accent_->setInk(Ink::Compute);
    if (!workspace().overview()->info.offers().what_if) {
        const Verdict& verdict = workspace().overview()->verdict;
        script_advice_->present();
        headline_->present(!verdict.advice.empty()      ? tr("These changes are predicted to help.")
                           : verdict.cause == "none"    ? tr("No further change is predicted to help.")
                           : verdict.cause == "unknown" ? tr("Cannot tell what would help.")
                                                        : tr("There is no further change to try here."));
        if (verdict.advice.empty())
            return why_not_->present(qt(verdict.headline) + tr(" The Overview has the details."));
        return why_not_->present(
            workspace().offersScriptTrials()
                ? tr("Try it runs the script again for some steps, with one change to its DataLoader, and "
                     "compares the two runs.")
                : tr("Make a change in the script, run it again, and see Compare."));
    }
    const bool is_live = workspace().overview()->state.is_live();
    headline_->present(why.empty() ? tr("Reading the session…")
                       : is_live   ? tr("Waiting for the first steps.")
                                   : tr("This session cannot be predicted from."));
    why_not_->present(is_live ? tr("Predictions begin once they are measured.") : qt(why));
}

void WhatIfPage::presentTrial() {
    const std::optional<TrialRun>& trial = workspace().overview()->trial;
    trial_bar_->setVisible(trial.has_value());
    if (!trial) return;
    trial_->present(qt(trial->to_string()));
    offerToApply(apply_trial_, trial->changes());
}

void WhatIfPage::presentForecast() {
    const Overrides& changes = forecaster_.changes();
    const Verdict& verdict = workspace().overview()->verdict;
    const Forecast forecast = forecaster_.forecast(verdict);
    accent_->setInk(forecast.ink);
    headline_->present(qt(forecast.headline));
    assumptions_->present(qt(forecast.assumptions));
    assumptions_bar_->setVisible(!forecast.assumptions.empty());
    if (const QString options = qt(set_options(changes)); options != options_->text()) {
        options_->setText(options);
        options_->setCursorPosition(0);
    }
    for (QPushButton* button : {reset_, try_, copy_}) button->setEnabled(!changes.empty());
    offerToApply(apply_, changes);
    knobs_->present();

    advice_->present(advice_listing(verdict, changes));
    advice_heading_->present(advice_->listing().heading);
    results_->present(forecast.results);
    results_->showAllRows();
    results_heading_->present(forecast.results.heading);
    presentChart();
}

void WhatIfPage::presentChart() {
    const Predictor& predictor = *forecaster_.predictor();
    const Tier charted = forecaster_.chartedTier();
    for (const bool is_new = tier_->count() == 0; const Tier tier : kKeepingTiers) {
        if (is_new && (tier != Tier::Vram || predictor.info().device != "cpu"))
            tier_->addItem(qt(title_of(tier)), static_cast<int>(tier));
    }
    if (const int index = tier_->findData(static_cast<int>(charted)); index != tier_->currentIndex())
        tier_->setCurrentIndex(index);

    Chart chart = forecaster_.hitRates().chart;
    chart.heading.title = kHitRateTitle;
    if (chart.columns.empty() && chart.why_empty.empty()) chart.why_empty = "Replaying the schedule…";
    chart_->present(chart);
    const std::int64_t budget = budget_after(predictor, forecaster_.changes(), charted);
    const double at = std::min(static_cast<double>(budget), chart.x.high);
    chart_->setHighlight(ChartView::Highlight{at, at, budget == 0 ? tr("off") : qt(format_bytes(budget))});
}

void WhatIfPage::presentRecord() {
    PastPredictions past = past_predictions(library_.entries(), workspace().session(), unix_time(),
                                            workspace().overview()->info.is_watched());
    record_heading_->present(past.listing.heading);
    record_->present(past.listing);
    recorded_sessions_ = std::move(past.sessions);
}

void WhatIfPage::toggleAdvice(int row) {
    forecaster_.setChanges(with_toggled(*forecaster_.predictor(), forecaster_.changes(),
                                        workspace().overview()->verdict.advice.at(row).set));
}

bool WhatIfPage::finishTyping() {
    const std::string refusal = knobs_->finishTyping();
    if (!refusal.empty()) emit workspace().announced({Notice::Level::Error, "A value is refused", refusal});
    return refusal.empty() && !forecaster_.changes().empty();
}

void WhatIfPage::offerToApply(QPushButton* button, const Overrides& changes) {
    const ScriptForm* script = workspace().script().form();
    const bool is_applied = !changes.empty() && (script ? script->with(changes) == *script
                                                        : has(workspace().pipeline(), changes));
    button->setText(is_applied ? tr("Applied") : tr("Apply"));
    button->setEnabled(!changes.empty() && !is_applied);
}

}  // namespace feedscope
