#include "widgets/workspace.h"

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/job/open_pipeline.h"
#include "feedscope/run/runner.h"
#include "widgets/pdf/pdf_report.h"
#include "widgets/theme.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Level = Notice::Level;
using Reply = Background::Reply;

constexpr std::chrono::milliseconds kPollInterval{250};

// A session can be looked at even where its settings no longer parse; Run will say why they do not.
std::optional<Pipeline> storedPipeline(const fs::path& session, const Overrides& overrides) {
    try {
        return open_pipeline(session, overrides);
    } catch (const ConfigError&) {
        if (!overrides.empty()) throw;
        return std::nullopt;
    }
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
        const fs::path file = resolve_path(path, fs::current_path());
        const bool is_session = SessionReader::is_session(file);
        const auto follower = is_session ? std::make_shared<OverviewFollower>(file) : nullptr;
        const auto overview = is_session ? std::make_shared<const Overview>(follower->refresh()) : nullptr;
        const auto pipeline = is_session ? storedPipeline(file, overrides) : open_pipeline(file, overrides);
        return [=, this] {
            opened_ = file;
            overrides_ = overrides;
            pipeline_ = pipeline;
            adopt(nullptr);
            adopt(overview);
            follow(follower);
            emit movedOn();
            then_run ? run() : emit changed();
        };
    };
    opener_.start(job, reportAs("Could not open"));
    emit changed();
}

void Workspace::close() {
    if (isRunning()) return;
    opener_.discard();
    opened_.clear();
    pipeline_.reset();
    adopt(nullptr);
    follow(nullptr);
    emit movedOn();
    emit changed();
}

std::string Workspace::edit(const std::string& setting, const std::string& value) {
    if (!pipeline_) return "no pipeline is open";
    try {
        pipeline_ = with_overrides(*pipeline_, {setting + "=" + value});
    } catch (const ConfigError& error) {
        return error.what();
    }
    overrides_.push_back(setting + "=" + value);
    emit changed();
    return {};
}

void Workspace::run() {
    if (!isOpen() || isRunning() || isOpening()) return;
    control_ = std::make_shared<RunControl>();
    starting_ = true;
    const auto job = [this, path = opened_, overrides = overrides_, control = control_]() -> Reply {
        RunRequest request{open_pipeline(path, overrides)};
        request.on_started = [&](const fs::path& session) {
            QMetaObject::invokeMethod(this, [this, session, overrides, pipeline = request.pipeline] {
                if (overrides == overrides_) pipeline_ = pipeline;
                adopt(nullptr);
                follow(std::make_shared<OverviewFollower>(session));
            });
        };
        return [this, report = run_pipeline(request, *control).report] {
            if (!report.empty())
                emit announced({Level::Note, "Report saved", shortPath(report).toStdString()});
            endRun();
        };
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
    if (control_) control_->stop();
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
    const bool has_data = recorded_ && overview_->info.source_kind != "dataset";
    recorded_data_ = has_data ? std::make_shared<const RunData>(recorded_->source) : nullptr;
    emit sessionReplaced();
}

void Workspace::poll() {
    if (!follower_ || reader_.busy()) return;
    const auto job = [this, follower = follower_]() -> Reply {
        return [this, overview = std::make_shared<const Overview>(follower->refresh())] {
            if (!overview_) starting_ = false;
            adopt(overview);
            if (overview->state.is_live()) next_poll_.start(kPollInterval);
            emit changed();
        };
    };
    reader_.start(job, [this](const std::string& message) {
        if (!overview_) starting_ = false;
        reportAs("Could not read the session")(message);
    });
}

void Workspace::exportTo(const fs::path& file, const ReportOptions& options) {
    exporter_.start(
        [this, session = session(), file, options]() -> Reply {
            (lower_case(file.extension().native()) == ".pdf" ? exportPdf : export_report)(session, file,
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
