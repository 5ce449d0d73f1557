#pragma once
#include <set>
#include <thread>

#include "feedscope/prefetch/array_loader.h"
#include "feedscope/run/runner.h"
#include "feedscope/session/session_writer.h"

namespace feedscope {

// Looks on from a thread of its own, for what a training loop cannot do while it is held up: name a read that
// does not return, tell of a recording that has failed, and finish the session soon after a stop.
// What it refers to must outlive it.
class RunWatch {
public:
    struct Run {
        const ArrayLoader& loader;
        Recorder& recorder;
        SessionWriter& writer;
        const RunControl& control;
        const RunListener& listener;
        std::filesystem::path session;
        bool writes_report = false;
    };

    explicit RunWatch(Run run) : run_(std::move(run)), outcome_{.session = run_.session} {}

    // The listener hears nothing before this.
    void begin();

    // Each finishes the session, unless it has been finished without the loop. Throws Error if no session is
    // left that opens.
    RunOutcome end(RunEnd how, const std::string& stop_reason);
    void fail(const std::string& reason);

private:
    void watch(const std::stop_token& stop);
    void name_long_reads(Nanoseconds longer_than, std::string_view remark);
    void leave_loop_behind();
    void finish_session(RunStatus status, const std::string& message);
    void write_report();
    void note_recording_failure(const std::string& message);

    Run run_;
    RunOutcome outcome_;
    bool is_finished_ = false;
    std::set<std::int64_t> named_samples_;
    std::jthread thread_;
};

}  // namespace feedscope
