#include "widgets/views/views_page.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QScrollArea>
#include <QStackedLayout>

#include "feedscope/base/error.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/views/batch_pane.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/sample_pane.h"
#include "widgets/views/survey_pane.h"
#include "widgets/views/view_sheet.h"
#include "widgets/views/watched_steps.h"

namespace feedscope {
namespace {

using namespace std::chrono_literals;

enum Pane { kBlankPane, kSamplePane, kBatchPane, kSurveyPane };

// Between looks at a live run for what it has delivered since.
constexpr auto kCheckInterval = 1s;
// Between redraws of a batch that is being filled.
constexpr auto kFillInterval = 120ms;

}  // namespace

ViewsPage::ViewsPage(WindowContext& context)
    : Page(context),
      bar_(new ViewsBar),
      sample_(new SamplePane),
      batch_(new BatchPane(context)),
      survey_(new SurveyPane(context)),
      panes_(new QStackedLayout),
      watched_(std::make_unique<WatchedSteps>(context, *bar_, *batch_)),
      query_([this](const std::string& message) { refuse("Could not show the views: " + message); }),
      saver_(reportAs("Could not save the view")) {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addWidget(bar_);
    rows->addLayout(panes_, 1);
    panes_->addWidget(new QWidget);
    panes_->addWidget(sample_);
    panes_->addWidget(batch_);
    panes_->addWidget(survey_);

    next_check_.setSingleShot(true);
    connect(&next_check_, &QTimer::timeout, this, &ViewsPage::followRun);
    connect(bar_, &ViewsBar::keyTyped, this, &ViewsPage::goToKey);
    connect(bar_, &ViewsBar::turned, this, &ViewsPage::turn);
    connect(bar_, &ViewsBar::boxesChosen, sample_, &SamplePane::setBoxes);
    connect(bar_, &ViewsBar::modeAsked, this, &ViewsPage::showMode);
    connect(bar_, &ViewsBar::offerTaken, this, &ViewsPage::takeOffer);
    connect(bar_, &ViewsBar::fieldChosen, this, [this](const std::string& field) {
        field_ = field;
        refresh();
    });
    // The inspector then has the pick's facts above the probe, and not the whole run's.
    connect(sample_, &SamplePane::probed, this, [this] {
        const SampleStudy* study = sample_->study();
        if (study && !navigator().selection().pick) navigator().go(study->tiles[study->chosen].link());
    });
    connect(sample_, &SamplePane::edited, this, &ViewsPage::edit);
    connect(sample_, &SamplePane::chosen, &navigator(), &Navigator::go);
    connect(batch_, &BatchPane::chosen, &navigator(), &Navigator::go);
    connect(batch_, &BatchPane::sorted, bar_, &ViewsBar::presentOrder);
    connect(bar_, &ViewsBar::orderChosen, batch_, &BatchPane::sortBy);
    connect(bar_, &ViewsBar::surveyOrderChosen, survey_, &SurveyPane::sortBy);
    connect(survey_, &SurveyPane::presented, this, &ViewsPage::presentBar);
    connect(survey_, &SurveyPane::chosen, this, [this](const Link& link) {
        if (link.selection == surveyed_at_) return showMode(ViewsBar::Mode::Sample);
        navigator().go(link);
    });
}

ViewsPage::~ViewsPage() = default;

// The focus passes from one sheet of views to the other.
void ViewsPage::showPane(int pane) {
    if (pane == panes_->currentIndex()) return;
    QWidget* focused = window()->focusWidget();
    const bool had_focus = panes_->currentWidget()->isAncestorOf(focused);
    if (had_focus) focused->clearFocus();
    panes_->setCurrentIndex(pane);
    if (had_focus) panes_->currentWidget()->setFocus(Qt::OtherFocusReason);
}

QWidget* ViewsPage::inspectorPanel() {
    probe_ = new ProbePanel;
    sample_->probeInto(probe_);
    batch_->probeInto(probe_);
    connect(probe_, &ProbePanel::saveAsked, this, &ViewsPage::saveView);
    connect(probe_, &ProbePanel::copyAsked, this, [this] {
        if (const auto key = probedKey()) QGuiApplication::clipboard()->setText(qt(key->to_string()));
    });
    return probe_;
}

std::string ViewsPage::edits() const {
    const Pipeline* recorded = workspace().recordedPipeline();
    return recorded && workspace().pipeline() && !workspace().needsItsScript()
               ? edits_between(*recorded, *workspace().pipeline())
               : "";
}

ViewSetup ViewsPage::recordedSetup() const {
    ViewSetup setup{.data = workspace().recordedData(),
                    .seed = workspace().overview()->info.seed,
                    .field = field_,
                    .session = workspace().session()};
    if (const Pipeline* recorded = workspace().recordedPipeline()) {
        setup.transforms = recorded->transform;
        setup.repeats = recorded->loader.views();
        setup.output_dtype = recorded->loader.output_dtype;
        if (has_mix(setup.transforms)) setup.plan.emplace(*recorded);
    }
    return setup;
}

ViewSetup ViewsPage::sampleSetup() {
    const Pipeline* open = workspace().pipeline();
    if (set_aside_ && (!open || *open != *set_aside_)) set_aside_.reset();
    const bool has_session = workspace().overview() != nullptr;
    ViewSetup setup = has_session ? recordedSetup() : ViewSetup{.field = field_};
    if (!open || set_aside_ || workspace().needsItsScript()) return setup;
    setup.transforms = open->transform;
    setup.seed = open->run.seed;
    setup.repeats = std::max(setup.repeats, open->loader.views());
    setup.edits = edits();
    if (has_mix(setup.transforms)) {
        setup.plan.emplace(*open);
        // A mix takes the rows as they are narrowed.
        if (!has_session || !setup.edits.empty()) setup.output_dtype = open->loader.output_dtype;
    }
    const Pipeline* recorded = workspace().recordedPipeline();
    if (has_session && (!recorded || same_samples(recorded->source, open->source))) return setup;
    setup.data = workspace().data();
    setup.session.clear();
    return setup;
}

// The run's own keys are kept for as long as the edits would leave them as they are.
ViewsPage::Question ViewsPage::batchQuestion(std::int64_t step) {
    Question question{sampleSetup(), step};
    const Pipeline* open = workspace().pipeline();
    const Pipeline* recorded = workspace().recordedPipeline();
    if (!open || set_aside_ || workspace().needsItsScript()) return question;
    const bool is_reordered = recorded && BatchPlan(*recorded) != BatchPlan(*open);
    if (is_reordered || question.setup.session.empty()) question.plan.emplace(*open);
    if (is_reordered && question.setup.edits.empty()) question.setup.edits = "the batches";
    return question;
}

ViewsPage::Question ViewsPage::question() {
    const Selection& selection = navigator().selection();
    const Overview* overview = workspace().overview();
    if (overview && selection.steps && overview->keeps(selection.steps->first))
        return {.setup = recordedSetup(), .step = selection.steps->first, .is_kept = true};
    if (selection.steps && !selection.sample) return batchQuestion(selection.steps->first);
    // Stored thumbnails are all that such a session has to show.
    if (!selection.sample && workspace().needsItsScript() && !overview->views.views.empty())
        return {recordedSetup(), overview->views.views.front().step};
    Question question{sampleSetup()};
    question.key = selection.pick.value_or(PickKey{selection.sample.value_or(0)});
    // A sample that was met at a step is shown in that step's epoch, and any other in the run's first.
    if (overview && !selection.pick)
        question.key.epoch =
            selection.steps ? overview->epochs.epoch_of(selection.steps->first) : overview->epochs.lowest();
    question.key.seed = question.setup.seed;
    return question;
}

void ViewsPage::refresh() {
    if (const Overview* overview = workspace().overview(); overview && overview->info.is_watched()) {
        showPane(kBatchPane);
        return watched_->refresh(field_, lastStep());
    }
    if (isSurveying()) return refreshSurvey();
    const Question next = question();
    if (next != asked_) {
        // Samples are answered one after another, so that holding a button down shows them go by.
        if (!asked_ || asked_->step || next.step) query_.cancel();
        asked_ = next;
        if (next.is_kept) last_key_ = navigator().selection().pick;
        refusal_.clear();
        next_check_.stop();
        progress_ = workspace().overview() ? workspace().overview()->progress.steps : "";
        if (next.step) {
            askForBatch(std::make_shared<BatchLab>(next.setup, *next.step, next.plan));
        } else {
            askForSample(next);
        }
    } else if (next.is_kept && last_key_ != navigator().selection().pick) {
        last_key_ = navigator().selection().pick;
        batch_->select(last_key_);
    }
    presentBar();
}

void ViewsPage::refreshSurvey() {
    query_.cancel();
    next_check_.stop();
    if (std::exchange(asked_, std::nullopt)) refusal_.clear();
    ViewSetup setup = sampleSetup();
    setup.session.clear();
    showPane(kSurveyPane);
    survey_->survey(setup);
    if (probe_) probe_->presentNothing(tr("Click a view to see it after each transform."), false);
    presentBar();
}

void ViewsPage::forget() {
    survey_->rest();
    surveyed_at_.reset();
    query_.cancel();
    next_check_.stop();
    watched_->rest();
    asked_.reset();
    set_aside_.reset();
    last_key_.reset();

    notice_ = {.text = "Opening the data…"};
    bar_->presentNotice(notice_);
    lab_ = std::make_shared<SampleLab>();
    sample_->present(nullptr, false);
    batch_->present({}, {});
    showPane(kBlankPane);
}

// The data may have changed by the time that the page is shown again.
void ViewsPage::hideEvent(QHideEvent*) {
    survey_->rest();
    query_.cancel();
    next_check_.stop();
    watched_->rest();
    asked_.reset();
}

void ViewsPage::askForSample(const Question& question) {
    query_.ask([this, lab = lab_, question, editable = !set_aside_](const std::stop_token&) {
        const auto study = std::make_shared<const SampleStudy>(lab->study(question.setup, question.key));
        return [this, study, editable] {
            last_key_ = study->key;
            notice_ = study->notice;
            showPane(kSamplePane);
            sample_->present(study, editable && workspace().pipeline() && !workspace().needsItsScript());
            bar_->presentFields(study->fields, study->field);
            presentBar();
            if (study->awaits_deliveries) next_check_.start(kCheckInterval);
        };
    });
}

void ViewsPage::askForBatch(const std::shared_ptr<BatchLab>& lab) {
    query_.ask([this, lab](const std::stop_token& stop) {
        return [this, lab, batch = lab->advance(kFillInterval, stop)] {
            presentBatch(batch);
            if (batch.pending > 0) askForBatch(lab);
            if (batch.awaits_rows) next_check_.start(kCheckInterval);
        };
    });
}

void ViewsPage::followRun() {
    const Overview* overview = workspace().overview();
    if (!asked_ || !overview) return;
    if (std::exchange(progress_, overview->progress.steps) == overview->progress.steps) {
        if (overview->state.is_live()) next_check_.start(kCheckInterval);
    } else if (asked_->step) {
        askForBatch(std::make_shared<BatchLab>(asked_->setup, *asked_->step, asked_->plan));
    } else {
        askForSample(*asked_);
    }
}

void ViewsPage::presentBatch(const BatchSheet& batch) {
    notice_ = batch.notice;
    showPane(kBatchPane);
    batch_->present(batch, last_key_);
    bar_->presentFields(batch.fields, batch.field);
    presentBar();
}

void ViewsPage::presentBar() {
    if (!asked_ && !isSurveying()) return;
    ViewsBar::Place place{.has_survey = workspace().data() && !workspace().needsItsScript()};
    if (!asked_) {
        const Survey& survey = survey_->result();
        place.mode = ViewsBar::Mode::Survey;
        notice_ = survey.notice;
        bar_->presentFields(survey.fields, survey.field);
        bar_->presentSurveyOrder(survey_->order(), survey);
    } else if (asked_->step) {
        place.mode = ViewsBar::Mode::Batch;
        place.has_previous = *asked_->step > 0;
        place.has_next = asked_->plan || *asked_->step < lastStep();
    } else {
        const SampleStudy* study = sample_->study();
        place.key = asked_->key;
        place.has_previous = asked_->key.sample > 0;
        // A dataset without a length has no last sample.
        place.has_next = study && (study->samples ? asked_->key.sample < *study->samples - 1
                                                  : workspace().needsItsScript());
    }
    bar_->presentPlace(place);

    ViewNotice notice = notice_;
    QString offer;
    if (!refusal_.empty()) {
        notice = {Ink::Violation, refusal_};
    } else if (notice.step_with_thumbnails) {
        offer = ViewsBar::offerOf(*notice.step_with_thumbnails);
    } else if (!edits().empty() && asked_ && asked_->is_kept) {
        if (notice.ink != Ink::Violation) notice.text += " Your edits do not apply here.";
    } else if (!edits().empty()) {
        offer = set_aside_ ? tr("Show my edits") : tr("Show the recorded pipeline");
    }
    bar_->presentNotice(notice, offer);
}

std::int64_t ViewsPage::lastStep() const {
    const Overview* overview = workspace().overview();
    if (!overview || overview->charts.steps.columns.empty()) return 0;
    return static_cast<std::int64_t>(overview->charts.steps.columns.back().to) - 1;
}

void ViewsPage::refuse(const std::string& why) {
    refusal_ = why;
    presentBar();
}

void ViewsPage::goToKey(const std::string& text) {
    try {
        const ViewSetup setup = sampleSetup();
        const PickKey key = PickKey::parse(text, workspace().overview() ? recordedSetup().seed : setup.seed);
        const SampleStudy* study = sample_->study();
        refuse(study && study->samples ? refusal_of(key, *study->samples, setup.repeats) : "");
        if (!refusal_.empty()) return;
        if (Selection::of_pick(key) == surveyed_at_) showMode(ViewsBar::Mode::Sample);
        navigator().select(Selection::of_pick(key));
    } catch (const ConfigError& error) {
        refuse(std::string("Not a key: ") + error.what());
    }
}

void ViewsPage::turn(int by) {
    if (!asked_) return;
    if (asked_->step) return navigator().select(Selection::of_step(*asked_->step + by));
    PickKey key = asked_->key;
    key.sample += by;
    navigator().select(Selection::of_pick(key));
}

void ViewsPage::showMode(ViewsBar::Mode mode) {
    const bool was_surveying = isSurveying();
    if (mode == ViewsBar::Mode::Survey) {
        surveyed_at_ = navigator().selection();
        return refresh();
    }
    if (was_surveying) {
        surveyed_at_.reset();
        refresh();
    }
    showBatch(mode == ViewsBar::Mode::Batch);
}

void ViewsPage::showBatch(bool whole_batch) {
    if (!asked_ || whole_batch == asked_->step.has_value()) return;
    if (!whole_batch) {
        const std::vector<ViewTile>& tiles = batch_->sheet().tiles();
        // With its step, a row of a kept batch would lead back here.
        if (asked_->is_kept && !tiles.empty())
            return navigator().select(Selection::of_pick(tiles[batch_->sheet().current()].key));
        return navigator().go(tiles.empty() ? Link{Selection::of_sample(0)}
                                            : tiles[batch_->sheet().current()].link());
    }
    const SampleStudy* study = sample_->study();
    const std::optional<Delivery> delivery = study ? study->tiles[study->chosen].delivery : std::nullopt;
    const std::optional<StepRange>& steps = navigator().selection().steps;
    navigator().select(Selection::of_step(delivery ? delivery->step : steps ? steps->first : lastStep()));
}

void ViewsPage::takeOffer() {
    if (notice_.step_with_thumbnails)
        return navigator().select(Selection::of_step(*notice_.step_with_thumbnails));
    if (set_aside_ || !workspace().pipeline()) {
        set_aside_.reset();
    } else {
        set_aside_ = *workspace().pipeline();
    }
    refresh();
}

void ViewsPage::edit(const std::string& setting, const std::string& value) {
    const std::string why = workspace().edit(setting, value);

    refuse(why.empty() ? "" : "Not changed: " + why);
}

std::optional<PickKey> ViewsPage::probedKey() const {
    if (batch_->isVisible()) return batch_->probedKey();
    return sample_->study() ? std::optional(sample_->study()->key) : std::nullopt;
}

void ViewsPage::saveView() {
    const std::optional<PickKey> probed = probedKey();
    if (!probed) return;
    const std::vector<TransformView>& views =
        batch_->isVisible() ? batch_->probed()->views : sample_->study()->transforms;
    const TransformArray* array = last_array(views);
    if (!array) return;
    const auto save = [this, transforms = views, key = *probed](const std::filesystem::path& file) {
        saver_.ask([this, transforms, key, file, rules = workspace().outputRules()](const std::stop_token&) {
            save_view(view_of(*last_array(transforms), key), file, rules);
            return [this, file] {
                emit workspace().announced({Notice::Level::Note, "Saved", shortPath(file).toStdString()});
            };
        });
    };
    askWhereToSave(window(), "view-" + qt(probed->to_string()).replace(':', '-'),
                   array->sight.form == Sight::Form::Picture ? "png" : "npy", save);
}

}  // namespace feedscope
