#include "feedscope/run/run_watch.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/suspension.h"
#include "feedscope/output/export.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
using namespace std::chrono_literals;
namespace {

constexpr auto kPollInterval = 50ms;
constexpr auto kPatienceAfterStop = 300ms;
constexpr Nanoseconds kLongRead = 5'000'000'000;
constexpr std::size_t kMostNamedReads = 8;

}  // namespace

void RunWatch::begin() {
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

RunOutcome RunWatch::end(RunEnd how, const std::string& stop_reason) {
    thread_ = {};
    if (is_finished_) return outcome_;
    outcome_.end = how;
    finish_session(how == RunEnd::Finished ? RunStatus::Finished : RunStatus::Stopped,
                   how == RunEnd::StoppedByUser ? std::string(kStoppedByUser) : stop_reason);
    write_report();
    return outcome_;
}

void RunWatch::fail(const std::string& reason) {
    thread_ = {};
    if (!is_finished_) finish_session(RunStatus::Failed, reason);
}

void RunWatch::watch(const std::stop_token& stop) {
    for (;;) {
        expect_heartbeat();
        const bool goes_on = sleep_unless_stopped(stop, kPollInterval);
        take_heartbeat();
        if (!goes_on) return;
        if (run_.writer.has_failed()) note_recording_failure(run_.writer.failure());
        if (now() - end_of_suspension() > kLongRead)
            name_long_reads(kLongRead, "has taken 5 seconds so far; its storage may have stopped answering");
        if (run_.control.stopped() && sleep_unless_stopped(stop, kPatienceAfterStop))
            return leave_loop_behind();
    }
}

void RunWatch::name_long_reads(Nanoseconds longer_than, std::string_view remark) {
    for (const std::int64_t sample : run_.loader.reads_begun_before(now() - longer_than)) {
        if (named_samples_.size() == kMostNamedReads || !named_samples_.insert(sample).second) continue;
        const std::string message =
            fmt::format("reading {} {}", run_.loader.recipe().reader().origin(sample), remark);
        run_.recorder.add_findings({.warnings = {message}});
        if (run_.listener.on_warning) run_.listener.on_warning(message);
    }
}

void RunWatch::leave_loop_behind() {
    name_long_reads(std::chrono::nanoseconds(kPatienceAfterStop).count(),
                    "had not ended when the run was stopped");
    outcome_.end = RunEnd::StoppedByUser;
    try {
        finish_session(RunStatus::Stopped, std::string(kStoppedByUser));
        write_report();
    } catch (const std::exception& error) {
        if (run_.listener.on_warning) run_.listener.on_warning(error.what());
    }
    if (run_.listener.on_left_behind) run_.listener.on_left_behind(outcome_);
}

void RunWatch::finish_session(RunStatus status, const std::string& message) {
    is_finished_ = true;
    run_.recorder.end(status, message);
    try {
        run_.writer.finish();
    } catch (const SessionError& error) {
        if (!SessionReader::is_session(run_.session)) throw;
        note_recording_failure(error.what());
    }
}

void RunWatch::write_report() {
    if (!run_.writes_report) return;
    std::filesystem::path report = std::filesystem::path(run_.session).replace_extension(".html");
    for (int number = 2; needs_force(report); ++number)
        report = std::filesystem::path(run_.session).replace_extension(fmt::format(".{}.html", number));
    export_report(run_.session, report);
    outcome_.report = report;
}

void RunWatch::note_recording_failure(const std::string& message) {
    if (!outcome_.recording_failure.empty()) return;
    outcome_.recording_failure = message;
    if (run_.listener.on_warning) run_.listener.on_warning("training is not affected, but " + message);
}

}  // namespace feedscope
