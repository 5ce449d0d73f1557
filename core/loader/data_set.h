#pragma once
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace feedscope {

// A user's own samples.
class DataSet {
public:
    virtual ~DataSet() = default;

    virtual std::int64_t size() const = 0;
    bool empty() const { return size() == 0; }

    // CPU tensors, each position with one meaning, dtype and shape for all samples. Called from many
    // threads. It must be a pure function of the index, because the tiers serve its first answer again.
    virtual std::vector<at::Tensor> get(std::int64_t index) const = 0;
};

}  // namespace feedscope
