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
    std::string task;  // empty for the first reading; then "Comparing pictures", "Reading val"

    std::string to_string() const;  // "Reading val: 12 of 500 samples"
};

struct CheckOptions {
    AutoCount workers;  // by default one for each core that the process may use
    // Called on the caller's thread: at the start, about ten times a second, and at the end.
    std::function<void(CheckProgress)> on_progress;
    std::stop_token stop;
    std::vector<SourceSettings> splits;  // to search for copies of the samples
};

// Reads every sample as stored, before any transform, and pictures that look alike once more. The result does
// not depend on the workers. Beyond its findings it takes 40 bytes a sample, or 200 a picture, and throws
// ConfigError if memory cannot hold those.
DataCheck check_data(const SampleReader& reader, const CheckOptions& options = {});

}  // namespace feedscope
