#pragma once
#include <optional>
#include <span>

#include "feedscope/source/sample_reader.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

// The "integrity" guard: empty if the bytes that were read from a disk cache have the content id that they
// were stored under.
std::optional<Violation> check_integrity(std::span<const std::byte> bytes, const Cid& cid, const PickKey& key,
                                         const SampleReader& source);

}  // namespace feedscope
