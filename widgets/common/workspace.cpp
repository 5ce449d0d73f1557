#include "widgets/common/workspace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/url.h"
#include "feedscope/predict/what_if.h"
#include "feedscope/run/runner.h"
#include "feedscope/source/files/own_files.h"
#include "widgets/script/script_draft.h"
#include "widgets/work/exporter.h"
#include "widgets/work/opening.h"
#include "widgets/work/own_run.h"
#include "widgets/work/server_link.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Level = Notice::Level;
using Reply = Background::Reply;

constexpr std::chrono::milliseconds kPollInterval{250};
constexpr std::chrono::seconds kRetryInterval{5};
constexpr std::chrono::seconds kOtherRanksInterval{1};
constexpr const char* kRunInProgress = "A run is in progress. Stop it, or let it end, and try again.";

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

void sayWhoseDataItIs(Workspace& workspace) {
    const std::shared_ptr<const RunData> data = workspace.recordedData();
    if (!data || data->source().path.empty() || workspace.otherHost().empty()) return;
    emit workspace.announced({Level::Note, "Recorded on " + workspace.otherHost(),
                              fmt::format("Its data is {} there. Views, Data and Run read that path on this "
                                          "machine, where it may be missing or hold other data.",
                                          data->source().path.string())});
}

}  // namespace

Workspace::Workspace()
    : script_(std::make_unique<ScriptDraft>()),
      exporter_(std::make_unique<Exporter>()),
      link_(std::make_unique<ServerLink>()),
      run_(std::make_unique<OwnRun>()) {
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
    connect(script_.get(), &ScriptDraft::changed, this, &Workspace::changed);
    connect(exporter_.get(), &Exporter::changed, this, &Workspace::changed);
    connect(exporter_.get(), &Exporter::announced, this, &Workspace::announced);
    connect(link_.get(), &ServerLink::announced, this, &Workspace::announced);
    connect(link_.get(), &ServerLink::arrived, this, [this] { open(link_->session()); });
    connect(link_.get(), &ServerLink::changed, this, [this] {
        poll();
        emit changed();
    });
    connectRun();
    findDevices();
}

Workspace::~Workspace() = default;

void Workspace::connectRun() {
    connect(run_.get(), &OwnRun::changed, this, &Workspace::changed);
    connect(run_.get(), &OwnRun::announced, this, &Workspace::announced);
    connect(run_.get(), &OwnRun::began, this, [this] {
        starting_ = shows_run_ = true;
        text_being_run_.reset();
        emit movedOn();
    });
    connect(run_.get(), &OwnRun::sessionFound, this, [this] {
        if (!shows_run_) return;
        if (text_being_run_) draft_.noteRecorded(*text_being_run_);
        adopt(nullptr);
        follow(std::make_shared<OverviewFollower>(run_->session()));
    });
    connect(run_.get(), &OwnRun::ended, this, [this] {
        // A run that was over before its session was first read stays on the starting page until it is.
        starting_ = starting_ && follower_ && !overview_;
        poll();
    });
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
    if (link_->isConnecting()) link_->drop();
    if (!SshName::is_one(path.native()) || isScriptName(path))
        return openWith([=] { return readToOpen(path, overrides); }, then_run);
    if (then_run || !overrides.empty())
        return reportAs("Could not open")(
            "A session on a server is only followed: leave out --run and --set.");
    opener_.discard();
    emit movedOn();
    link_->follow(path.native());
}

void Workspace::openWith(const std::function<Opened()>& read, bool then_run) {
    const auto job = [this, read, then_run]() -> Reply {
        const auto go = [this, opened = read(), then_run] {
            show(opened);
            if (then_run && opened.doubt.empty()) run();
        };
        return [this, go] { draft_.mayLeave(go) ? go() : emit changed(); };
    };
    opener_.start(job, reportAs("Could not open"));
    emit changed();
}

void Workspace::show(const Opened& opened) {
    const auto has = [&](const fs::path& file) { return std::ranges::count(opened.job, file) > 0; };
    shows_run_ = has(run_->session());
    script_->reset(
        opened.overview ? scriptOf(opened, has(link_->session()) ? &link_->host() : nullptr) : opened.script,
        opened.interpreters);
    draft_.reset(opened.document, opened.text, opened.overrides);
    data_.reset();
    adopt(nullptr);
    follower_ = opened.follower;  // first, since the pages read the session as soon as there is an overview
    adopt(opened.overview);
    follow(opened.follower);
    emit movedOn();
    emit changed();
    if (!opened.doubt.empty())
        emit announced({Level::Error, "Choose under [source], on the TOML tab", opened.doubt});
    sayWhoseDataItIs(*this);
    if (opened.script || (!opened.overview && !pipeline())) emit editorWanted();
}

void Workspace::close() {
    if (!draft_.mayLeave([this] { close(); })) return;
    opener_.discard();
    link_->drop();
    shows_run_ = false;
    script_->reset({}, {});
    draft_.reset({});
    adopt(nullptr);
    follow(nullptr);
    emit movedOn();
    emit changed();
}

std::shared_ptr<const RunData> Workspace::data() const {
    if (needsItsScript()) return overview() ? recorded_data_ : nullptr;
    if (!pipeline()) return nullptr;
    if (recorded_ && recorded_->source == pipeline()->source) return recorded_data_;
    if (!data_ || data_->source() != pipeline()->source)
        data_ = std::make_shared<const RunData>(pipeline()->source);
    return data_;
}

std::vector<fs::path> Workspace::jobSessions() const {
    return overview() ? sessionsOfJob(*overview_, session()) : std::vector{session()};
}

std::string Workspace::otherHost() const {
    if (!overview()) return {};
    if (std::ranges::count(jobSessions(), link_->session()) > 0) return link_->host().to_string();
    return overview_->info.host == host_name() ? "" : overview_->info.host;
}

bool Workspace::isOpen() const {
    return draft_.document() || script_->form();
}

bool Workspace::needsItsScript() const {
    return script_->form() || (overview() && needs_its_script(overview_->info));
}

bool Workspace::offersScriptTrials() const {
    return script_->form() && overview() && overview_->info.is_watched() &&
           overview_->info.watched.is_dataloader;
}

bool Workspace::isOpening() const {
    return opener_.busy() || link_->isConnecting();
}

bool Workspace::isRunning() const {
    return run_->isGoing();
}

std::string Workspace::edit(const std::string& setting, const std::string& value) {
    if (needsItsScript()) return "a script's settings are changed in the script";
    return draft_.change(
        [&](const PipelineDocument& document) { return document.with({setting + "=" + value}); });
}

std::string Workspace::whyNotRunnable() const {
    if (script_->form()) return script_->form()->fault();
    return overview() ? why_not_runnable(overview_->info) : "";
}

// An unedited file is about to be read again, and may have been corrected.
std::string Workspace::whyNotRun() {
    if (isRunning()) return kRunInProgress;
    if (needsItsScript()) return whyNotRunnable();
    std::string refusal = draft_.finishTyping();
    const std::optional<SettingFault>& fault = draft_.document()->fault();
    if (!refusal.empty() || !fault || (draft_.hasFile() && !draft_.hasEdits())) return refusal;
    return (fault->line > 0 ? "Line " + std::to_string(fault->line) + " of the pipeline: " : "") +
           fault->reason;
}

void Workspace::run() {
    if (!isOpen() || isOpening()) return;
    if (const std::string why = whyNotRun(); !why.empty())
        return emit announced({Level::Error, "Could not start the run", why});
    if (script_->form()) {
        rememberScript(*script_->form());
        return run_->start(*script_->form(), script_->form()->command());
    }
    draft_.reload();
    run_->start(draft_.document()->name(), [document = *draft_.document(),
                                            afresh = draft_.hasFile() && !draft_.hasEdits(),
                                            overrides = draft_.overrides()] {
        return RunRequest{afresh ? load_pipeline(document.file(), overrides) : *document.pipeline()};
    });
    text_being_run_ = draft_.document()->text();
}

std::string Workspace::whyNoTrialNow() const {
    if (isRunning()) return kRunInProgress;
    if (isOpening() || !overview()) return "Another file is being opened.";
    if (overview_->state.is_live())
        return "This session's run is still going, and a trial would compete with it. Try once it has ended.";
    return {};
}

std::string Workspace::whyNoTrial() const {
    if (std::string why = whyNoTrialNow(); !why.empty()) return why;
    if (overview_->info.source_kind == "dataset" || overview_->info.workload == "custom" ||
        !overview_->info.offers().trials)
        return "This session is of a program's own dataset or model. Make the change there, and run it "
               "again.";
    if (!otherHost().empty()) {
        return fmt::format(
            "This session was recorded on {}, and a trial would run on this machine. Press "
            "Run to measure it here first.",
            otherHost());
    }
    return recorded_ ? "" : "The pipeline that this session recorded is no longer valid.";
}

bool Workspace::apply(const Overrides& changes) {
    if (script_->form()) {
        script_->edit(script_->form()->with(changes));
        return true;
    }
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
    run_->start(overview_->info.name, [base = session(), pipeline = *recorded_, changes] {
        const Predictor predictor{SessionReader(base)};
        const TrialPlan plan = plan_trial(predictor, base, pipeline, changes);
        return RunRequest{.pipeline = plan.pipeline, .prediction = plan.prediction};
    });
    if (leaves_edits_out) {
        emit announced({Level::Note, "Your edits stay",
                        "The trial runs the session's pipeline, without the edits in the Pipeline dock."});
    }
    return true;
}

void Workspace::stop() {
    opener_.discard();
    if (link_->isConnecting()) link_->drop();
    run_->stop();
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
    const bool names_foreign_server =
        has_data && !otherHost().empty() &&
        std::ranges::any_of(std::array{recorded_->source.path, recorded_->source.masks,
                                       recorded_->source.pictures, recorded_->source.classes_of},
                            [](const fs::path& path) { return is_url(path.native()); });
    const char* const why_not =
        names_foreign_server
            ? "a server that another machine's session names is not contacted until you run its pipeline here"
            : "";
    recorded_data_ = has_data ? std::make_shared<const RunData>(recorded_->source, why_not) : nullptr;
    if (script_->form()) draft_.reset(recorded_ ? std::optional(PipelineDocument(*recorded_)) : std::nullopt);
    emit sessionReplaced();
}

void Workspace::poll() {
    if (!follower_ || reader_.busy()) return;
    const auto job = [this, follower = follower_]() -> Reply {
        return [this, overview = std::make_shared<const Overview>(follower->refresh())] {
            const bool is_first = !overview_;
            if (is_first) starting_ = false;
            adopt(overview);
            if (is_first) sayWhoseDataItIs(*this);
            if (overview->state.is_live() || overview->is_behind) {
                next_poll_.start(kPollInterval);
            } else if (overview->ranks && overview->ranks->is_live) {
                next_poll_.start(kOtherRanksInterval);
            }
            emit changed();
        };
    };
    reader_.start(job, [this](const std::string& message) {
        // A script may have renamed its session, which the run is about to tell.
        if (shows_run_ && run_->isScript() && run_->isGoing()) return next_poll_.start(kPollInterval);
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
    exporter_->start(jobSessions(), file, options);
}

}  // namespace feedscope
