#pragma once
#include <string>

#include "feedscope/trace/traffic.h"

namespace feedscope {

// What a remote store did during one long wait. Many requests are open at once, so the waiting falls on
// whichever sample is next, and that sample is to blame only if neither of these is set.
struct StoreConduct {
    bool was_as_usual = false;  // a slow link, or shards that come a few at a time
    std::string trouble;        // a sentence, if many requests were held up
};

// `own` ended around that wait, and `rest` is the run's other traffic.
StoreConduct store_conduct(double wait_ms, const Traffic& own, const Traffic& rest, bool is_of_shards);

}  // namespace feedscope
