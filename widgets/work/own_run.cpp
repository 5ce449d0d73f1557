#include "widgets/work/own_run.h"

#include <QDeadlineTimer>
#include <QThread>

#include "feedscope/run/runner.h"
#include "feedscope/session/session_edits.h"
#include "widgets/common/theme.h"
#include "widgets/script/script_memory.h"
#include "widgets/work/server_link.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Level = Notice::Level;
using Reply = Background::Reply;

constexpr std::chrono::milliseconds kPatienceWithSetUp{800};

}  // namespace

OwnRun::OwnRun() {
    ticks_.setInterval(std::chrono::milliseconds(100));
    connect(&ticks_, &QTimer::timeout, this, &OwnRun::takeNews);
}

OwnRun::~OwnRun() {
    if (control_) control_->stop();
    if (!script_ || server()) return;
    script_->stop();
    script_->stop();
    const QDeadlineTimer patience(std::chrono::seconds(2));
    while (!script_->take_news().ending && !patience.hasExpired()) QThread::msleep(10);
}

void OwnRun::begin(const std::string& name) {
    name_ = name;
    session_.clear();
    is_stopping_ = false;
    link_.reset();
    ending_.reset();
    emit began();
    emit changed();
}

void OwnRun::start(const std::string& name, const std::function<RunRequest()>& make_request) {
    command_.reset();
    control_ = std::make_shared<RunControl>();
    const auto job = [this, make_request, control = control_]() -> Reply {
        RunRequest request = make_request();
        request.on_started = [&](const fs::path& session) {
            QMetaObject::invokeMethod(this, [this, session, control] {
                if (control != control_) return;
                session_ = session;
                emit sessionFound();
                emit changed();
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
                end();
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
        // Stopping a run while it is being set up is not a failure.
        if (!session_.empty() || !is_stopping_)
            emit announced({Level::Error, session_.empty() ? "Could not start the run" : "Failed", message});
        end();
    });
    begin(name);
}

void OwnRun::start(const ScriptForm& form, const ScriptCommand& command) {
    script_ = std::make_unique<ScriptRun>(command);
    command.host ? rememberProgram(*command.host, qt(command.host->program))
                 : rememberInterpreter(qt(command.launcher));
    form_ = form;
    command_ = command;
    ticks_.start();
    begin(form.title().toStdString());
}

void OwnRun::takeNews() {
    ScriptRun::News news = script_->take_news();
    if (!news.output.empty()) emit printed(qt(news.output));
    bool has_changed = news.link && (!link_ || isNews(*news.link, *link_));
    link_ = std::move(news.link);
    if (!news.session.empty() && news.session != session_) {
        session_ = news.session;
        rememberRun(session_, form_);
        emit sessionFound();
        has_changed = true;
    }
    ending_ = std::move(news.ending);
    if (ending_) return end();
    if (has_changed) emit changed();
}

void OwnRun::end() {
    control_.reset();
    script_.reset();
    ticks_.stop();
    emit ended();
    emit changed();
}

void OwnRun::setPaused(bool paused) {
    if (control_) control_->set_paused(paused);
    emit changed();
}

void OwnRun::step() {
    if (!isPaused()) return setPaused(true);
    control_->step();
}

void OwnRun::stop() {
    is_stopping_ = true;
    if (script_) script_->stop();
    if (control_) control_->stop();
    if (control_ && session_.empty()) {
        // Opening the data may take long or never end, and until it has there is nothing to save.
        QTimer::singleShot(kPatienceWithSetUp, this, [this, control = control_] {
            if (control != control_ || !session_.empty()) return;
            runner_.abandon();
            end();
        });
    }
    emit changed();
}

void OwnRun::leave() {
    if (server()) end();
}

void OwnRun::dismissEnding() {
    if (std::exchange(ending_, std::nullopt)) emit changed();
}

}  // namespace feedscope
