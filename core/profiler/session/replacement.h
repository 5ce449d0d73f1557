#pragma once
#include <filesystem>
#include <string>

namespace feedscope {

// What a watched script found, at its end, of Loader.from_dataloader() in its DataLoader's place.
struct Replacement {
    // Why that would refuse, or leave work to Python. If there is one, nothing else is set.
    std::string obstacle;

    // The pipeline that equals the DataLoader, unless there is a reason why none does.
    std::string why_no_pipeline;
    std::string data;
    std::string settings;  // as --set takes them, a line each

    // The CPU time that our loader took for a sample; 0 if it was not tried.
    double uncached_ms = 0;
    double cached_ms = 0;
    double cached_share = 0;  // of the samples, that the default RAM cache would hold
};

// Once the run has ended. Throws SessionError.
void set_replacement(const std::filesystem::path& session, const Replacement& replacement);

}  // namespace feedscope
