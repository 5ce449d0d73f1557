#pragma once
#include <exception>
#include <string>

namespace feedscope {

// An exception's message for a user: without LibTorch's backtrace, and in words for a failed allocation.
std::string explain(const std::exception& error);

}  // namespace feedscope
