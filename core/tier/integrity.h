#pragma once
#include <optional>
#include <span>

#include "feedscope/trace/findings.h"

namespace feedscope {

// The "integrity" guard: empty if the bytes that were read from a disk stage have the content id that they
// were stored under. The violation lacks its key and origin.
std::optional<Violation> check_integrity(std::span<const std::byte> bytes, const Cid& cid);

}  // namespace feedscope
