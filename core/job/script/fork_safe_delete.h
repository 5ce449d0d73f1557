#pragma once
#include <unistd.h>

namespace feedscope {

// For what owns threads. A forked child has none of them, and would wait for them for ever.
template <class Object>
struct DeleteUnlessForked {
    pid_t owner = getpid();

    void operator()(Object* object) const {
        if (owner == getpid()) delete object;
    }
};

}  // namespace feedscope
