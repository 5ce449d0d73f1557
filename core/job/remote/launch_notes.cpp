#include "feedscope/remote/launch_notes.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "feedscope/base/files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

template <class Record>
auto members_of(Record& record) {
    return std::tie(record.base_name, record.base_file, record.changes, record.pace.picks_per_s,
                    record.pace.wait_share);
}

}  // namespace

void announce_session(const fs::path& file) {
    if (const char* folder = std::getenv(kLaunchVariable))
        std::ofstream(fs::path(folder) / "sessions", std::ios::app) << absolute(file).string() << '\0';
}

std::optional<PredictionRecord> launch_prediction() {
    const char* folder = std::getenv(kLaunchVariable);
    std::ifstream file(folder != nullptr ? fs::path(folder) / "prediction" : "");
    if (!file) return std::nullopt;
    PredictionRecord record;
    members_of(record) = nlohmann::json::from_cbor(file)
                             .get<std::tuple<std::string, std::string, std::string, double, double>>();
    return record;
}

bool was_launch_interrupted() {
    const char* folder = std::getenv(kLaunchVariable);
    std::error_code unknown;
    return folder != nullptr && exists(fs::path(folder) / "interrupted", unknown);
}

bool note_interruption(const fs::path& folder) {
    std::error_code unknown;
    return create_directory(folder / "interrupted", unknown);
}

std::vector<fs::path> announced_sessions(const fs::path& folder) {
    std::vector<fs::path> files;
    std::ifstream list(folder / "sessions");
    for (std::string file; std::getline(list, file, '\0');) files.emplace_back(file);
    return files;
}

std::string pack_prediction(const PredictionRecord& prediction) {
    std::string packed;
    nlohmann::json::to_cbor(members_of(prediction), packed);
    return packed;
}

void leave_prediction(const fs::path& folder, const std::string& packed) {
    if (!packed.empty()) write_file(folder / "prediction", packed);
}

}  // namespace feedscope
