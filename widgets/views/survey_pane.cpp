#include "widgets/views/survey_pane.h"

#include <QProgressBar>
#include <QPushButton>
#include <QScrollArea>

#include "widgets/common/chart_view.h"
#include "widgets/common/listing_view.h"
#include "widgets/views/view_sheet.h"

namespace feedscope {
namespace {

// Between redraws. The views change places at each, so they should not come too often.
constexpr std::chrono::milliseconds kSurveyInterval(300);
constexpr int kHistogramsWidth = 256;
constexpr int kHistogramHeight = 78;

}  // namespace

SurveyPane::SurveyPane(WindowContext& context)
    : heading_(named("surveyHeading", new HeadingLine)),
      progress_(new QProgressBar),
      stop_(smallButton("stopSurvey", tr("Stop"), tr("Keep the views that have been made so far"))),
      all_(smallButton("allViews", tr("Show all"), tr("Show the views of every bar again"))),
      sheet_(named("surveySheet", new ViewSheet)),
      times_heading_(new HeadingLine),
      times_(named("surveyTimes", new ListingView(context.navigator, context.cards))),
      nothing_drawn_(new TextLine(Type::Caption, Ink::Secondary, tr("No drawn parameter varies."))),
      plots_layout_(new QVBoxLayout),
      query_([this](const std::string& why) {
          present(std::make_shared<const Survey>(
              Survey{.is_complete = true, .why_empty = why, .notice = {Ink::Violation, why}}));
      }) {
    auto* views = new QVBoxLayout;
    views->setSpacing(0);
    views->addLayout(titleRow());
    views->addWidget(scrolling(sheet_), 1);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(0);
    row->addLayout(views, 1);
    row->addWidget(Patch::rule(Qt::Vertical));
    row->addWidget(sideColumn());
    setFocusProxy(sheet_);
    all_->hide();
    times_->showAllRows();

    connect(sheet_, &ViewSheet::chosen, this, &SurveyPane::chosen);
    connect(all_, &QPushButton::clicked, this, [this] { showBar({}); });
    connect(stop_, &QPushButton::clicked, this, [this] {
        query_.cancel();
        setWorking(false);
    });
}

QLayout* SurveyPane::titleRow() {
    progress_->setRange(0, Survey::kViews);
    progress_->setTextVisible(false);
    progress_->setFixedSize(48, 12);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 5, kPadding, 3);
    row->setSpacing(8);
    // So that the views stay put as the buttons come and go.
    row->addStrut(stop_->sizeHint().height());
    row->addWidget(heading_, 1);
    row->addWidget(progress_);
    row->addWidget(stop_);
    row->addWidget(all_);
    return row;
}

QWidget* SurveyPane::sideColumn() {
    auto* heading = new HeadingLine;
    heading->present({"Drawn parameters", "in views"});
    plots_layout_->setContentsMargins(kPadding, 6, kPadding, 6);
    plots_layout_->setSpacing(2);
    plots_layout_->addWidget(heading);
    plots_layout_->addWidget(nothing_drawn_);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(panel({times_heading_}));
    column->addWidget(times_);
    column->addLayout(plots_layout_);
    column->addStretch(1);
    auto* ground = new Patch(Ink::Page);
    ground->setLayout(column);
    auto* scroller = named("surveySide", new QScrollArea);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setWidgetResizable(true);
    scroller->setWidget(ground);
    scroller->setFixedWidth(kHistogramsWidth);
    return scroller;
}

void SurveyPane::survey(const ViewSetup& setup) {
    if (setup_ == setup) return;
    // The last views stay in sight while the same data is made again.
    if (!setup_ || setup_->data != setup.data)
        present(std::make_shared<const Survey>(Survey{.why_empty = "Making the views…"}));
    query_.cancel();
    setup_ = setup;
    setWorking(true);
    progress_->setValue(0);
    advance(std::make_shared<SurveyLab>(setup));
}

void SurveyPane::rest() {
    query_.cancel();
    setup_.reset();
}

void SurveyPane::advance(const std::shared_ptr<SurveyLab>& lab) {
    query_.ask([this, lab](const std::stop_token& stop) {
        return [this, lab, survey = std::make_shared<const Survey>(lab->advance(kSurveyInterval, stop))] {
            present(survey);
            if (!survey->is_complete) advance(lab);
        };
    });
}

void SurveyPane::setWorking(bool working) {
    progress_->setVisible(working);
    stop_->setVisible(working);
}

void SurveyPane::present(std::shared_ptr<const Survey> survey) {
    survey_ = std::move(survey);
    setWorking(!survey_->is_complete);
    progress_->setValue(static_cast<int>(survey_->views.size()));
    times_heading_->present(survey_->times.heading);
    times_->present(survey_->times);

    times_heading_->setVisible(!survey_->times.rows.empty());
    presentHistograms();
    // Its bin may have moved.
    showBar({});
}

void SurveyPane::presentHistograms() {
    const std::vector<DrawHistogram>& histograms = survey_->histograms;
    nothing_drawn_->setVisible(histograms.empty() && !survey_->views.empty());
    while (plots_.size() < histograms.size()) {
        const std::size_t index = plots_.size();
        const Plot& plot = plots_.emplace_back(
            Plot{new TextLine(Type::Caption, Ink::Secondary), new ChartView({36, 7, 14, 17})});
        plot.transform->setAlignment(Qt::AlignLeft | Qt::AlignBottom);
        plot.transform->setFixedHeight(20);
        plot.chart->setFixedHeight(kHistogramHeight);
        plot.chart->setChoosable();
        plots_layout_->addWidget(plot.transform);
        plots_layout_->addWidget(plot.chart);
        connect(plot.chart, &ChartView::columnChosen, this, [this, index](std::size_t column) {
            showBar(Bar{index, column});
        });
    }
    for (std::size_t i = 0; i < plots_.size(); ++i) {
        const bool is_used = i < histograms.size();
        plots_[i].chart->setVisible(is_used);
        plots_[i].transform->setVisible(is_used &&
                                        (i == 0 || histograms[i].transform != histograms[i - 1].transform));
        plots_[i].chart->setObjectName(is_used ? QString("drawn.%1.").arg(histograms[i].transform) +
                                                     qt(histograms[i].chart.heading.title)
                                               : "");
        if (!is_used) continue;
        plots_[i].transform->setText(qt(histograms[i].op));
        plots_[i].chart->present(histograms[i].chart);
    }
}

void SurveyPane::showBar(std::optional<Bar> bar) {
    bar_ = bar;
    all_->setVisible(bar.has_value());
    for (const Plot& plot : plots_) plot.chart->setHighlight({});
    if (bar) {
        const Column& column = survey_->histograms[bar->histogram].chart.columns[bar->column];
        plots_[bar->histogram].chart->setHighlight(ChartView::Highlight{column.from, column.to});
    }
    presentViews();
}

void SurveyPane::sortBy(SurveyOrder order) {
    order_ = order;
    presentViews();
    sheet_->select({});
}

SurveyOrder SurveyPane::order() const {
    for (const SurveyOrder each : {order_, SurveyOrder::SmallestCrop, SurveyOrder::LeastContrast}) {
        if (survey_->can_sort(each) || survey_->views.empty()) return each;
    }
    return SurveyOrder::Shuffled;
}

void SurveyPane::presentViews() {
    const DrawHistogram* histogram = bar_ ? &survey_->histograms[bar_->histogram] : nullptr;
    const std::vector<ViewTile> tiles =
        survey_->sorted(order(), histogram ? &histogram->views[bar_->column] : nullptr);
    heading_->present(
        histogram ? Heading{histogram->chart.heading.title, histogram->chart.columns[bar_->column].hover}
                  : Heading{format_counted(std::ssize(tiles), "view"), survey_->spread(order())});
    sheet_->present(tiles, {.why_empty = histogram ? "No view drew such a value." : survey_->why_empty}, {});
    emit presented();
}

}  // namespace feedscope
