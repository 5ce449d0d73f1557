#include "feedscope/remote/script_run.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "feedscope/base/explain.h"
#include "feedscope/base/sleep.h"
#include "feedscope/base/text.h"
#include "feedscope/remote/job_transfer.h"
#include "feedscope/remote/launch.h"
#include "feedscope/remote/launch_notes.h"
#include "feedscope/remote/ssh_link.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::chrono::milliseconds kBetweenLooks{100};
constexpr std::size_t kLastOutput = 16384;

// The length without a UTF-8 character that is not whole yet.
std::size_t whole_characters(std::string_view text) {
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
        const int ones = std::countl_one(static_cast<unsigned char>(text[text.size() - back]));
        if (ones != 1) return std::cmp_greater(ones, back) ? text.size() - back : text.size();
    }
    return text.size();
}

std::string failure_text(int status) {
    constexpr int kSignalled = 128;
    if (status < 0)
        return "How the script ended cannot be told: it was killed with its children, or the machine has "
               "restarted, or the host's name now leads to another machine.";
    if (const char* name = status > kSignalled ? sigabbrev_np(status - kSignalled) : nullptr)
        return fmt::format("The script was ended by SIG{}.", name);
    return fmt::format("The script ended with status {}. Its output says why.", status);
}

ScriptRun::Ending ending_of(const ScriptCommand& command, const LaunchNews& last, std::string_view output) {
    if (last.status == 0 && !last.session.empty()) return {.text = "The script has finished."};
    if (last.status == 0) {
        return {
            .has_failed = true,
            .text = "The script has finished, but took no batch from a DataLoader, so nothing was recorded."};
    }
    if (const std::optional<MissingPart> missing = missing_part(command, last.status, output))
        return {.has_failed = true, .text = missing->text, .install = missing->install};
    return {.has_failed = true, .text = failure_text(last.status)};
}

}  // namespace

struct ScriptRun::Parts {
    void run_here(const std::stop_token& leave) {
        try {
            Launch launch(id);
            launch.start(order);
            LaunchNews last;
            while (last = launch.news(output_end, stop), hear(last, last.session), !last.is_over) {
                if (!sleep_unless_stopped(leave, kBetweenLooks)) return;
            }
            launch.forget();
            end(last);
        } catch (const std::exception& error) {
            end({.has_failed = true, .text = fmt::format("Could not run the script: {}.", explain(error))});
        }
    }

    void run_there(const Host& host, const std::stop_token& leave) {
        std::optional<JobCopy> copy;
        std::optional<LaunchNews> last;
        const auto turn = [&](Wire& wire, bool) {
            nlohmann::json request{
                {"ask", "launch"}, {"id", id}, {"output_from", output_end}, {"stop", stop.load()}};
            if (!last) {
                may_have_started = true;
                if (leave.stop_requested()) return false;
                request["order"] = order;
            }
            if (!last || !last->is_over) {
                wire.send(request);
                const LaunchNews latest = wire.receive().head;
                if (!latest.session.empty() && (!last || last->session != latest.session))
                    copy.emplace(host, latest.session);
                hear(last.emplace(latest), {});
            }
            if (copy) level(copy, wire);
            if (!last->is_over) return true;
            if (last->status >= 0 || stop != StopLevel::None) wire.send({{"ask", "forget"}}), wire.receive();
            return false;
        };
        bool was_lost = false;
        const auto on_state = [&](const LinkState& state) {
            was_lost |= state.phase == LinkState::Phase::Lost;
            const std::scoped_lock lock(mutex);
            news.link = state;
        };
        SshLink{host, command.likely_feedscope(), false, turn, on_state}.keep(leave);
        copy.reset();
        if (last && last->is_over) return end(*last);
        const bool is_given_up = leave.stop_requested();
        const std::string reason = is_given_up ? host.to_string() + " did not answer." : news.link->reason;
        // An error in place of the first answer means that it did not start.
        const bool may_run = may_have_started && (last || is_given_up || was_lost);
        end({.was_stopped = is_given_up && !may_run,
             .has_failed = may_run || !is_given_up,
             .text = may_run       ? reason + " The script may still be running there."
                     : is_given_up ? "The script was not started."
                                   : reason});
    }

    // A copy that fails is no reason to let go of the script.
    void level(std::optional<JobCopy>& copy, Wire& wire) {
        try {
            copy->level(wire);
            hear({.output_end = output_end}, copy->session());
        } catch (const LinkLost&) {
            throw;
        } catch (const std::exception& error) {
            copy.reset();
            copy_failure = fmt::format("Its session is no longer copied: {}.", explain(error));
            hear({.output = fmt::format("\n[{}]\n", copy_failure), .output_end = output_end}, {});
            // The rest of the answer may be on its way.
            throw LinkLost(explain(error));
        }
    }

    void hear(const LaunchNews& latest, const fs::path& session) {
        output_end = latest.output_end;
        last_output += latest.output;
        last_output.erase(0, last_output.size() - std::min(last_output.size(), kLastOutput));
        const std::scoped_lock lock(mutex);
        news.output += latest.output;
        if (!session.empty()) news.session = session;
    }

    void end(const LaunchNews& last) {
        end(stop == StopLevel::None ? ending_of(command, last, last_output)
                                    : Ending{.was_stopped = true, .text = "The script was stopped."});
    }

    void end(const Ending& ending) {
        const std::scoped_lock lock(mutex);
        news.ending = ending;
        if (copy_failure.empty()) return;
        news.ending->has_failed = true;
        news.ending->text += " " + copy_failure;
    }

    ScriptCommand command;
    LaunchOrder order;
    const std::string id = Launch::new_id();
    std::atomic<StopLevel> stop = StopLevel::None;
    std::atomic<bool> may_have_started = false;
    std::int64_t output_end = 0;
    std::string last_output;
    std::string copy_failure;

    std::mutex mutex;
    News news;
    std::jthread thread;
};

ScriptRun::ScriptRun(const ScriptCommand& command) : parts_(std::make_unique<Parts>()) {
    parts_->command = command;
    parts_->order = {command.words(), command.working_folder(),
                     command.prediction ? pack_prediction(*command.prediction) : ""};
    if (command.host) parts_->news.link.emplace();
    parts_->thread = std::jthread([parts = parts_.get()](const std::stop_token& leave) {
        parts->command.host ? parts->run_there(*parts->command.host, leave) : parts->run_here(leave);
    });
}

ScriptRun::~ScriptRun() = default;

ScriptRun::News ScriptRun::take_news() {
    const std::scoped_lock lock(parts_->mutex);
    News& all = parts_->news;
    News news = all;
    if (!all.ending) news.output.resize(whole_characters(news.output));
    all.output.erase(0, news.output.size());
    if (news.link) news.link = news.link->as_of_now();
    return news;
}

void ScriptRun::stop() {
    const bool is_second = parts_->stop.exchange(StopLevel::Gently) != StopLevel::None;
    if (is_second) parts_->stop = StopLevel::AtOnce;
    const std::scoped_lock lock(parts_->mutex);
    const std::optional<LinkState>& link = parts_->news.link;
    // Without a connection there is no one to tell.
    if (link && (!parts_->may_have_started || (is_second && link->phase == LinkState::Phase::Lost)))
        parts_->thread.request_stop();
}

}  // namespace feedscope
