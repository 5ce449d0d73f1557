#pragma once
#include <QObject>
#include <QTimer>
#include <memory>

#include "feedscope/base/run_control.h"
#include "feedscope/device/device_info.h"
#include "feedscope/inspect/run_data.h"
#include "feedscope/output/export.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "widgets/common/background.h"
#include "widgets/pipeline/pipeline_draft.h"

namespace feedscope {

struct RunRequest;

// What a window has open, and the run that it started. Every call returns at once; the work is done on
// other threads and ends in changed() or announced(). Its destructor stops the run and waits for it.
class Workspace : public QObject {
    Q_OBJECT

public:
    Workspace();
    ~Workspace() override;

    // A pipeline, data or a session. If that fails, what was open stays open.
    // Both wait for the draft's leave if it has edits that would be lost.
    void open(const std::filesystem::path& path, const Overrides& overrides = {}, bool then_run = false);
    void close();
    // Reads the session again, as after it was renamed.
    void poll();

    // Changes the open pipeline from the next run on, as --set would: "transform.0.scale", "[0.5, 1]".
    // Returns why the value was refused, or nothing.
    std::string edit(const std::string& setting, const std::string& value);

    PipelineDraft& draft() { return draft_; }

    // Runs the draft; one without edits is read afresh from its file.
    void run();
    // Runs the session's own pipeline with the changes, and records their prediction. The draft takes no
    // part. Returns false, and announces why, if that cannot be done.
    bool runTrial(const Overrides& changes);
    // Writes the changes into the draft. Returns false, and announces why, if that cannot be done.
    bool apply(const Overrides& changes);
    void setPaused(bool paused);
    // Pauses the run if it is going, and otherwise lets it take one batch.
    void step();
    void stop();

    // Of all the ranks, if the session is one of several.
    void exportTo(const std::filesystem::path& file, const ReportOptions& options);

    // Each is null or empty until there is one. The pipeline is the draft's last valid one.
    const Pipeline* pipeline() const { return isOpen() ? draft_.document()->pipeline() : nullptr; }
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

    bool isOpen() const { return draft_.document() != nullptr; }
    // Whether the session's data is a script's own. Its pipeline is then neither shown, edited nor run.
    bool needsItsScript() const;
    bool isOpening() const { return opener_.busy(); }
    bool isExporting() const { return exporter_.busy(); }
    // These are about our own run, not one that another process is writing.
    bool isRunning() const { return control_ != nullptr; }
    bool isStarting() const { return starting_; }
    bool isPaused() const { return control_ && control_->paused(); }
    bool isStopping() const { return control_ && control_->stopped(); }

signals:
    void changed();
    // Before the changed() that shows another session, or none.
    void sessionReplaced();
    // A command has begun that makes earlier messages stale.
    void movedOn();
    void announced(const feedscope::Notice& notice);
    // For the What if page.
    void changesProposed(const feedscope::Overrides& changes);
    void machineWarningFound(const std::string& text);

private:
    void findDevices();
    void follow(std::shared_ptr<OverviewFollower> follower);
    void adopt(std::shared_ptr<const Overview> overview);
    std::string whyNotRun();
    std::string whyNoTrial() const;
    // `make_request` is called on the run's thread, and `on_started` on this one.
    void start(const std::function<RunRequest()>& make_request, const std::function<void()>& on_started);
    void endRun();
    Background::Failure reportAs(const std::string& title);

    PipelineDraft draft_;
    std::shared_ptr<OverviewFollower> follower_;
    std::shared_ptr<const Overview> overview_;
    std::optional<Pipeline> recorded_;
    std::shared_ptr<const RunData> recorded_data_;
    mutable std::shared_ptr<const RunData> data_;
    std::shared_ptr<RunControl> control_;
    std::vector<DeviceInfo> devices_;
    bool starting_ = false;
    QTimer next_poll_;

    Background device_finder_;
    Background opener_;
    Background reader_;
    Background exporter_;
    Background runner_;
};

}  // namespace feedscope
