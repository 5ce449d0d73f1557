#include "feedscope/remote/followed_job.h"

#include <mutex>
#include <thread>

#include "feedscope/remote/job_transfer.h"
#include "feedscope/remote/ssh_link.h"

namespace feedscope {

struct FollowedJob::Parts {
    void follow(const SshName& name, const std::stop_token& stop) {
        std::optional<JobCopy> copy(std::in_place, name.host, name.path);
        const auto turn = [&](Wire& wire, bool) {
            const bool is_over = copy->level(wire);
            const std::scoped_lock lock(mutex);
            news.session = copy->session();
            return !is_over;
        };
        const auto on_state = [&](const LinkState& state) {
            if (state.is_final()) copy.reset();
            const std::scoped_lock lock(mutex);
            news.link = state;
        };
        SshLink{name.host, "", false, turn, on_state}.keep(stop);
    }

    std::mutex mutex;
    News news;
    std::jthread thread;
};

FollowedJob::FollowedJob(const SshName& name) : parts_(std::make_unique<Parts>()) {
    parts_->thread = std::jthread(
        [name, parts = parts_.get()](const std::stop_token& stop) { parts->follow(name, stop); });
}

FollowedJob::~FollowedJob() = default;

FollowedJob::News FollowedJob::news() const {
    const std::scoped_lock lock(parts_->mutex);
    return {parts_->news.link.as_of_now(), parts_->news.session};
}

FetchedJob::FetchedJob(const SshName& name) : copy_(std::make_unique<JobCopy>(name.host, name.path)) {
    LinkState state;
    const auto turn = [&](Wire& wire, bool) {
        copy_->level(wire);
        return copy_->session().empty();
    };
    const SshLink link{name.host, "", true, turn, [&](const LinkState& latest) { state = latest; }};
    // The command's own thread must still get SIGPIPE.
    std::thread([&] { link.keep({}); }).join();
    if (state.phase == LinkState::Phase::Failed) throw Error(state.reason.substr(0, state.reason.size() - 1));
}

FetchedJob::~FetchedJob() = default;

std::filesystem::path FetchedJob::name() const {
    return copy_->name();
}

}  // namespace feedscope
