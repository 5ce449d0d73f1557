#pragma once

#include "feedscope/block/shape.h"
#include "feedscope/models/layers.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// "mlp", "cnn" or "resnet18": from float32 batches with rows of this shape to a score for each class.
// Throws ConfigError if the model cannot take such rows.
Layer make_model(const WorkloadSettings& settings, const Shape& row, std::int64_t classes,
                 LayerFactory& factory);

}  // namespace feedscope
