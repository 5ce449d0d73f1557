#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/base/output_file.h"
#include "feedscope/base/run_control.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/trace/batch_trace.h"

namespace feedscope {

struct DumpRequest {
    Pipeline pipeline;
    std::filesystem::path folder;
    std::uint64_t epoch = 0;
    std::int64_t first_step = 0;
    std::optional<std::int64_t> steps;  // empty: to the end of the epoch
    OutputRules rules;                  // the pipeline's data is spared in any case
};

struct DumpOutcome {
    std::int64_t steps = 0;
    std::int64_t left_over = 0;  // picks that the epoch leaves out on purpose
    PerTier<std::int64_t> served;
    std::vector<std::string> files;
    std::vector<SkippedSample> skipped;
    std::vector<std::string> warnings;
};

// Runs the real loader, tiers and all, and writes what it delivers: FIELD.npy, keys.npy and origins.txt.
// The files replace earlier ones only once they are whole; a stopped dump writes none.
// The arrays may be larger than RAM; their space on the disk is reserved first.
// Throws Error; a GuardError if a guard stops it. Other violations are among the warnings.
DumpOutcome dump(const DumpRequest& request, const RunControl& control);

}  // namespace feedscope
