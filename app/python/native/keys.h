#pragma once
#include "feedscope/prefetch/array_batch.h"
#include "text.h"

namespace feedscope::python {

using KeyTuple = std::tuple<std::int64_t, std::int64_t, std::uint64_t, std::uint64_t>;

inline ArrayBatch batch_from(const std::vector<KeyTuple>& keys, const std::vector<Text>& names,
                             const std::vector<StridedArray>& fields) {
    ArrayBatch batch{fields, {names.begin(), names.end()}};
    for (const auto& [sample, repeat, epoch, seed] : keys)
        batch.keys.push_back({sample, repeat, epoch, seed});
    return batch;
}

}  // namespace feedscope::python
