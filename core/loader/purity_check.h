#pragma once
#include <optional>

#include "feedscope/source/sample_reader.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

// The "purity" guard: reads the key's sample again, and compares it with the answer that was just given.
// Throws what the source does.
std::optional<Violation> check_purity(const SampleReader& source, const PickKey& key, const std::byte* answer,
                                      Extent extent);

}  // namespace feedscope
