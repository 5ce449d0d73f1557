#include "widgets/work/server_link.h"

#include "feedscope/base/error.h"
#include "widgets/script/script_memory.h"

namespace feedscope {

bool isNews(const LinkState& now, const LinkState& before) {
    return now.phase != before.phase || now.reason != before.reason ||
           (now.phase == LinkState::Phase::Connecting && now.received_bytes != before.received_bytes);
}

ServerLink::ServerLink() {
    ticks_.setInterval(std::chrono::milliseconds(100));
    connect(&ticks_, &QTimer::timeout, this, &ServerLink::takeNews);
}

void ServerLink::follow(const std::string& name) {
    try {
        SshName parsed = SshName::parse(name);
        parsed.host.program = programOn(parsed.host).toStdString();
        job_.reset();  // first, since both might write the same copies
        job_ = std::make_unique<FollowedJob>(parsed);
        host_ = parsed.host;
        state_ = {};
        session_.clear();
        rememberServerName(QString::fromStdString(parsed.to_string()));
        ticks_.start();
    } catch (const Error& error) {
        emit announced({Notice::Level::Error, "Could not open", error.what()});
    }
    emit changed();
}

void ServerLink::drop() {
    job_.reset();
    ticks_.stop();
    emit changed();
}

void ServerLink::takeNews() {
    if (!job_) return ticks_.stop();
    const FollowedJob::News news = job_->news();
    const bool has_changed = isNews(news.link, std::exchange(state_, news.link));
    if (session_.empty() && !news.session.empty()) {
        session_ = news.session;
        emit arrived();
    }
    if (state_.phase == LinkState::Phase::Failed)
        emit announced({Notice::Level::Error, "Could not follow " + host_.to_string(), state_.reason});
    if (state_.phase == LinkState::Phase::Failed || state_.phase == LinkState::Phase::Closed) return drop();
    if (has_changed) emit changed();
}

}  // namespace feedscope
