#pragma once
#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/log2.h>
#include <ATen/ops/matmul.h>
#include <ATen/ops/sqrt.h>

#include <limits>

#include "feedscope/pick/rng.h"
#include "feedscope/skeleton/skeleton.h"
#include "feedscope/tensor/tensors.h"
#include "support/devices.h"
#include "support/helpers.h"

namespace feedscope::test {

inline at::Tensor tensor_of(const std::vector<double>& values, const Shape& shape,
                            Dtype dtype = Dtype::Float32) {
    at::Tensor tensor = at::empty(shape.dims(), at::kDouble);
    std::copy(values.begin(), values.end(), tensor.data_ptr<double>());
    return tensor.to(scalar_type(dtype));
}

inline at::Tensor random_tensor(Rng& rng, const Shape& shape, Dtype dtype = Dtype::Float32, double low = 0.5,
                                double high = 2) {
    std::vector<double> values(shape.element_count());
    for (double& value : values) value = low + (high - low) * rng.f64();
    return tensor_of(values, shape, dtype);
}

// NaN equals NaN. `absolute` is for results that have underflowed.
inline bool is_close(const at::Tensor& found, const at::Tensor& expected, double relative = 1e-6,
                     double absolute = 0) {
    return type_of(found) == type_of(expected) && found.device() == expected.device() &&
           found.allclose(expected, relative, absolute, true);
}

inline bool is_same(const at::Tensor& found, const at::Tensor& expected) {
    return is_close(found, expected, 0) &&
           (found.signbit().eq(expected.signbit()) | found.isnan()).all().item<bool>();
}

inline void add_torch_devices() {
    QTest::addColumn<QString>("device");
    for (const char* device : {"cpu", "cuda"}) QTest::newRow(device) << device;
}

}  // namespace feedscope::test

#define FETCH_DEVICE(name)               \
    QFETCH(QString, device);             \
    SKIP_WITHOUT_CUDA(device == "cuda"); \
    const at::Device name(device.toStdString())
