#include "feedscope/models/models.h"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/max_pool2d.h>
#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

at::Tensor relu(const at::Tensor& x) {
    return x.relu();
}

Layer average_to(std::int64_t height, std::int64_t width) {
    return [=](const at::Tensor& x) {
        return x.size(2) == height && x.size(3) == width ? x : at::adaptive_avg_pool2d(x, {height, width});
    };
}

Layer mlp(std::int64_t inputs, std::int64_t classes, double dropout, LayerFactory& factory) {
    constexpr std::int64_t kMostInputs = 1 << 20;
    if (inputs < 1 || inputs > kMostInputs) {
        throw ConfigError(fmt::format("the mlp workload takes rows of 1 to {} values, and these have {}",
                                      kMostInputs, inputs));
    }
    return in_sequence({[=](const at::Tensor& x) {
                            return x.reshape({-1, inputs});
                        },
                        factory.linear(inputs, 256), relu, factory.linear(256, 128), relu,
                        factory.dropout(dropout), factory.linear(128, classes)});
}

Layer cnn(const Shape& picture, std::int64_t classes, double dropout, LayerFactory& factory) {
    constexpr std::int64_t kLargestGrid = 7;
    const std::int64_t height = std::min(divide_up(picture[1], 4), kLargestGrid);
    const std::int64_t width = std::min(divide_up(picture[2], 4), kLargestGrid);
    return in_sequence({factory.normalized_convolution(picture[0], 16, 3, 2), relu,
                        factory.normalized_convolution(16, 32, 3, 2), relu,
                        factory.normalized_convolution(32, 32, 3, 1), relu, average_to(height, width),
                        factory.dropout(dropout), factory.linear(32 * height * width, classes)});
}

Layer residual_block(std::int64_t inputs, std::int64_t outputs, LayerFactory& factory) {
    const std::int64_t stride = inputs == outputs ? 1 : 2;
    const Layer branch = in_sequence({factory.normalized_convolution(inputs, outputs, 3, stride), relu,
                                      factory.normalized_convolution(outputs, outputs, 3, 1)});
    const Layer shortcut =
        stride == 1 ? in_sequence({}) : factory.normalized_convolution(inputs, outputs, 1, stride);
    return [=](const at::Tensor& x) { return relu(branch(x).add(shortcut(x))); };
}

Layer resnet18(const Shape& picture, std::int64_t classes, LayerFactory& factory) {
    std::int64_t channels = 64;
    std::vector<Layer> layers{factory.normalized_convolution(picture[0], channels, 7, 2), relu,
                              [](const at::Tensor& x) {
                                  return at::max_pool2d(x, {3, 3}, {2, 2}, {1, 1});
                              }};
    for (const std::int64_t outputs : {64, 64, 128, 128, 256, 256, 512, 512}) {
        layers.push_back(residual_block(channels, outputs, factory));
        channels = outputs;
    }
    layers.push_back(average_to(1, 1));
    layers.push_back(factory.linear(channels, classes));
    return in_sequence(std::move(layers));
}

}  // namespace

Layer make_model(const WorkloadSettings& settings, const Shape& row, std::int64_t classes,
                 LayerFactory& factory) {
    const std::string& kind = settings.kind;
    if (kind == "mlp") return mlp(row.element_count(), classes, settings.dropout, factory);
    if (row.rank() != 2 && row.rank() != 3) {
        throw ConfigError(
            fmt::format("the {} workload takes pictures (C×H×W or H×W), and these rows are {}; use \"mlp\"",
                        kind, row.to_string()));
    }
    const Shape picture = row.rank() == 2 ? row.stacked(1) : row;
    const Layer as_pictures = [=](const at::Tensor& x) {
        return x.reshape(picture.stacked(x.size(0)).dims()).contiguous(at::MemoryFormat::ChannelsLast);
    };
    return in_sequence({as_pictures, kind == "cnn" ? cnn(picture, classes, settings.dropout, factory)
                                                   : resnet18(picture, classes, factory)});
}

}  // namespace feedscope
