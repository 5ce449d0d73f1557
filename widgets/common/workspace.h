#pragma once
#include <QObject>
#include <QTimer>
#include <memory>

#include "feedscope/device/device_info.h"
#include "feedscope/inspect/run_data.h"
#include "feedscope/output/export.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "widgets/common/background.h"
#include "widgets/pipeline/pipeline_draft.h"

namespace feedscope {

class Exporter;
class OwnRun;
class ScriptDraft;
class ServerLink;
struct Opened;

// What a window has open, and the run that it started. Every call returns at once; the work is done on
// other threads and ends in changed() or announced(). Its destructor stops the run, unless it is on a server.
class Workspace : public QObject {
    Q_OBJECT

public:
    Workspace();
    ~Workspace() override;

    // A script, a pipeline, data, a session, or an ssh:// name. If that fails, what was open stays open.
    // Both wait for the draft's leave if it has edits that would be lost, and a run goes on through both.
    void open(const std::filesystem::path& path, const Overrides& overrides = {}, bool then_run = false);
    void close();
    // Reads the session again, as after it was renamed.
    void poll();

    // Changes the open pipeline from the next run on, as --set would: "transform.0.scale", "[0.5, 1]".
    // Returns why the value was refused, or nothing.
    std::string edit(const std::string& setting, const std::string& value);

    PipelineDraft& draft() { return draft_; }
    ScriptDraft& script() const { return *script_; }
    OwnRun& ownRun() const { return *run_; }
    ServerLink& link() const { return *link_; }
    Exporter& exporter() const { return *exporter_; }

    // Runs the script, or else the draft; one without edits is read afresh from its file.
    void run();
    // Runs the session's own pipeline with the changes, and records their prediction. The draft takes no
    // part. Returns false, and announces why, if that cannot be done.
    bool runTrial(const Overrides& changes);
    // Writes the changes into the script's command, or else the draft. Returns false, and announces why, if
    // that cannot be done.
    bool apply(const Overrides& changes);
    // Ends the run, and whatever is being opened.
    void stop();

    // Of all the ranks, if the session is one of several.
    void exportTo(const std::filesystem::path& file, const ReportOptions& options);

    // Each is null or empty until there is one. The pipeline is the draft's last valid one.
    const Pipeline* pipeline() const { return draft_.document() ? draft_.document()->pipeline() : nullptr; }
    const Overview* overview() const { return overview_ && !starting_ ? overview_.get() : nullptr; }
    std::filesystem::path session() const { return follower_ ? follower_->session() : ""; }
    // Those of all its ranks, or else the one.
    std::vector<std::filesystem::path> jobSessions() const;
    // What the session was run with, where pipeline() may have been edited since. Null if it no longer
    // parses.
    const Pipeline* recordedPipeline() const { return recorded_ && overview() ? &*recorded_ : nullptr; }
    // Null for a session of a program's own dataset, which cannot be opened again.
    std::shared_ptr<const RunData> recordedData() const { return recorded_data_; }
    // That of pipeline(); the very same as recordedData() while the source has not been edited.
    std::shared_ptr<const RunData> data() const;
    // For a file from a dialog, which has asked before replacing one. They spare the session and the data.
    OutputRules outputRules() const;
    const std::vector<DeviceInfo>& devices() const { return devices_; }
    // The machine that recorded the session; empty if it is this one.
    std::string otherHost() const;

    // Each is empty if nothing speaks against it.
    std::string whyNotRunnable() const;
    std::string whyNoTrialNow() const;

    bool isOpen() const;
    // Whether a script is open, or the session's data is a script's own. The pipeline is then neither shown,
    // edited nor run.
    bool needsItsScript() const;
    // Whether the session's advice can be tried by running its script again.
    bool offersScriptTrials() const;
    bool isOpening() const;
    // Our own run, not one that another process is writing. It need not be what is open.
    bool isRunning() const;
    // Whether what is open is our latest run, going or ended.
    bool showsOwnRun() const { return shows_run_; }
    bool isStarting() const { return starting_; }

signals:
    void changed();
    // Before the changed() that shows another session, or none.
    void sessionReplaced();
    // A command has begun that makes earlier messages stale.
    void movedOn();
    void announced(const feedscope::Notice& notice);
    // For the What if page.
    void changesProposed(const feedscope::Overrides& changes);
    // "Try it" was pressed for a script's advice.
    void scriptTrialAsked(const feedscope::Advice& advice);
    // The left dock has a command to check or a fault to mend.
    void editorWanted();
    void machineWarningFound(const std::string& text);

private:
    void findDevices();
    void connectRun();
    void openWith(const std::function<Opened()>& read, bool then_run);
    void show(const Opened& opened);
    void follow(std::shared_ptr<OverviewFollower> follower);
    void adopt(std::shared_ptr<const Overview> overview);
    std::string whyNotRun();
    std::string whyNoTrial() const;
    Background::Failure reportAs(const std::string& title);

    PipelineDraft draft_;
    std::shared_ptr<OverviewFollower> follower_;
    std::shared_ptr<const Overview> overview_;
    std::optional<Pipeline> recorded_;
    std::shared_ptr<const RunData> recorded_data_;
    mutable std::shared_ptr<const RunData> data_;
    std::vector<DeviceInfo> devices_;
    std::optional<std::string> text_being_run_;
    bool starting_ = false;
    bool shows_run_ = false;
    QTimer next_poll_;

    Background device_finder_;
    Background opener_;
    Background reader_;
    std::unique_ptr<ScriptDraft> script_;
    std::unique_ptr<Exporter> exporter_;
    std::unique_ptr<ServerLink> link_;
    std::unique_ptr<OwnRun> run_;
};

}  // namespace feedscope
