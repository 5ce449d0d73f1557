#pragma once
#include "bindings.h"
#include "feedscope/dataset/array_data.h"
#include "feedscope/device/framework.h"
#include "feedscope/prefetch/array_batch.h"

// Python objects that the loader's threads call. Make these with the GIL; use and drop them with or without.
namespace feedscope::python {

// Of a Samples. With `skips`, any Exception that it raises is a DataError.
std::shared_ptr<const ArrayData> dataset_of(py::object samples, bool skips);

// Of a function from a list of arrays and a list of keys to a list of arrays.
ArrayTransform transform_of(py::object function);

// Of a Torch. `runs_python` says whether a loader's workers will.
Framework framework_of(const py::object& torch, bool runs_python);

// As (sample, repeat, epoch, seed).
py::list to_python(std::span<const PickKey> keys);

}  // namespace feedscope::python
