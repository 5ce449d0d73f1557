#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/block/strided_array.h"
#include "feedscope/pick/pick_key.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

// One array for each field, with a row for each key. It never aliases a tier.
struct ArrayBatch {
    std::vector<StridedArray> fields;
    std::vector<std::string> names;
    std::vector<PickKey> keys;
    BatchTrace trace;
};

// A program's own, after the built-in transforms. It may change the fields in place, and returns as many or
// more, each on the host or on the loader's device. On the CPU, workers call it for several batches at once.
using ArrayTransform =
    std::function<std::vector<StridedArray>(std::vector<StridedArray> fields, std::span<const PickKey> keys)>;

}  // namespace feedscope
