#include "widgets/common/workspace.h"

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/predict/what_if.h"
#include "feedscope/run/runner.h"
#include "feedscope/session/session_edits.h"
#include "feedscope/setup/open_pipeline.h"
#include "feedscope/source/files/own_files.h"
#include "widgets/common/theme.h"
#include "widgets/pdf/pdf_report.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Level = Notice::Level;
using Reply = Background::Reply;

constexpr std::chrono::milliseconds kPollInterval{250};
constexpr std::chrono::milliseconds kPatienceWithSetUp{800};
constexpr std::chrono::seconds kRetryInterval{5};
constexpr std::chrono::seconds kOtherRanksInterval{1};

// A session can be looked at even where its settings no longer parse; its text then shows why they do not.
PipelineDocument storedDocument(const fs::path& session, const RunInfo& info, const Overrides& overrides) {
    try {
        return PipelineDocument(open_pipeline(session, overrides));
    } catch (const ConfigError&) {
        if (!overrides.empty()) throw;
        return {info.pipeline, {}, fs::path(info.name).filename()};
    }
}

// Data with several readings opens with just its path, so that there is a place for the key that chooses.
PipelineDocument dataDocument(const fs::path& data, const Overrides& overrides, std::string& doubt) {
    try {
        return open_document(data, overrides);
    } catch (const DataError& error) {
        if (error.reason().find("source.") == std::string::npos) throw;
        doubt = error.what();
        return PipelineDocument(with_overrides({.name = data.stem(), .source = {.path = data}}, overrides));
    }
}

// Whether `edited` is the session's source under other paths, and nothing is left at the one that it
// recorded.
bool isWhereItMoved(const SourceSettings& edited, SourceSettings recorded, const RunInfo& info) {
    if (edited == recorded) return false;
    recorded.path = edited.path;
    for (const auto path : {&SourceSettings::masks, &SourceSettings::pictures, &SourceSettings::classes_of}) {
        if (!(recorded.*path).empty()) recorded.*path = edited.*path;
    }
    std::error_code unknown;
    return edited == recorded && !info.source_path.empty() && !fs::exists(info.source_path, unknown);
}

std::optional<Pipeline> recordedIn(const RunInfo& info) {
    try {
        return parse_pipeline(info.pipeline, "/");
    } catch (const ConfigError&) {
        return std::nullopt;
    }
}

}  // namespace

Workspace::Workspace() {
    next_poll_.setSingleShot(true);
    connect(&next_poll_, &QTimer::timeout, this, &Workspace::poll);
    connect(&draft_, &PipelineDraft::changed, this, [this] {
        if (recorded_data_ && overview() && pipeline() &&
            isWhereItMoved(pipeline()->source, recorded_->source, overview_->info)) {
            recorded_->source = pipeline()->source;
            recorded_data_ = std::make_shared<const RunData>(recorded_->source);
            emit sessionReplaced();
        }
        emit changed();
    });
    connect(&draft_, &PipelineDraft::announced, this, &Workspace::announced);
    findDevices();
}

Workspace::~Workspace() {
    if (control_) control_->stop();
}

Background::Failure Workspace::reportAs(const std::string& title) {
    return [this, title](const std::string& message) {
        emit announced({Level::Error, title, message});
        emit changed();
    };
}

void Workspace::findDevices() {
    device_finder_.start(
        [this]() -> Reply {
            return [this, devices = list_devices(), warning = idle_card_warning()] {
                devices_ = devices;
                emit machineWarningFound(warning);
                emit changed();
            };
        },
        reportAs("Could not list the devices"));
}

void Workspace::open(const fs::path& path, const Overrides& overrides, bool then_run) {
    if (isRunning()) {
        emit announced({Level::Note, "A run is in progress", "Stop it, then open " + path.string() + "."});
        return;
    }
    const auto job = [this, path, overrides, then_run]() -> Reply {
        const fs::path file = session_to_open(resolve_path(path, fs::current_path()));
        const bool is_session = SessionReader::is_session(file);
        const auto follower = is_session ? std::make_shared<OverviewFollower>(file) : nullptr;
        const auto overview = is_session ? std::make_shared<const Overview>(follower->refresh()) : nullptr;
        const bool is_text = is_pipeline_file(file);
        const std::string text = is_text ? read_pipeline_text(file) : "";
        std::string doubt;
        const PipelineDocument document = is_text      ? PipelineDocument::of_file(text, file, overrides)
                                          : is_session ? storedDocument(file, overview->info, overrides)
                                                       : dataDocument(file, overrides, doubt);
        const auto show = [=, this] {
            if (isRunning()) return;
            draft_.reset(document, text, overrides);
            data_.reset();
            adopt(nullptr);
            follower_ = follower;  // first, since the pages read the session as soon as there is an overview
            adopt(overview);
            follow(follower);
            emit movedOn();
            emit changed();
            if (!doubt.empty())
                emit announced({Level::Error, "Choose under [source], on the TOML tab", doubt});
            if (then_run && doubt.empty()) run();
        };
        return [this, show] { draft_.mayLeave(show) ? show() : emit changed(); };
    };
    opener_.start(job, reportAs("Could not open"));
    emit changed();
}

std::shared_ptr<const RunData> Workspace::data() const {
    if (!pipeline() || needsItsScript()) return nullptr;
    if (recorded_ && recorded_->source == pipeline()->source) return recorded_data_;
    if (!data_ || data_->source() != pipeline()->source)
        data_ = std::make_shared<const RunData>(pipeline()->source);
    return data_;
}

std::vector<fs::path> Workspace::jobSessions() const {
    const bool has_ranks = overview() && overview_->ranks && !overview_->ranks->files.empty();
    return has_ranks ? overview_->ranks->files : std::vector{session()};
}

bool Workspace::needsItsScript() const {
    return overview() && needs_its_script(overview_->info);
}

void Workspace::close() {
    if (isRunning() || !draft_.mayLeave([this] { close(); })) return;
    opener_.discard();
    draft_.reset({});
    adopt(nullptr);
    follow(nullptr);
    emit movedOn();
    emit changed();
}

std::string Workspace::edit(const std::string& setting, const std::string& value) {
    if (needsItsScript()) return why_not_runnable(overview_->info);
    return draft_.change(
        [&](const PipelineDocument& document) { return document.with({setting + "=" + value}); });
}

// An unedited file is about to be read again, and may have been corrected.
std::string Workspace::whyNotRun() {
    if (needsItsScript()) return why_not_runnable(overview_->info);
    std::string refusal = draft_.finishTyping();
    const std::optional<SettingFault>& fault = draft_.document()->fault();
    if (!refusal.empty() || !fault || (draft_.hasFile() && !draft_.hasEdits())) return refusal;
    return (fault->line > 0 ? "Line " + std::to_string(fault->line) + " of the pipeline: " : "") +
           fault->reason;
}

void Workspace::run() {
    if (!isOpen() || isRunning() || isOpening()) return;
    if (const std::string why = whyNotRun(); !why.empty())
        return emit announced({Level::Error, "Could not start the run", why});
    draft_.reload();
    start(
        [document = *draft_.document(), afresh = draft_.hasFile() && !draft_.hasEdits(),
         overrides = draft_.overrides()] {
            return RunRequest{afresh ? load_pipeline(document.file(), overrides) : *document.pipeline()};
        },
        [this, text = draft_.document()->text()] { draft_.noteRecorded(text); });
}

std::string Workspace::whyNoTrial() const {
    if (isRunning()) return "A run is in progress. Stop it, or let it end, and try again.";
    if (isOpening() || !overview()) return "Another file is being opened.";
    if (overview_->state.is_live())
        return "This session's run is still going, and a trial would compete with it. Try once it has ended.";
    if (overview_->info.source_kind == "dataset" || overview_->info.workload == "custom" ||
        !overview_->info.offers().trials)
        return "This session is of a program's own dataset or model. Make the change there, and run it "
               "again.";
    return recorded_ ? "" : "The pipeline that this session recorded is no longer valid.";
}

bool Workspace::apply(const Overrides& changes) {
    const std::string refusal =
        draft_.change([&](const PipelineDocument& document) { return document.with(changes); });
    if (!refusal.empty()) emit announced({Level::Error, "Could not apply", refusal});
    return refusal.empty();
}

bool Workspace::runTrial(const Overrides& changes) {
    if (const std::string why = whyNoTrial(); !why.empty()) {
        emit announced({Level::Note, "Cannot try it", why});
        return false;
    }
    const bool leaves_edits_out =
        draft_.hasEdits() && pipeline() &&
        to_toml(with_overrides(*pipeline(), changes)) != to_toml(with_overrides(*recorded_, changes));
    start(
        [base = session(), pipeline = *recorded_, changes] {
            const Predictor predictor{SessionReader(base)};
            const TrialPlan plan = plan_trial(predictor, base, pipeline, changes);
            return RunRequest{.pipeline = plan.pipeline, .prediction = plan.prediction};
        },
        [] {});
    if (leaves_edits_out) {
        emit announced({Level::Note, "Your edits stay",
                        "The trial runs the session's pipeline, without the edits in the Pipeline dock."});
    }
    return true;
}

void Workspace::start(const std::function<RunRequest()>& make_request,
                      const std::function<void()>& on_started) {
    control_ = std::make_shared<RunControl>();
    starting_ = true;
    const auto job = [this, make_request, on_started, control = control_]() -> Reply {
        RunRequest request = make_request();
        request.on_started = [&](const fs::path& session) {
            QMetaObject::invokeMethod(this, [this, session, on_started, control] {
                if (control != control_) return;
                on_started();
                adopt(nullptr);
                follow(std::make_shared<OverviewFollower>(session));
            });
        };
        const auto reply_to = [this](const RunOutcome& outcome) -> Reply {
            // The session itself tells of that failure, unless even that could not be written.
            const bool is_untold = !outcome.recording_failure.empty() && is_being_written(outcome.session);
            return [this, outcome, is_untold] {
                if (is_untold)
                    emit announced({Level::Warning, "Not fully recorded", outcome.recording_failure});
                if (!outcome.report.empty())
                    emit announced({Level::Note, "Report saved", shortPath(outcome.report).toStdString()});
                endRun();
            };
        };
        request.listener.on_left_behind = [&](const RunOutcome& outcome) {
            QMetaObject::invokeMethod(this, [this, control, reply = reply_to(outcome)] {
                if (control != control_) return;
                runner_.abandon();
                reply();
            });
        };
        return reply_to(run_pipeline(request, *control));
    };
    runner_.start(job, [this](const std::string& message) {
        const bool had_started = follower_ && (!starting_ || !overview_);
        // Stopping a run while it is being set up is not a failure.
        if (had_started || !isStopping()) {
            emit announced({Level::Error, had_started ? "Failed" : "Could not start the run", message});
        }
        endRun();
    });
    emit movedOn();
    emit changed();
}

void Workspace::endRun() {
    control_.reset();
    // A run that was over before its session was first read stays on the starting page until it is.
    starting_ = starting_ && follower_ && !overview_;
    poll();
    emit changed();
}

void Workspace::setPaused(bool paused) {
    if (control_) control_->set_paused(paused);
    emit changed();
}

void Workspace::step() {
    if (!isPaused()) return setPaused(true);
    control_->step();
}

void Workspace::stop() {
    opener_.discard();
    if (control_) control_->stop();
    if (control_ && starting_) {
        // Opening the data may take long or never end, and until it has there is nothing to save.
        QTimer::singleShot(kPatienceWithSetUp, this, [this, control = control_] {
            if (control != control_ || !starting_) return;
            runner_.abandon();
            endRun();
        });
    }
    emit changed();
}

void Workspace::follow(std::shared_ptr<OverviewFollower> follower) {
    reader_.discard();
    follower_ = std::move(follower);
    starting_ = follower_ && !overview_;
    poll();
}

void Workspace::adopt(std::shared_ptr<const Overview> overview) {
    const bool is_same_run = overview && overview_ && overview->info.started_at == overview_->info.started_at;
    overview_ = std::move(overview);
    if (is_same_run) return;
    recorded_ = overview_ ? recordedIn(overview_->info) : std::nullopt;
    const bool has_data =
        recorded_ && overview_->info.source_kind != "dataset" && overview_->info.offers().pipeline;
    recorded_data_ = has_data ? std::make_shared<const RunData>(recorded_->source) : nullptr;
    emit sessionReplaced();
}

void Workspace::poll() {
    if (!follower_ || reader_.busy()) return;
    const auto job = [this, follower = follower_]() -> Reply {
        return [this, overview = std::make_shared<const Overview>(follower->refresh())] {
            if (!overview_) starting_ = false;
            adopt(overview);
            if (overview->state.is_live() || overview->is_behind) {
                next_poll_.start(kPollInterval);
            } else if (overview->ranks && overview->ranks->is_live) {
                next_poll_.start(kOtherRanksInterval);
            }
            emit changed();
        };
    };
    reader_.start(job, [this](const std::string& message) {
        if (!overview_) starting_ = false;
        if (overview_ && overview_->state.is_live()) next_poll_.start(kRetryInterval);
        reportAs("Could not read the session")(message);
    });
}

OutputRules Workspace::outputRules() const {
    return {true, jobSessions(), [all = std::array{data(), recordedData()}](const fs::path& file) {
                return std::ranges::any_of(
                    all, [&](const auto& each) { return each && data_files_of(each->source())(file); });
            }};
}

void Workspace::exportTo(const fs::path& file, const ReportOptions& options) {
    exporter_.start(
        [this, sessions = jobSessions(), file, options]() -> Reply {
            (lower_case(file.extension().native()) == ".pdf" ? exportPdf : export_job_report)(sessions, file,
                                                                                              options);
            return [this, file] {
                emit announced({Level::Note, "Exported", shortPath(file).toStdString()});
                emit changed();
            };
        },
        reportAs("Could not export"));
    emit changed();
}

}  // namespace feedscope
