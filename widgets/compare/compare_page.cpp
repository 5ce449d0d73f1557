#include "widgets/compare/compare_page.h"

#include <QElapsedTimer>
#include <QPainter>
#include <QPushButton>

#include "feedscope/base/units.h"
#include "feedscope/pages/compare/comparison_charts.h"
#include "widgets/common/chart_view.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/icons.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/paragraph.h"
#include "widgets/compare/session_chooser.h"

namespace feedscope {
namespace fs = std::filesystem;

// B's pace and its interval, on a scale whose middle is A's.
class IntervalPlot : public QWidget {
public:
    IntervalPlot() { setFixedSize(170, 36); }

    void present(const Comparison& comparison) {
        speedup_ = comparison.speedup;
        interval_ = comparison.interval.value_or(Interval{speedup_, speedup_});
        ink_ = comparison.exceeds_noise() ? verdict_ink(comparison) : Ink::Secondary;
        setToolTip(plainTip(qt(comparison.verdict)));
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        const double reach =
            std::max({std::abs(std::log(interval_.low)), std::abs(std::log(interval_.high)), 0.1});
        const auto at = [&](double ratio) { return width() / 2.0 * (1 + 0.85 * std::log(ratio) / reach); };
        QPainter painter(this);
        painter.fillRect(0, 11, width(), 1, colour(Ink::Rule));
        painter.fillRect(width() / 2, 2, 1, 19, colour(Ink::Secondary));
        painter.setFont(fontOf(Type::Axis));
        painter.setPen(colour(Ink::Secondary));
        painter.drawText(rect(), Qt::AlignLeft | Qt::AlignBottom, tr("slower"));
        painter.drawText(rect(), Qt::AlignHCenter | Qt::AlignBottom, tr("A's pace"));
        painter.drawText(rect(), Qt::AlignRight | Qt::AlignBottom, tr("faster"));
        painter.setRenderHint(QPainter::Antialiasing);
        painter.fillRect(QRectF(QPointF(at(interval_.low), 7), QPointF(at(interval_.high), 16)),
                         colour(ink_, 0.35F));
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour(ink_));
        painter.drawEllipse(QPointF(at(speedup_), 11.5), 4, 4);
    }

private:
    double speedup_ = 1;
    Interval interval_{1, 1};
    Ink ink_ = Ink::Secondary;
};

namespace {

constexpr QMargins kChartRoom(52, 9, 10, 17);
constexpr double kFinestEpochs = 0.05;
// Following a live run takes at most a fiftieth of a core.
constexpr qint64 kLeastRestMs = 1000;
constexpr qint64 kRestPerWork = 50;

// The key of a side's lines.
QWidget* sideLabel(std::size_t side) {
    auto* key = new Patch(kComparedInks[side]);
    key->setFixedSize(kKeySize, kKeySize);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(5);
    row->addWidget(key);
    row->addWidget(new TextLine(Type::Heading, Ink::Text, side == 0 ? "A" : "B"));
    return holding(row);
}

QLayout* titled(const QString& title) {
    QVBoxLayout* layout = panel({new TextLine(Type::Heading, Ink::Text, title)});
    layout->setContentsMargins(kPadding, 7, kPadding, 4);
    return layout;
}

}  // namespace

ComparePage::ComparePage(WindowContext& context)
    : Page(context),
      library_(SessionLibrary::of(workspace())),
      choosers_{named("sessionA", new SessionChooser(library_)),
                named("sessionB", new SessionChooser(library_))},
      export_(named("exportComparison", new QPushButton(iconOf(Glyph::Export), ' ' + tr("Export HTML…")))),
      accent_(new Patch(Ink::Compute)),
      headline_(named("compareHeadline", new TextLine(Type::Verdict, Ink::Text))),
      verdict_(named("compareVerdict", new Paragraph(Type::Body, Ink::Secondary, 3))),
      interval_(new IntervalPlot),
      warnings_(named("compareWarnings", new Paragraph(Type::Caption, Ink::Text, 4))),
      warnings_panel_(new Patch(Ink::Window)),
      settings_(makeListing("changedSettings")),
      figures_(makeListing("comparedFigures")),
      charts_{makeChart("comparedThroughput", kChartRoom), makeChart("comparedWaiting", kChartRoom),
              makeChart("comparedHitRate", kChartRoom), makeChart("comparedLoss", kChartRoom)},
      query_([this](const std::string& message) {
          explain(tr("These sessions cannot be compared."), qt(message));
      }) {
    warnings_panel_->setLayout(panel({warnings_}));
    results_ = holding(resultsRow());
    setMinimumWidth(700);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addLayout(chooserRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addLayout(verdictRow());
    rows->addWidget(warnings_panel_);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(results_, 1);
    rows->addStretch();
    explain({}, {});

    next_check_.setSingleShot(true);
    const auto look_again = [this] {
        is_stale_ = true;
        if (isVisible()) refresh();
    };
    connect(&next_check_, &QTimer::timeout, this, look_again);
    connect(&library_, &SessionLibrary::changed, this, look_again);
    connect(&library_, &SessionLibrary::comparisonAsked, this, [this](const fs::path& with) {
        choose({with, workspace().session()});
    });
}

QLayout* ComparePage::chooserRow() {
    auto* swap = named("swapSessions", new QPushButton(tr("Swap")));
    connect(swap, &QPushButton::clicked, this, [this] { choose({files_[1], files_[0]}); });
    connect(export_, &QPushButton::clicked, this, &ComparePage::exportHtml);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 7, kPadding, 7);
    row->setSpacing(6);
    for (const std::size_t side : {0, 1}) {
        choosers_[side]->setAccessibleName(tr("Session %1").arg("AB"[side]));
        connect(choosers_[side], &SessionChooser::chosen, this, [this, side](const fs::path& file) {
            Files files = files_;
            files[side] = file;
            choose(files);
        });
        row->addWidget(sideLabel(side));
        row->addWidget(choosers_[side], 1);
        row->addSpacing(6);
    }
    row->addWidget(swap);
    row->addWidget(export_);
    return row;
}

QLayout* ComparePage::verdictRow() {
    auto* lines = new QVBoxLayout;
    lines->setSpacing(3);
    lines->addWidget(headline_);
    lines->addWidget(verdict_);
    QHBoxLayout* row = accented(accent_, lines);
    row->addWidget(interval_);
    return row;
}

QLayout* ComparePage::resultsRow() {
    auto* tables = new QVBoxLayout;
    tables->setContentsMargins(0, 0, 0, 0);
    tables->setSpacing(0);
    tables->addLayout(titled(tr("Changed settings")));
    tables->addWidget(settings_);
    tables->addSpacing(6);
    tables->addLayout(titled(tr("Results")));
    tables->addWidget(figures_, 1);
    figures_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    QVBoxLayout* charts = panel({}, 4);
    for (ChartView* chart : charts_) {
        chart->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
        chart->setMinimumHeight(72);
        charts->addWidget(chart, 1);
    }
    ChartView::zoomTogether({charts_.begin(), charts_.end()}, kFinestEpochs);
    charts_.back()->offerLogScale();

    QHBoxLayout* row = sideBySide({holding(tables), holding(charts)});
    row->setContentsMargins(0, 0, 0, 0);
    return row;
}

ComparePage::Files ComparePage::filesToCompare() const {
    if (chosen_) return *chosen_;
    SessionEntry b{.file = workspace().session()};
    if (const Overview* overview = workspace().overview()) {
        b.data = data_of(overview->info);
        b.rank = overview->info.rank;
        b.started_at = overview->info.started_at;
    } else if (const Pipeline* pipeline = workspace().pipeline(); pipeline && !workspace().isStarting()) {
        const SourceSettings& source = pipeline->source;
        const SessionEntry next_run{.data = source.path.empty() ? source.kind : source.path.string(),
                                    .started_at = INFINITY};
        if (const SessionEntry* latest = baseline_for(next_run, library_.entries())) b = *latest;
    }
    const SessionEntry* a = baseline_for(b, library_.entries());
    return {a ? a->file : "", b.file};
}

void ComparePage::choose(const Files& files) {
    chosen_ = files;
    if (isVisible()) refresh();
}

void ComparePage::refresh() {
    if (const Files files = filesToCompare(); std::exchange(files_, files) != files) {
        query_.cancel();
        next_check_.stop();
        is_stale_ = true;
        charts_.front()->zoomTo({});
        explain(tr("Comparing…"), tr("Reading the steps of both sessions."));
    }
    highlightSteps();
    if (!is_stale_ || next_check_.isActive()) return;
    is_stale_ = false;
    for (const std::size_t side : {0, 1}) choosers_[side]->present(files_[side]);
    compare();
}

void ComparePage::forget() {
    query_.cancel();
    next_check_.stop();
    chosen_.reset();
    files_ = {};
    is_stale_ = true;
    follower_ = std::make_shared<ComparisonFollower>();
}

void ComparePage::compare() {
    if (files_[0].empty() || files_[1].empty()) {
        return explain(
            tr("There is nothing to compare with yet."),
            tr("Change a setting in the Pipeline dock and run again: two runs of the same data are "
               "compared here by themselves. Or choose any two sessions above."));
    }
    for (const fs::path& file : files_) {
        const SessionEntry* entry = library_.find(file);
        if (entry && entry->is_live && entry->throughput.empty())
            return explain(tr("Waiting for the first step."),
                           tr("The comparison begins once it is measured."));
    }
    query_.ask([this, follower = follower_, files = files_,
                open = workspace().session()](const std::stop_token& stop) -> Background::Reply {
        QElapsedTimer work;
        work.start();
        std::optional<Comparison> found = follower->refresh(files, open, stop);
        if (!found) return {};
        return
            [this, comparison = std::make_shared<const Comparison>(std::move(*found)), ms = work.elapsed()] {
                // The first look reads everything, and says nothing of the cost of the next.
                const qint64 rest = std::max(kLeastRestMs, comparison_ ? ms * kRestPerWork : 0);
                for (const Comparison::Side& side : comparison->sides) {
                    if (side.summary.state.is_live()) next_check_.start(static_cast<int>(rest));
                    if (!comparison_ && !library_.find(side.session)) library_.remember(side.session);
                }
                present(comparison);
            };
    });
}

void ComparePage::explain(const QString& headline, const QString& why) {
    comparison_.reset();
    accent_->setInk(Ink::Compute);
    headline_->setText(headline);
    verdict_->present(why);
    export_->setEnabled(false);
    for (QWidget* part : std::initializer_list<QWidget*>{interval_, warnings_panel_, results_}) part->hide();
}

void ComparePage::present(std::shared_ptr<const Comparison> comparison) {
    comparison_ = std::move(comparison);
    accent_->setInk(verdict_ink(*comparison_));
    headline_->setText(qt(comparison_->headline));
    // The sentence stands alone in a terminal, and may begin with the headline.
    verdict_->present(qt(comparison_->verdict).remove(qt(comparison_->headline).chopped(1) + ": "));
    interval_->present(*comparison_);
    QStringList warnings;
    for (const std::string& warning : comparison_->warnings) warnings << qt(warning);
    warnings_->present(warnings.join('\n'));
    warnings_panel_->setVisible(!warnings.isEmpty());

    settings_->present(settings_listing(*comparison_));
    settings_->showRows(6, 6);
    figures_->present(figures_listing(*comparison_));
    for (std::size_t i = 0; i < charts_.size(); ++i) {
        const Chart& chart = comparison_->charts.at(i);
        charts_[i]->present(chart);
        charts_[i]->setVisible(i == 0 || chart.why_empty.empty());
    }
    highlightSteps();
    export_->setEnabled(true);
    interval_->show();
    results_->show();
}

void ComparePage::highlightSteps() {
    const Overview* overview = workspace().overview();
    const std::optional<StepRange>& steps = navigator().selection().steps;
    std::optional<ChartView::Highlight> highlight;
    if (overview && steps && std::ranges::count(files_, workspace().session()) > 0)
        highlight = {epochs_before(steps->first, overview->info),
                     epochs_before(steps->last + 1, overview->info)};
    for (ChartView* chart : charts_) chart->setHighlight(highlight);
}

void ComparePage::exportHtml() {
    const QString stem = qt(files_[0].stem().string() + "-and-" + files_[1].stem().string());
    askWhereToSave(window(), stem, "html", [this, comparison = comparison_](const fs::path& file) {
        const auto job = [this, comparison, file]() -> Background::Reply {
            export_comparison(*comparison, file, true);
            return [this, file] {
                emit workspace().announced({Notice::Level::Note, "Exported", shortPath(file).toStdString()});
            };
        };
        exporter_.start(job, reportAs("Could not export"));
    });
}

}  // namespace feedscope
