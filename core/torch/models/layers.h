#pragma once
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "feedscope/models/parameter.h"
#include "feedscope/pick/pick_key.h"

// Layers as plain functions over ATen's operators. torch::nn would do the same, at four times the
// compile time.
namespace feedscope {

using Layer = std::function<at::Tensor(const at::Tensor&)>;

// Makes layers and collects their parameters. Weights are drawn on the CPU, so a seed gives the same model
// on every device.
class LayerFactory {
public:
    LayerFactory(const ExperimentSeed& seed, at::Device device);

    Layer linear(std::int64_t inputs, std::int64_t outputs);
    // A convolution that keeps the size but for its stride, then batch normalisation.
    Layer normalized_convolution(std::int64_t inputs, std::int64_t outputs, std::int64_t kernel,
                                 std::int64_t stride);

    // Zeroes this share of its input. Its draws are made on the device.
    Layer dropout(double share);

    // Named as "conv2.weight", with layers counted from 1.
    const std::vector<Parameter>& parameters() const noexcept { return parameters_; }

private:
    at::Tensor learned(const char* kind, const char* role, const at::Tensor& initial);
    at::Tensor random_weights(at::IntArrayRef shape, std::int64_t fan_in);

    at::Generator generator_;
    at::Generator dropout_generator_;
    at::Device device_;
    int layers_ = 0;
    std::vector<Parameter> parameters_;
};

Layer in_sequence(std::vector<Layer> layers);

}  // namespace feedscope
