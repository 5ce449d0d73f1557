#pragma once
#include <filesystem>
#include <optional>
#include <vector>

#include "feedscope/trace/prediction.h"

// What a launched script and whoever launched it tell each other, through files in the launch's folder.
namespace feedscope {

// Names that folder, in the environment of the script and of all that it starts.
inline constexpr const char* kLaunchVariable = "FEEDSCOPE_LAUNCH";

// In the script. They do nothing unless it was launched.
void announce_session(const std::filesystem::path& file);
std::optional<PredictionRecord> launch_prediction();
bool was_launch_interrupted();

std::vector<std::filesystem::path> announced_sessions(const std::filesystem::path& folder);
// False if that has been noted before.
bool note_interruption(const std::filesystem::path& folder);
std::string pack_prediction(const PredictionRecord& prediction);
void leave_prediction(const std::filesystem::path& folder, const std::string& packed);

}  // namespace feedscope
