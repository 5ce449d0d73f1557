#include "feedscope/run/explain.h"

#include <c10/util/Exception.h>

#include <new>

namespace feedscope {

std::string explain(const std::exception& error) {
    if (const auto* from_torch = dynamic_cast<const c10::Error*>(&error))
        return from_torch->what_without_backtrace();
    if (dynamic_cast<const std::bad_alloc*>(&error) == nullptr) return error.what();
    return "out of memory; lower tiers.ram, loader.prefetch or loader.batch_size";
}

}  // namespace feedscope
