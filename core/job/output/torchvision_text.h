#pragma once
#include <span>
#include <string>

#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// Python that defines `transform`, for a PIL picture or a uint8 tensor, from torchvision's transforms.v2 and
// where need be timm. With mixup or cutmix it also defines `mix`, for a batch's pictures and labels.
// Throws ConfigError, naming a transform that neither library can match.
std::string torchvision_text(std::span<const StepSettings> transforms);

}  // namespace feedscope
