#pragma once
#include <optional>

#include "feedscope/source/sample_reader.h"
#include "feedscope/trace/findings.h"

namespace feedscope {

struct SampleAsRead {
    const std::byte* bytes;
    Extent extent;
};

// The "purity" guard: compares a source's two answers for the key's sample.
std::optional<Violation> check_purity(const SampleReader& source, const PickKey& key, SampleAsRead answer,
                                      SampleAsRead again);

}  // namespace feedscope
