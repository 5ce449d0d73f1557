#pragma once
#include "feedscope/base/clock.h"

// Each is a system call, and only differences mean anything.
namespace feedscope {

Nanoseconds thread_cpu_time() noexcept;
Nanoseconds process_cpu_time() noexcept;

// How long this thread has been ready to run without a core. It stays 0 where the kernel does not count that.
Nanoseconds thread_queued_time() noexcept;

// The sum over the cores that this thread may run on, in steps of about 10 ms. It stays 0 if it is not known.
Nanoseconds idle_core_time();

}  // namespace feedscope
