#pragma once
#include <span>
#include <string>
#include <vector>

#include "feedscope/block/strided_array.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

// A program's own dataset, in C++ or Python, as the engine sees it. Many threads call it. Its arrays are
// readable and on the host. It gives either single samples or, if reads_by_batch(), rows of several.
class ArrayData {
public:
    virtual ~ArrayData() = default;

    virtual std::int64_t size() const = 0;
    virtual bool reads_by_batch() const { return false; }
    // Unless it reads by batch, there is one index, and the arrays have no dimension for it.
    virtual std::vector<StridedArray> get(std::span<const std::int64_t> indices) const = 0;

    virtual SourceIdentity identity() const { return {}; }
    virtual std::string origin(std::int64_t index) const { return "dataset[" + std::to_string(index) + "]"; }

    std::vector<StridedArray> sample(std::int64_t index) const { return get({&index, 1}); }
};

}  // namespace feedscope
