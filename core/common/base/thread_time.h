#pragma once
#include "feedscope/base/clock.h"

// Each is a system call, and only differences mean anything.
namespace feedscope {

Nanoseconds thread_cpu_time() noexcept;
Nanoseconds process_cpu_time() noexcept;

// How long this thread has been ready to run without a core. It stays 0 where the kernel does not count that.
Nanoseconds thread_queued_time() noexcept;

}  // namespace feedscope
