#pragma once
#include <optional>
#include <span>
#include <string>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/trace/picture_records.h"

// What source.short_side does to the detail that a model sees. `pictures` is never empty.
namespace feedscope {

// Whether a row shows the same part of a picture whatever its size. What follows needs this.
bool scales_any_picture(const Pipeline& pipeline);

// Sentences on going from the pipeline's own side to `side`.
std::string resolution_text(const Pipeline& pipeline, std::span<const PictureSize> pictures,
                            std::int64_t side);

// The least round side at which hardly any more rows have to be enlarged than now. Empty if that would shrink
// no picture.
std::optional<std::int64_t> least_harmless_side(const Pipeline& pipeline,
                                                std::span<const PictureSize> pictures);

// 64, 80, 96, 112, 128, 160 and so on, below `end`.
std::vector<std::int64_t> round_sides(std::int64_t end);

}  // namespace feedscope
