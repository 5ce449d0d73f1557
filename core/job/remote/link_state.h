#pragma once
#include <cstdint>
#include <string>

#include "feedscope/base/clock.h"

namespace feedscope {

// How things stand with another machine.
struct LinkState {
    enum class Phase {
        Connecting,  // for the first time, or the first copy is still crossing
        Connected,
        Lost,    // it is being tried again
        Failed,  // for good
        Closed,  // there is nothing more to come
    };

    Phase phase = Phase::Connecting;
    std::string reason;   // a sentence, if it is lost or has failed
    double silent_s = 0;  // since the last answer, if it is lost
    std::int64_t received_bytes = 0;
    Nanoseconds last_answer = 0;

    bool is_final() const { return phase == Phase::Failed || phase == Phase::Closed; }
    LinkState as_of_now() const {
        LinkState state = *this;
        state.silent_s = phase == Phase::Lost ? to_seconds(now() - last_answer) : 0;
        return state;
    }
};

}  // namespace feedscope
