#pragma once
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

// Layers as plain functions over ATen's operators. torch::nn would do the same, at four times the
// compile time.
namespace feedscope {

using Layer = std::function<at::Tensor(const at::Tensor&)>;

// Makes layers and collects their parameters. Weights are drawn on the CPU, so a seed gives the same model
// on every device.
class LayerFactory {
public:
    LayerFactory(std::uint64_t seed, at::Device device);

    Layer linear(std::int64_t inputs, std::int64_t outputs);
    // A convolution that keeps the size but for its stride, then batch normalisation.
    Layer normalized_convolution(std::int64_t inputs, std::int64_t outputs, std::int64_t kernel,
                                 std::int64_t stride);

    const std::vector<at::Tensor>& parameters() const noexcept { return parameters_; }

private:
    at::Tensor learned(const at::Tensor& initial);
    at::Tensor random_weights(at::IntArrayRef shape, std::int64_t fan_in);

    at::Generator generator_;
    at::Device device_;
    std::vector<at::Tensor> parameters_;
};

Layer in_sequence(std::vector<Layer> layers);

}  // namespace feedscope
