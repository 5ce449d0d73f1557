#pragma once
#include <cstdint>
#include <functional>
#include <stop_token>

#include "feedscope/pages/data/data_check.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

namespace feedscope {

struct CheckProgress {
    std::int64_t checked = 0;
    std::int64_t samples = 0;
};

struct CheckOptions {
    AutoCount workers;  // by default one for each core that the process may use
    // Called on the caller's thread: at the start, about ten times a second, and at the end.
    std::function<void(CheckProgress)> on_progress;
    std::stop_token stop;
};

// Reads every sample once, as stored and before any step. The result does not depend on the workers. Beyond
// its findings it takes 40 bytes a sample, and throws ConfigError if memory cannot hold those.
DataCheck check_data(const SampleReader& reader, const CheckOptions& options = {});

}  // namespace feedscope
