#pragma once
#include <filesystem>
#include <string>

#include "feedscope/predict/tuning.h"

namespace feedscope {

std::string trial_line(const Trial& trial);
std::string tuning_text(const Tuning& tuning);
// `file` is where the pipeline's `text` was written, if anywhere.
std::string tuning_json(const Tuning& tuning, const std::string& text, const std::filesystem::path& file);

}  // namespace feedscope
