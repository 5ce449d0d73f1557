#include "widgets/views/watched_steps.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "widgets/views/batch_pane.h"
#include "widgets/views/views_bar.h"

namespace feedscope {
namespace {

constexpr std::chrono::seconds kNewsInterval{1};
constexpr std::chrono::milliseconds kUnnoticedWait{200};

ViewNotice failureNotice(const std::string& message) {
    return {Ink::Violation, "Could not show the step: " + message};
}

}  // namespace

WatchedSteps::WatchedSteps(WindowContext& context, ViewsBar& bar, BatchPane& batch)
    : context_(context), bar_(bar), batch_(batch), query_([this](const std::string& message) {
          if (!shown_step_) batch_.present({}, {});
          bar_.presentNotice(failureNotice(message));
          stamp_ = {};
          next_look_.start(kNewsInterval);
      }) {
    next_look_.setSingleShot(true);
    connect(&next_look_, &QTimer::timeout, this, &WatchedSteps::lookForNews);
    connect(&bar, &ViewsBar::stepTyped, this, &WatchedSteps::goToStep);
    connect(&bar, &ViewsBar::turned, this, [this](int by) {
        const std::optional<std::int64_t> step = context_.navigator.selection().step();
        if (asked_ && (step || shown_step_))
            context_.navigator.select(Selection::of_step((step ? *step : *shown_step_) + by));
    });
    connect(&bar, &ViewsBar::offerTaken, this, [this] {
        if (asked_ && offered_step_) context_.navigator.select(Selection::of_step(*offered_step_));
    });
}

void WatchedSteps::refresh(const std::string& field, std::int64_t last_step) {
    last_step_ = last_step;
    if (const Question next{context_.navigator.selection(), field}; next != asked_) {
        const bool is_shown = shown_step_ && shown_step_ == next.selection.step() && field == asked_->field;
        asked_ = next;
        is_shown ? batch_.select(selectedKey()) : read();
    }
    presentPlace();
}

void WatchedSteps::rest() {
    query_.cancel();
    next_look_.stop();
    asked_.reset();
    shown_step_.reset();
}

std::optional<PickKey> WatchedSteps::selectedKey() const {
    const std::optional<std::int64_t>& sample = asked_->selection.sample;
    return sample ? std::optional(PickKey{*sample}) : std::nullopt;
}

void WatchedSteps::read() {
    query_.cancel();
    next_look_.stop();
    shown_step_.reset();
    QTimer::singleShot(kUnnoticedWait, this, [this] {
        if (asked_ && !shown_step_ && query_.busy()) bar_.presentNotice({.text = "Reading the step…"});
    });
    query_.ask([this, session = context_.workspace.session(), asked = *asked_](const std::stop_token& stop) {
        const std::optional<std::int64_t> step = step_to_show(SessionReader(session), asked.selection, stop);
        // Taken first, so that nothing that arrives meanwhile is missed.
        const StoredStamp stamp(session, step.value_or(-1));
        const auto sheet = std::make_shared<BatchSheet>();
        try {
            if (step) {
                *sheet = stored_sheet(session, *step, asked.field, stop);
            } else {
                sheet->notice = {Ink::Wait,
                                 fmt::format("No recorded step delivered {}.", asked.selection.to_string())};
            }
        } catch (const SessionError& error) {
            sheet->notice = failureNotice(error.what());
        }
        return [this, step, stamp, sheet] {
            shown_step_ = step;
            stamp_ = stamp;
            offered_step_ = sheet->notice.step_with_thumbnails;
            batch_.present(*sheet, selectedKey());
            bar_.presentFields(sheet->fields, sheet->field);
            bar_.presentNotice(sheet->notice, offered_step_ ? ViewsBar::offerOf(*offered_step_) : "");
            presentPlace();
            next_look_.start(kNewsInterval);
        };
    });
}

void WatchedSteps::lookForNews() {
    query_.ask([this, session = context_.workspace.session(), step = shown_step_](const std::stop_token&) {
        return [this, stamp = StoredStamp(session, step.value_or(-1))] {
            if (stamp == stamp_) return next_look_.start(kNewsInterval);
            context_.cards.forgetBlanks();
            read();
        };
    });
}

void WatchedSteps::presentPlace() {
    const std::optional<std::int64_t> step = shown_step_ ? shown_step_ : asked_->selection.step();
    bar_.presentPlace({.mode = ViewsBar::Mode::Batch,
                       .has_previous = step > 0,
                       .has_next = step && step < last_step_,
                       .is_watched = true,
                       .step = step});
}

void WatchedSteps::goToStep(const std::string& text) {
    bool is_number = false;
    const std::int64_t step = qt(text).remove(',').toLongLong(&is_number);
    if (!is_number || step < 0 || step > last_step_) {
        return bar_.presentNotice({Ink::Violation, "Not a step: they go from 0 to " +
                                                       format_count(static_cast<double>(last_step_)) + "."});
    }
    // Reading again also takes such a refusal away.
    shown_step_ == step ? read() : context_.navigator.select(Selection::of_step(step));
}

}  // namespace feedscope
