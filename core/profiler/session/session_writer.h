#pragma once
#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "feedscope/record/recorder.h"
#include "feedscope/session/writer_process.h"
#include "feedscope/trace/prediction.h"

namespace feedscope {

class Database;
class Descriptor;
class FrameStore;
class Publisher;

// Makes a session file and keeps it a fraction of a second behind a Recorder, on a thread of its own.
// On a network file system it goes through a Publisher, and a large session is further behind.
class SessionWriter {
public:
    // Throws SessionError unless a session may be made at `file`: nothing is there, or `overwrite` is set
    // and what is there is not a run in progress.
    static void check_target(const std::filesystem::path& file, bool overwrite);
    // Before a session is replaced: SQLite would apply its logs to the new file.
    static void remove_logs(const std::filesystem::path& file);

    // Replaces whatever is at `file`; readers never see it half made. Throws SessionError or FileError.
    // `recorder` must outlive the writer.
    SessionWriter(const std::filesystem::path& file, const RunInfo& info, Recorder& recorder,
                  const std::optional<PredictionRecord>& prediction = {});
    ~SessionWriter();

    // Returns once all that its recorder has is in the file, where a kill cannot lose it.
    void flush(Recorder& recorder);

    // Writes what is left and folds the log into the one file. A failure to write does not disturb the
    // run; it is thrown from here, as a SessionError.
    void finish();
    // Whether finish() will throw such a failure. Any thread may ask.
    bool has_failed() const noexcept { return has_failed_; }
    // What it will say. Any thread may ask, once has_failed().
    const std::string& failure() const noexcept { return failure_; }

private:
    enum class Moment { Usual, Urgent, Last };

    void start_in_place(const std::filesystem::path& file, const RunInfo& info,
                        const std::optional<PredictionRecord>& prediction);
    void start_published(const std::filesystem::path& file, const RunInfo& info,
                         const std::optional<PredictionRecord>& prediction);
    void write_beginning(const RunInfo& info, const std::optional<PredictionRecord>& prediction);
    void follow(Recorder& recorder, std::chrono::milliseconds interval);
    void write(const Recording& recording);
    void write_state(const RunState& state);
    void write_views(const std::vector<ViewRecord>& views, double time_s);
    void write_violation(const Violation& violation);
    void drain(Recorder& recorder, Moment moment) noexcept;
    void give_up(const std::string& reason) noexcept;
    void shorten_log();
    void fold_log_in();

    std::unique_ptr<Database> database_;
    std::unique_ptr<FrameStore> frames_;
    std::unique_ptr<Publisher> publisher_;
    std::unique_ptr<Descriptor> spare_room_;  // given up on a full disk, to record that it was
    RunState state_;                          // as last written
    bool has_violation_ = false;
    const WriterProcess process_ = WriterProcess::current();
    std::optional<std::int64_t> passing_views_step_;
    double next_kept_views_s_ = 0;
    std::string failure_;
    std::atomic<bool> has_failed_ = false;
    std::mutex draining_;
    std::jthread thread_;
};

}  // namespace feedscope
