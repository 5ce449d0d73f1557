#include "stand_in/hazards.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace stand_in {

void fault(const std::string& message) {
    std::fprintf(stderr, "simulated CUDA: %s\n", message.c_str());
    std::abort();
}

void Clock::advance(std::size_t stream) {
    ticks_.resize(std::max(ticks_.size(), stream + 1));
    ++ticks_[stream];
}

void Clock::learn(const Clock& other) {
    ticks_.resize(std::max(ticks_.size(), other.ticks_.size()));
    for (std::size_t stream = 0; stream < other.ticks_.size(); ++stream)
        ticks_[stream] = std::max(ticks_[stream], other.ticks_[stream]);
}

void Hazards::check(std::size_t stream, const Clock& known, const Access& access, const char* operation) {
    for (const auto& [other, uses] : by_stream_) {
        if (other == stream) continue;
        for (const auto& [earlier, use] : uses) {
            if (earlier.begin >= access.end) break;
            if (earlier.end <= access.begin || !(earlier.writes || access.writes) ||
                known.of(other) >= use.tick)
                continue;
            const auto verb = [](const Access& each) { return each.writes ? " writes" : " reads"; };
            fault(std::string("a use before its event: ") + operation + verb(access) + " memory that " +
                  use.operation + verb(earlier) + " on another stream");
        }
    }
    by_stream_[stream][access] = {known.of(stream), operation};
}

void Hazards::forget(std::size_t stream, std::int64_t ticks) {
    const auto uses = by_stream_.find(stream);
    if (uses == by_stream_.end()) return;
    std::erase_if(uses->second, [&](const auto& each) { return each.second.tick <= ticks; });
    if (uses->second.empty()) by_stream_.erase(uses);
}

}  // namespace stand_in
