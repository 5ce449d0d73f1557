#include "feedscope/remote/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"
#include "feedscope/remote/launch_notes.h"
#include "feedscope/remote/script_command.h"
#include "feedscope/session/file_system.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// A script may save a checkpoint when it is interrupted.
constexpr Nanoseconds kPatienceWithScript = 15'000'000'000;
constexpr Nanoseconds kPatienceWithOrphans = 1'000'000'000;
constexpr Nanoseconds kPatienceAfterTerminating = 5'000'000'000;
constexpr std::int64_t kMostOutput = 256 * kKiB;

// The shell only waits for the words, which it is given as arguments, and notes how they ended.
constexpr const char* kWaiter = R"(trap : INT TERM HUP; (exec "$@"); echo $? >"$FEEDSCOPE_LAUNCH/status")";

std::string from_home(const std::string& word) {
    return word == "~" || word.starts_with("~/") ? resolve_path("~", "/").string() + word.substr(1) : word;
}

// Those whose end no one came to hear.
void forget_old_launches(const fs::path& launches) {
    constexpr std::chrono::days kKept{7};
    std::error_code unknown;
    for (const fs::directory_entry& each : fs::directory_iterator(launches, unknown)) {
        const fs::file_time_type ended = fs::last_write_time(each.path() / "status", unknown);
        if (!unknown && fs::file_time_type::clock::now() - ended > kKept) fs::remove_all(each, unknown);
    }
}

}  // namespace

std::string Launch::new_id() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

Launch::Launch(const std::string& id) : folder_(absolute(user_cache_folder()) / "launches" / id) {
    if (id.empty() || id.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw Error("that is not the id of a script");
}

void Launch::start(const LaunchOrder& order) {
    const fs::path folder = resolve_path(order.folder, "/");
    if (std::error_code unknown; !is_directory(folder, unknown))
        throw Error(fmt::format("there is no folder {} to run it in", folder.string()));
    make_folder(folder_.parent_path());
    forget_old_launches(folder_.parent_path());
    if (mkdir(folder_.c_str(), S_IRWXU) != 0) {
        if (errno == EEXIST) return;
        throw FileError(fmt::format("cannot make {}: {}", folder_.string(), system_reason()));
    }
    leave_prediction(folder_, order.prediction);
    write_file(folder_ / "output", "");
    const Descriptor nothing("/dev/null", O_RDONLY);
    const Descriptor output(folder_ / "output", O_WRONLY | O_APPEND);
    SpawnRequest request{{"sh", "-c", kWaiter, "feedscope"},
                         {nothing.number(), output.number(), output.number()},
                         true,
                         folder,
                         {fmt::format("{}={}", kLaunchVariable, folder_.string()), "PYTHONUNBUFFERED=1",
                          "PWD=" + folder.string()}};
    const auto program = std::ranges::find_if_not(order.words, is_assignment);
    request.variables.insert(request.variables.end(), order.words.begin(), program);
    std::transform(program, order.words.end(), std::back_inserter(request.words), from_home);
    const pid_t pid = spawn(request);
    const WriterProcess leader = WriterProcess::of(pid);
    std::thread([pid] { waitpid(pid, nullptr, 0); }).detach();
    write_file(folder_ / "leader", fmt::format("{}\n{} {}\n", leader.system, leader.pid, leader.started));
}

LaunchNews Launch::news(std::int64_t output_from, StopLevel stop) {
    WriterProcess leader;
    if (std::ifstream file(folder_ / "leader");
        !(std::getline(file, leader.system) >> leader.pid >> leader.started))
        throw Error(fmt::format("nothing is known of the script any more: {} is gone", folder_.string()));
    LaunchNews news;
    const bool is_alive = leader.is_alive(std::numeric_limits<double>::infinity());
    const bool is_left =
        stop != StopLevel::None && (is_alive || family_) && press_stop(leader, is_alive, stop);
    news.is_over = !is_alive && !is_left;
    if (news.is_over && !(std::ifstream(folder_ / "status") >> news.status)) news.status = -1;
    news.session = training_session(news.is_over);

    news.output_end = static_cast<std::int64_t>(file_size(folder_ / "output"));
    const std::int64_t start = std::max(output_from, news.output_end - kMostOutput);
    news.output.resize(static_cast<std::size_t>(std::max<std::int64_t>(news.output_end - start, 0)));
    Descriptor(folder_ / "output", O_RDONLY).read(start, news.output);
    if (start > output_from)
        news.output.insert(0, fmt::format("\n[{} of output left out]\n", format_bytes(start - output_from)));
    return news;
}

bool Launch::press_stop(const WriterProcess& leader, bool is_leader_alive, StopLevel stop) {
    const auto pid = static_cast<pid_t>(leader.pid);
    const bool is_first = !family_;
    if (is_first) {
        family_.emplace(pid, fmt::format("{}={}", kLaunchVariable, folder_.string()));
        terminate_at_ = now() + kPatienceWithScript;
    }
    // Before any of them loses its parent.
    const std::set<pid_t> members = family_->members();
    // A second Ctrl+C, as after a lost connection, would break into what the first has begun.
    if (is_first && note_interruption(folder_)) kill(-pid, SIGINT);
    if (!is_leader_alive) terminate_at_ = std::min(terminate_at_, now() + kPatienceWithOrphans);
    int signal = 0;
    if (stop == StopLevel::AtOnce || now() >= terminate_at_ + kPatienceAfterTerminating) {
        signal = SIGKILL;
    } else if (now() >= terminate_at_ && !std::exchange(was_terminated_, true)) {
        signal = SIGTERM;
    }
    // One that this user may not end, as under sudo, is not waited for.
    return std::ranges::count_if(members, [&](pid_t member) { return kill(member, signal) == 0; }) > 0;
}

// A loader is known to train only once the model has. Until then, the first that does not validate will do.
std::string Launch::training_session(bool is_over) {
    if (is_session_training_ && !is_over && exists(fs::path(session_))) return session_;
    std::optional<std::pair<int, std::int64_t>> best;
    for (const fs::path& file : announced_sessions(folder_)) {
        try {
            const RunInfo info = SessionReader(file).info();
            const std::pair order(info.role == "training" ? 0 : info.role.empty() ? 1 : 2, info.rank);
            if (best && *best <= order) continue;
            best = order;
            session_ = file;
        } catch (const SessionError&) {
            continue;
        }
    }
    is_session_training_ = best == std::pair<int, std::int64_t>(0, 0);
    return session_;
}

void Launch::forget() const {
    std::error_code unknown;
    fs::remove_all(folder_, unknown);
}

}  // namespace feedscope
