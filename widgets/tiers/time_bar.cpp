#include "widgets/tiers/time_bar.h"

#include <QCheckBox>
#include <QToolButton>

#include "widgets/common/icons.h"
#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"
#include "widgets/common/tick_slider.h"

namespace feedscope {
namespace {

// A long run plays in about fifteen seconds.
constexpr int kFrameMs = 75;
constexpr int kMostFrames = 200;

}  // namespace

TimeBar::TimeBar(Navigator& navigator)
    : navigator_(navigator),
      play_(named("playMap", new QToolButton)),
      slider_(named("mapTime", new TickSlider)),
      moment_(named("mapMoment", new TextLine(Type::Body, Ink::Text))),
      live_(named("mapLive", new QCheckBox(tr("Live")))) {
    play_->setIconSize({12, 12});
    play_->setFixedSize(24, 22);
    play_->setFocusPolicy(Qt::TabFocus);
    slider_->setAccessibleName(tr("The map's step"));
    moment_->setFixedWidth(156);
    live_->setFont(fontOf(Type::Body));
    live_->setToolTip(tr("Follow the run's latest step"));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(10);
    row->addWidget(play_);
    row->addWidget(new TextLine(Type::Body, Ink::Secondary, tr("Time")));
    row->addWidget(slider_, 1);
    row->addWidget(moment_);
    row->addWidget(live_);
    setPlaying(false);

    connect(&navigator, &Navigator::moved, this, &TimeBar::letGo);
    connect(slider_, &QSlider::sliderPressed, this, [this] {
        setPlaying(false);
        hold(slider_->value());
    });
    connect(slider_, &QSlider::valueChanged, this, [this](int step) {
        hold(step);
        if (!slider_->isSliderDown()) settle();
    });
    connect(slider_, &QSlider::sliderReleased, this, &TimeBar::settle);
    connect(live_, &QCheckBox::clicked, this,
            [this](bool live) { select(live ? std::nullopt : std::optional(slider_->value())); });
    connect(play_, &QToolButton::clicked, this, [this] {
        if (player_.isActive()) return settle();
        setPlaying(true);
        hold(slider_->value() == slider_->maximum() ? 0 : slider_->value());
    });
    connect(&player_, &QTimer::timeout, this, [this] {
        hold(std::min(slider_->value() + slider_->maximum() / kMostFrames + 1, slider_->maximum()));
        if (held_ == slider_->maximum()) settle();
    });
}

std::optional<StepRange> TimeBar::steps() const {
    return held_ ? StepRange{*held_, *held_} : navigator_.selection().steps;
}

void TimeBar::present(const TierView& view, bool is_live) {
    setEnabled(view.steps > 0);
    live_->setVisible(is_live);
    moment_->setText(qt(view.moment));
    slider_->setTicks(view.epoch_starts);
    const QSignalBlocker quiet(slider_);
    slider_->setMaximum(static_cast<int>(std::max<std::int64_t>(view.steps - 1, 0)));
    slider_->setPageStep(slider_->maximum() / 20 + 1);
    showSteps();
}

void TimeBar::hideEvent(QHideEvent*) {
    letGo();
}

void TimeBar::hold(int step) {
    held_ = step;
    showSteps();
    emit scrubbed();
}

void TimeBar::settle() {
    if (held_) select(*held_);
}

// The sample stays selected. A pick cannot, since another step did not deliver it.
void TimeBar::select(std::optional<std::int64_t> step) {
    Selection selection = step ? Selection::of_step(*step) : Selection();
    selection.sample = navigator_.selection().sample;
    if (!step || step != navigator_.selection().step()) navigator_.select(selection);
    letGo();
    emit scrubbed();
}

void TimeBar::setPlaying(bool playing) {
    playing ? player_.start(kFrameMs) : player_.stop();
    play_->setIcon(iconOf(playing ? Glyph::Pause : Glyph::Run));
    play_->setToolTip(playing ? tr("Pause the replay") : tr("Replay the map"));
    play_->setAccessibleName(play_->toolTip());
}

void TimeBar::letGo() {
    setPlaying(false);
    held_.reset();
    showSteps();
}

void TimeBar::showSteps() {
    const std::optional<StepRange> shown = steps();
    const QSignalBlocker quiet(slider_);
    slider_->setValue(shown ? static_cast<int>(shown->last) : slider_->maximum());
    live_->setChecked(!shown);
}

}  // namespace feedscope
