#include "feedscope/base/explain.h"

#include <new>

namespace feedscope {

std::string explain(const std::exception& error) {
    const std::string text = error.what();
    // LibTorch has no type of exception for the host's memory.
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
        text.find("DefaultCPUAllocator: can't allocate memory") != std::string::npos)
        return "out of memory; lower tiers.ram, loader.prefetch or loader.batch_size";
    return text.substr(0, text.find("\nException raised from "));
}

}  // namespace feedscope
