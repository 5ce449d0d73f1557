#include "feedscope/models/layers.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <cmath>

namespace feedscope {

LayerFactory::LayerFactory(const ExperimentSeed& seed, at::Device device)
    : generator_(at::detail::createCPUGenerator(seed.weight_init)),
      dropout_generator_(at::globalContext().defaultGenerator(device).clone()),
      device_(device) {
    dropout_generator_.set_current_seed(seed.dropout);
}

at::Tensor LayerFactory::learned(const char* kind, const char* role, const at::Tensor& initial) {
    parameters_.push_back(
        {fmt::format("{}{}.{}", kind, layers_, role), initial.to(device_).set_requires_grad(true)});
    return parameters_.back().tensor;
}

at::Tensor LayerFactory::random_weights(at::IntArrayRef shape, std::int64_t fan_in) {
    const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
    return at::empty(shape).uniform_(-bound, bound, generator_);
}

Layer LayerFactory::linear(std::int64_t inputs, std::int64_t outputs) {
    ++layers_;
    const at::Tensor weight = learned("linear", "weight", random_weights({outputs, inputs}, inputs));
    const at::Tensor bias = learned("linear", "bias", at::zeros({outputs}));
    return [=](const at::Tensor& x) { return at::linear(x.flatten(1), weight, bias); };
}

Layer LayerFactory::normalized_convolution(std::int64_t inputs, std::int64_t outputs, std::int64_t kernel,
                                           std::int64_t stride) {
    constexpr double kMomentum = 0.1;
    constexpr double kEpsilon = 1e-5;
    ++layers_;
    const at::Tensor weight = learned(
        "conv", "weight", random_weights({outputs, inputs, kernel, kernel}, inputs * kernel * kernel));
    const at::Tensor scale = learned("norm", "weight", at::ones({outputs}));
    const at::Tensor shift = learned("norm", "bias", at::zeros({outputs}));
    const at::Tensor running_mean = at::zeros({outputs}, device_);
    const at::Tensor running_variance = at::ones({outputs}, device_);
    return [=](const at::Tensor& x) {
        const at::Tensor convolved = at::conv2d(x, weight, {}, {stride, stride}, {kernel / 2, kernel / 2});
        return at::batch_norm(convolved, scale, shift, running_mean, running_variance, true, kMomentum,
                              kEpsilon, true);
    };
}

Layer LayerFactory::dropout(double share) {
    if (share == 0) return in_sequence({});
    return [kept = 1 - share, generator = dropout_generator_](const at::Tensor& x) {
        return x.mul(
            at::empty(x.sizes(), x.options()).bernoulli_(kept, generator).mul_(kept > 0 ? 1 / kept : 0));
    };
}

Layer in_sequence(std::vector<Layer> layers) {
    return [layers = std::move(layers)](at::Tensor x) {
        for (const Layer& layer : layers) x = layer(x);
        return x;
    };
}

}  // namespace feedscope
