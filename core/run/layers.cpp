#include "feedscope/run/layers.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <cmath>

namespace feedscope {

LayerFactory::LayerFactory(std::uint64_t seed, at::Device device)
    : generator_(at::detail::createCPUGenerator(seed)), device_(device) {}

at::Tensor LayerFactory::learned(const at::Tensor& initial) {
    return parameters_.emplace_back(initial.to(device_).set_requires_grad(true));
}

at::Tensor LayerFactory::random_weights(at::IntArrayRef shape, std::int64_t fan_in) {
    const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
    return learned(at::empty(shape).uniform_(-bound, bound, generator_));
}

Layer LayerFactory::linear(std::int64_t inputs, std::int64_t outputs) {
    const at::Tensor weight = random_weights({outputs, inputs}, inputs);
    const at::Tensor bias = learned(at::zeros({outputs}));
    return [=](const at::Tensor& x) { return at::linear(x.flatten(1), weight, bias); };
}

Layer LayerFactory::normalized_convolution(std::int64_t inputs, std::int64_t outputs, std::int64_t kernel,
                                           std::int64_t stride) {
    constexpr double kMomentum = 0.1;
    constexpr double kEpsilon = 1e-5;
    const at::Tensor weight = random_weights({outputs, inputs, kernel, kernel}, inputs * kernel * kernel);
    const at::Tensor scale = learned(at::ones({outputs}));
    const at::Tensor shift = learned(at::zeros({outputs}));
    const at::Tensor running_mean = at::zeros({outputs}, device_);
    const at::Tensor running_variance = at::ones({outputs}, device_);
    return [=](const at::Tensor& x) {
        const at::Tensor convolved = at::conv2d(x, weight, {}, {stride, stride}, {kernel / 2, kernel / 2});
        return at::batch_norm(convolved, scale, shift, running_mean, running_variance, true, kMomentum,
                              kEpsilon, true);
    };
}

Layer in_sequence(std::vector<Layer> layers) {
    return [layers = std::move(layers)](at::Tensor x) {
        for (const Layer& layer : layers) x = layer(x);
        return x;
    };
}

}  // namespace feedscope
