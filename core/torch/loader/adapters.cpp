#include "feedscope/loader/adapters.h"

#include <c10/core/GradMode.h>

#include "feedscope/base/error.h"
#include "feedscope/tensor/tensors.h"

namespace feedscope {
namespace {

std::vector<StridedArray> host_arrays_of(const std::vector<at::Tensor>& tensors) {
    std::vector<StridedArray> arrays;
    arrays.reserve(tensors.size());
    for (const at::Tensor& tensor : tensors) arrays.push_back(host_array_of(tensor));
    return arrays;
}

std::vector<at::Tensor> tensors_of(const std::vector<StridedArray>& arrays) {
    std::vector<at::Tensor> tensors;
    tensors.reserve(arrays.size());
    for (const StridedArray& array : arrays) tensors.push_back(tensor_over(array));
    return tensors;
}

class SampleArrays final : public ArrayData {
public:
    explicit SampleArrays(std::shared_ptr<const DataSet> data) : data_(std::move(data)) {}

    std::int64_t size() const override { return data_->size(); }
    SourceIdentity identity() const override { return data_->identity(); }
    std::string origin(std::int64_t index) const override { return data_->origin(index); }
    std::vector<StridedArray> get(std::span<const std::int64_t> indices) const override {
        const c10::NoGradGuard no_gradients;
        return host_arrays_of(data_->get(indices.front()));
    }

private:
    std::shared_ptr<const DataSet> data_;
};

class BatchArrays final : public ArrayData {
public:
    explicit BatchArrays(std::shared_ptr<const BatchDataSet> data) : data_(std::move(data)) {}

    std::int64_t size() const override { return data_->size(); }
    bool reads_by_batch() const override { return true; }
    std::vector<StridedArray> get(std::span<const std::int64_t> indices) const override {
        const c10::NoGradGuard no_gradients;
        return host_arrays_of(data_->get_batch(indices));
    }

private:
    std::shared_ptr<const BatchDataSet> data_;
};

}  // namespace

std::shared_ptr<const ArrayData> array_data_of(std::shared_ptr<const DataSet> data) {
    return data ? std::make_shared<SampleArrays>(std::move(data)) : nullptr;
}

std::shared_ptr<const ArrayData> array_data_of(std::shared_ptr<const BatchDataSet> data) {
    if (!data) return nullptr;
    if (std::shared_ptr<const DataSet> samples = dataset_behind(*data))
        return array_data_of(std::move(samples));
    return std::make_shared<BatchArrays>(std::move(data));
}

ArrayTransform array_transform_of(const Transform& transform) {
    if (!transform) return {};
    return [transform](std::vector<StridedArray> fields, std::span<const PickKey> keys) {
        const c10::NoGradGuard no_gradients;
        const std::optional<int> card = fields.front().card;
        const std::vector<at::Tensor> tensors = transform(tensors_of(fields), keys);
        fields.clear();
        for (const at::Tensor& tensor : tensors) {
            if (!tensor.defined())
                throw LayoutError("the transform must keep the batch's rows, but made a field undefined");
            fields.push_back(array_over(tensor, card));
        }
        return fields;
    };
}

Batch batch_of(ArrayBatch batch) {
    return Batch({tensors_of(batch.fields), std::move(batch.names), std::move(batch.keys)},
                 std::move(batch.trace));
}

}  // namespace feedscope
