#pragma once
#include <QTimer>

#include "feedscope/base/run_control.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/remote/script_run.h"
#include "widgets/common/background.h"
#include "widgets/script/script_form.h"

namespace feedscope {

struct RunRequest;

// The latest run that a window has started: a pipeline's on a thread of this process, or a script's. Start
// none while it is going. Its destructor ends it, unless it is on a server.
class OwnRun : public QObject {
    Q_OBJECT

public:
    OwnRun();
    ~OwnRun() override;

    // `make_request` is called on the run's thread.
    void start(const std::string& name, const std::function<RunRequest()>& make_request);
    // The form, from which the command was made, is remembered as that of the session.
    void start(const ScriptForm& form, const ScriptCommand& command);

    void setPaused(bool paused);
    // Pauses the run if it is going, and otherwise lets it take one batch.
    void step();
    // A second call ends a script at once.
    void stop();
    // Lets a script on a server go on unwatched.
    void leave();
    void dismissEnding();

    bool isGoing() const { return control_ || script_; }
    bool canPause() const { return control_ && !is_stopping_; }
    bool isPaused() const { return control_ && control_->paused(); }
    bool isStopping() const { return isGoing() && is_stopping_; }
    // Null unless a script is going on a server.
    const Host* server() const { return script_ && command_->host ? &*command_->host : nullptr; }
    const LinkState* link() const { return script_ && link_ ? &*link_ : nullptr; }

    // These stay once it has ended.
    const std::string& name() const { return name_; }
    const std::filesystem::path& session() const { return session_; }
    bool isScript() const { return command_.has_value(); }
    const std::optional<ScriptCommand>& command() const { return command_; }
    const std::optional<ScriptRun::Ending>& ending() const { return ending_; }

signals:
    void began();
    // A script may have several in turn.
    void sessionFound();
    void printed(const QString& output);
    void ended();
    // Also after began() and ended().
    void changed();
    void announced(const feedscope::Notice& notice);

private:
    void begin(const std::string& name);
    void takeNews();
    void end();

    std::string name_;
    std::filesystem::path session_;
    bool is_stopping_ = false;

    std::unique_ptr<ScriptRun> script_;
    ScriptForm form_;
    std::optional<ScriptCommand> command_;
    std::optional<LinkState> link_;
    std::optional<ScriptRun::Ending> ending_;
    QTimer ticks_;

    std::shared_ptr<RunControl> control_;
    Background runner_;
};

}  // namespace feedscope
