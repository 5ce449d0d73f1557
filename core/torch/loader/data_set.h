#pragma once
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedscope/pick/pick_key.h"
#include "feedscope/source/sample_reader.h"

// What a user implements to load their own data. Throwing DataError marks a sample as one that
// `on_error` may skip; any other exception reaches the caller at its batch.
namespace feedscope {

class DataSet {
public:
    virtual ~DataSet() = default;

    virtual std::int64_t size() const = 0;
    bool empty() const { return size() == 0; }

    // CPU tensors, each position with one meaning, dtype and shape for all samples. Called from many
    // threads. It must be a pure function of the index, because the tiers serve its first answer again.
    virtual std::vector<at::Tensor> get(std::int64_t index) const = 0;

    // Without a name, a disk cache cannot know the samples again, and lasts for one run.
    virtual SourceIdentity identity() const { return {}; }
    // Where a user finds the sample, such as its file.
    virtual std::string origin(std::int64_t index) const { return "dataset[" + std::to_string(index) + "]"; }
};

// For data that is quicker to fetch many rows at a time. It bypasses the RAM cache and the disk cache.
class BatchDataSet {
public:
    virtual ~BatchDataSet() = default;

    virtual std::int64_t size() const = 0;
    bool empty() const { return size() == 0; }

    // As DataSet::get, and as pure, with one row for each index along dimension 0. Indices may repeat.
    virtual std::vector<at::Tensor> get_batch(std::span<const std::int64_t> indices) const = 0;
};

// Stacks samples position by position. A sample whose tensor count, shape or dtype differs from the first's
// is a LayoutError that names both. Given to a loader, it uses the tiers as `data` would.
std::shared_ptr<const BatchDataSet> batch_dataset_from(std::shared_ptr<const DataSet> data);

// What batch_dataset_from() made this of; null for a user's own.
std::shared_ptr<const DataSet> dataset_behind(const BatchDataSet& data);

// Runs after the built-in transforms, on a batch's tensors, which are on the loader's device and may be
// changed in place. It returns as many or more, with the same rows, and must be a pure function of rows and
// keys. On the CPU, workers call it for several batches at once. It is not called for a batch without rows.
using Transform =
    std::function<std::vector<at::Tensor>(std::vector<at::Tensor> rows, std::span<const PickKey> keys)>;

}  // namespace feedscope
