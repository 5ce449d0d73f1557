#pragma once
#include <QTimer>

#include "feedscope/pages/overview/overview.h"
#include "feedscope/remote/followed_job.h"

namespace feedscope {

// The job on a server that a window follows. Its copies grow until it ends, whatever else is opened.
class ServerLink : public QObject {
    Q_OBJECT

public:
    ServerLink();

    // An ssh:// name, in place of the last. A failure is announced.
    void follow(const std::string& name);
    // The copies stay as far as they have come.
    void drop();

    // Null unless a job is followed.
    const LinkState* state() const { return job_ ? &state_ : nullptr; }
    bool isConnecting() const { return job_ && session_.empty(); }
    // These stay once the job has ended. The session is empty until it has arrived.
    const Host& host() const { return host_; }
    const std::filesystem::path& session() const { return session_; }

signals:
    void changed();
    // session() can be opened.
    void arrived();
    void announced(const feedscope::Notice& notice);

private:
    void takeNews();

    std::unique_ptr<FollowedJob> job_;
    Host host_;
    LinkState state_;
    std::filesystem::path session_;
    QTimer ticks_;
};

// Whether a banner would read differently.
bool isNews(const LinkState& now, const LinkState& before);

}  // namespace feedscope
