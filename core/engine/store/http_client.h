#pragma once
#include <sys/types.h>

#include "feedscope/store/transfer.h"
#include "feedscope/trace/traffic.h"

namespace feedscope {

// Makes many requests at once on one thread of its own, the oldest first, and tries those again that were
// throttled or broken. One that fails for good ends with a StoreError; or with a DataError if its host has
// never answered, as for a dead link in a manifest. Any thread may call it.
class HttpClient {
public:
    HttpClient();
    ~HttpClient();

    std::shared_ptr<const Transfer> start(HttpRequest request);

    // Since the last call.
    Traffic take_traffic();

private:
    class Loop;
    // A forked child leaves its parent's alone, since it lacks the thread, and makes its own.
    Loop& loop();

    std::mutex mutex_;
    pid_t process_;
    std::unique_ptr<Loop> loop_;
};

}  // namespace feedscope
