#include "widgets/timeline/timeline_page.h"

#include <QCheckBox>
#include <QProgressBar>
#include <QPushButton>
#include <QScrollBar>
#include <QSplitter>
#include <cmath>

#include "feedscope/pages/timeline/timeline_text.h"
#include "widgets/common/listing_view.h"
#include "widgets/timeline/lane_view.h"
#include "widgets/timeline/run_map.h"

namespace feedscope {
namespace {

using Reply = Background::Reply;

constexpr double kRoomAroundSelection = 0.08;
constexpr double kZoomPerClick = 2;
constexpr double kScrollUnits = 1e9;
// A live run is first shown this many steps wide beyond those in flight, but for no less time than this.
constexpr double kFollowedSteps = 16;
constexpr double kLeastFollowedSeconds = 1;
constexpr const char* kFailure = "Could not read the timeline";

}  // namespace

TimelinePage::TimelinePage(WindowContext& context)
    : Page(context),
      lanes_(named("timeline", new LaneView)),
      map_(named("wholeRun", new RunMap)),
      scroll_(named("timelineScroll", new QScrollBar(Qt::Horizontal))),
      fit_(smallButton("fitSelection", tr("Fit selection"),
                       tr("Show the selected steps, or else the whole run (F)"))),
      follow_(named("followLive", new QCheckBox(tr("Follow live")))),
      shown_(named("timeShown", new TextLine(Type::Caption, Ink::Secondary))),
      progress_(named("timelineProgress", new QProgressBar)),
      legend_(new HeadingLine),
      spans_heading_(new HeadingLine),
      spans_(makeListing("spans")),
      whole_query_(reportAs(kFailure)),
      detail_query_(reportAs(kFailure)),
      focus_query_(reportAs(kFailure)) {
    auto* below = new QVBoxLayout;
    below->setContentsMargins(0, 0, 0, 0);
    below->setSpacing(0);
    QVBoxLayout* heading = panel({spans_heading_});
    heading->setContentsMargins(kPadding, 3, kPadding, 2);
    below->addWidget(Patch::rule(Qt::Horizontal));
    below->addLayout(heading);
    below->addWidget(spans_, 1);
    spans_->setMinimumHeight(3 * ListingView::kRowHeight);

    auto* halves = new QSplitter(Qt::Vertical);
    halves->setHandleWidth(0);
    halves->setChildrenCollapsible(false);
    halves->addWidget(lanesAndScrollBar());
    halves->addWidget(holding(below));
    halves->setSizes({7000, 3000});

    setMinimumWidth(720);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addLayout(controlRow());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(map_);
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(halves, 1);
    setFocusProxy(lanes_);
    connectLanes();
    TimelinePage::forget();
}

QLayout* TimelinePage::controlRow() {
    QPushButton* out = smallButton("zoomOut", "−", tr("Zoom out (− or S, or the wheel)"));
    QPushButton* in = smallButton("zoomIn", "+", tr("Zoom in (+ or W, or the wheel)"));
    connect(out, &QPushButton::clicked, this, [this] { zoom(1 / kZoomPerClick); });
    connect(in, &QPushButton::clicked, this, [this] { zoom(kZoomPerClick); });
    connect(fit_, &QPushButton::clicked, this, &TimelinePage::fit);
    connect(follow_, &QCheckBox::toggled, this, &TimelinePage::keepUp);
    follow_->setToolTip(tr("Keep the latest step in view (End)"));
    follow_->setFocusPolicy(Qt::TabFocus);
    shown_->setFixedWidth(86);
    progress_->setFixedSize(86, 16);
    progress_->setFont(fontOf(Type::Axis));
    progress_->setFormat(tr("Reading %p%"));
    progress_->setToolTip(tr("Leaving the page pauses this"));

    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 6, kPadding, 6);
    row->setSpacing(2);
    row->addWidget(out);
    row->addWidget(in);
    for (QWidget* control : std::initializer_list<QWidget*>{fit_, follow_, shown_}) {
        row->addSpacing(6);
        row->addWidget(control);
    }
    row->addWidget(progress_);
    row->addWidget(legend_, 1);
    return row;
}

QWidget* TimelinePage::lanesAndScrollBar() {
    scroll_->setFixedHeight(kLaneScrollWidth);
    auto* under = new QHBoxLayout;
    under->setContentsMargins(kLaneTitleWidth, 0, kLaneScrollWidth, 2);
    under->addWidget(scroll_);
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(lanes_, 1);
    column->addLayout(under);
    // Height that the lanes have no use for goes to the list.
    column->setSizeConstraint(QLayout::SetMinAndMaxSize);
    return holding(column);
}

void TimelinePage::connectLanes() {
    connect(lanes_, &LaneView::moved, this, &TimelinePage::presentWindow);
    connect(lanes_, &LaneView::moved, this, &TimelinePage::readDetail);
    connect(lanes_, &LaneView::panned, this, [this] { follow_->setChecked(false); });
    connect(lanes_, &LaneView::chosen, this, [this](const StepRange& steps) { select(steps, Move::Stay); });
    connect(lanes_, &LaneView::fitWanted, this, &TimelinePage::fit);
    connect(lanes_, &LaneView::stepWanted, this, &TimelinePage::selectNeighbour);
    connect(lanes_, &LaneView::endWanted, this, &TimelinePage::showEnd);
    connect(map_, &RunMap::dragged, lanes_, &LaneView::panTo);
    connect(map_, &RunMap::zoomed, this,
            [this](double notches) { zoom(std::pow(kZoomPerClick, notches / 2)); });
    connect(map_, &RunMap::chosen, this, [this](const Link& link) {
        if (link.selection.steps) select(*link.selection.steps, Move::Fit);
    });
    connect(scroll_, &QScrollBar::actionTriggered, this, [this] {
        const TimeRange limits = lanes_->limits();
        lanes_->panTo(limits.from + scroll_->sliderPosition() / kScrollUnits * limits.length());
    });
}

void TimelinePage::forget() {
    for (Query* query : {&whole_query_, &detail_query_, &focus_query_}) query->cancel();
    data_ = {};
    focus_.reset();
    longest_waits_ = {};
    selected_.reset();
    read_at_.reset();
    focus_is_due_ = whole_is_due_ = false;
    map_->present({});
    present();
}

// The lanes' keys work at once, unless the user is typing or going through the tabs.
void TimelinePage::showEvent(QShowEvent* event) {
    const QWidget* focused = window()->focusWidget();
    const bool is_needed =
        focused && (focused->testAttribute(Qt::WA_InputMethodEnabled) ||
                    (focused->inherits("QTabBar") && window()->testAttribute(Qt::WA_KeyboardFocusChange)));
    if (!is_needed) lanes_->setFocus();
    Page::showEvent(event);
}

void TimelinePage::refresh() {
    const RunState& state = workspace().overview()->state;
    whole_is_due_ |= !read_at_ || read_at_->status != state.status || read_at_->elapsed_s != state.elapsed_s;
    read_at_ = state;
    noticeSelection();
    readWhole();
}

void TimelinePage::readWhole() {
    if (!whole_is_due_ || whole_query_.busy() || !isVisible()) return;
    whole_is_due_ = false;
    whole_query_.ask([this, session = workspace().session(), before = data_.whole](const auto&) -> Reply {
        const auto whole = std::make_shared<const Timeline>(read_on(session, before.get()));
        return [this, whole, chart = whole_run_chart(*whole)] { adoptWhole(whole, chart); };
    });
}

void TimelinePage::adoptWhole(std::shared_ptr<const Timeline> whole, Chart chart) {
    const bool is_first = !lanes_->hasSteps();
    const bool showed_all = is_first || (!data_.whole->is_caught_up() &&
                                         lanes_->shown().contains({0, data_.whole->tracks.end()}));
    if (data_.whole && data_.whole->plan != whole->plan) forgetLanes();
    data_.whole = std::move(whole);
    const Timeline& timeline = *data_.whole;
    const bool is_all = timeline.is_caught_up() && !timeline.state.is_live();
    longest_waits_ = timeline.has_steps() ? waits_listing(timeline.longest_waits,
                                                          is_all ? "of the run" : "so far", timeline.info)
                                          : Listing();
    map_->present(std::move(chart));
    present();
    if (is_first && timeline.has_steps() && timeline.state.is_live()) {
        const double step = timeline.tracks.end() / static_cast<double>(timeline.tracks.next_step());
        lanes_->showTimes({0, std::clamp((kFollowedSteps + 2.0 * timeline.plan.request_rows) * step,
                                         kLeastFollowedSeconds, 60.0)});
        follow_->setChecked(!selected_);
    } else if (showed_all) {
        lanes_->showTimes(TimeRange{0, timeline.tracks.end()}.widened(1));
    }
    keepUp();
    if (is_all) follow_->setChecked(false);
    whole_is_due_ |= !timeline.is_caught_up();
    readWhole();
    readDetail();
    readFocus();
}

// All that goes by the lanes' numbers, which change when a run gains workers or depth.
void TimelinePage::forgetLanes() {
    detail_query_.cancel();
    focus_query_.cancel();
    data_.detail.reset();
    focus_.reset();
    focus_is_due_ = selected_.has_value();
}

void TimelinePage::readDetail() {
    if (!lanes_->hasSteps() || !isVisible()) return;
    const double grain = lanes_->scene().grain();
    if (!data_.lacks_detail(lanes_->shown(), grain) || detail_query_.busy()) return;
    detail_query_.ask([this, session = workspace().session(), data = data_, window = lanes_->shown(),
                       grain](const std::stop_token& stop) -> Reply {
        const auto detail = std::make_shared<const Tracks>(
            read_detail(session, *data.whole, window, grain, data.detail.get(), stop));
        return [this, detail, asked = std::tuple(data.whole, window, grain)] {
            data_.detail = detail;
            lanes_->present(data_, focus_);
            if (asked != std::tuple(data_.whole, lanes_->shown(), lanes_->scene().grain())) readDetail();
        };
    });
}

void TimelinePage::noticeSelection() {
    const std::optional<StepRange>& steps = navigator().selection().steps;
    if (steps != selected_) {
        selected_ = steps;
        move_ = Move::Fit;
        focus_is_due_ = steps.has_value();
        focus_query_.cancel();
    }
    if (!selected_ && focus_) {
        focus_.reset();
        present();
    }
    readFocus();
    readDetail();
}

void TimelinePage::readFocus() {
    if (!focus_is_due_ || !selected_ || !lanes_->hasSteps()) return;
    const Timeline& timeline = *data_.whole;
    const bool is_read = selected_->last < timeline.tracks.next_step();
    if (!is_read && (!timeline.is_caught_up() || whole_is_due_ || whole_query_.busy())) return;
    focus_is_due_ = !is_read && timeline.state.is_live();
    focus_query_.ask([this, session = workspace().session(), whole = data_.whole,
                      steps = *selected_](const std::stop_token& stop) -> Reply {
        return
            [this, focus = std::make_shared<const TimelineFocus>(read_focus(session, *whole, steps, stop))] {
                adoptFocus(focus);
            };
    });
}

void TimelinePage::adoptFocus(std::shared_ptr<const TimelineFocus> focus) {
    focus_ = std::move(focus);
    present();
    if (!focus_->extent) return;
    const TimeRange extent = *focus_->extent;
    const Move move = std::exchange(move_, Move::Stay);
    if (move == Move::Stay) return;
    follow_->setChecked(false);
    const TimeRange shown = lanes_->shown();
    if (move == Move::Fit) {
        lanes_->showTimes(extent.widened(kRoomAroundSelection));
    } else if (!shown.contains(extent)) {
        const double middle =
            extent.length() < shown.length() ? extent.middle() : focus_->in_the_loop.middle();
        lanes_->panTo(middle - shown.length() / 2);
    }
    if (focus_->batch) lanes_->revealLane(focus_->batch->last_worker_lane);
}

void TimelinePage::select(const StepRange& steps, Move move) {
    follow_->setChecked(false);
    focus_query_.cancel();
    selected_ = steps;
    move_ = move;
    focus_is_due_ = true;
    navigator().select(Selection::of_steps(steps.first, steps.last));
    readFocus();
}

void TimelinePage::selectNeighbour(int offset) {
    std::int64_t step = 0;
    if (selected_) {
        step = (offset < 0 ? selected_->first : selected_->last) + offset;
    } else {
        const Lane steps = lanes_->scene().pieces(data_.whole->plan.loop());
        if (!steps.empty()) step = steps[steps.size() / 2].longest.step;
    }
    step = std::clamp<std::int64_t>(step, 0, data_.whole->tracks.next_step() - 1);
    select({step, step}, Move::Reveal);
}

void TimelinePage::fit() {
    if (!lanes_->hasSteps()) return;
    follow_->setChecked(false);
    if (focus_is_due_ || focus_query_.busy()) {
        move_ = Move::Fit;
    } else if (focus_ && focus_->extent) {
        lanes_->showTimes(focus_->extent->widened(kRoomAroundSelection));
    } else {
        lanes_->showTimes(TimeRange{0, data_.whole->tracks.end()}.widened(0.02));
    }
}

void TimelinePage::showEnd() {
    lanes_->panTo(lanes_->limits().to);
    follow_->setChecked(follow_->isEnabled());
}

void TimelinePage::zoom(double factor) {
    const TimeRange shown = lanes_->shown();
    const bool on_selection = focus_ && focus_->extent && shown.contains(focus_->in_the_loop);
    lanes_->zoom(factor, on_selection ? focus_->in_the_loop.middle() : shown.middle());
    keepUp();
}

void TimelinePage::keepUp() {
    if (!follow_->isChecked() || !lanes_->hasSteps()) return;
    const double end = lanes_->limits().to;
    lanes_->showTimes({end - lanes_->shown().length(), end});
}

void TimelinePage::present() {
    lanes_->present(data_, focus_);
    const Timeline* timeline = data_.whole.get();
    const bool reading = timeline && !timeline->is_caught_up();
    progress_->setVisible(reading);
    shown_->setVisible(!reading);
    if (reading)
        progress_->setValue(static_cast<int>(100 * timeline->tracks.next_step() / timeline->stored_steps));
    follow_->setEnabled(timeline && timeline->state.is_live());
    fit_->setEnabled(lanes_->hasSteps());
    legend_->present({.legend = timeline_legend(timeline ? timeline->plan : LanePlan())});
    const Listing& listing = focus_ ? focus_->listing : longest_waits_;
    spans_heading_->present(listing.heading);
    // Another list begins at its top.
    if (listing.heading != spans_->listing().heading || listing.rows.size() != spans_->listing().rows.size())
        spans_->present({});
    spans_->present(listing);
    presentWindow();
}

void TimelinePage::presentWindow() {
    const TimeRange shown = lanes_->shown();
    shown_->setText(lanes_->hasSteps() ? tr("%1 shown").arg(qt(format_duration(shown.length()))) : "");
    map_->setFrame(shown, focus_ && focus_->extent ? std::optional(focus_->in_the_loop) : std::nullopt);
    scroll_->setEnabled(lanes_->hasSteps());
    if (!lanes_->hasSteps()) return;
    const TimeRange limits = lanes_->limits();
    const auto units = [&](double seconds) { return qRound(seconds / limits.length() * kScrollUnits); };
    scroll_->setRange(0, units(limits.length() - shown.length()));
    scroll_->setPageStep(std::max(units(shown.length()), 1));
    scroll_->setSingleStep(std::max(units(shown.length() / 10), 1));
    scroll_->setValue(units(shown.from - limits.from));
}

}  // namespace feedscope
