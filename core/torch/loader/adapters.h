#pragma once
#include "feedscope/dataset/array_data.h"
#include "feedscope/loader/batch.h"
#include "feedscope/loader/data_set.h"
#include "feedscope/prefetch/array_batch.h"

// Between a user's classes, which speak of tensors, and the engine. Null and empty stay so.
namespace feedscope {

std::shared_ptr<const ArrayData> array_data_of(std::shared_ptr<const DataSet> data);
std::shared_ptr<const ArrayData> array_data_of(std::shared_ptr<const BatchDataSet> data);
ArrayTransform array_transform_of(const Transform& transform);

Batch batch_of(ArrayBatch batch);

}  // namespace feedscope
