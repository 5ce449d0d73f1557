#pragma once
#include <filesystem>
#include <memory>

#include "feedscope/base/run_control.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

class SampleReader;

// Real runs of one source, whose sessions last only as long as this does. Guards log, and no disk cache
// is touched. Every call throws Error as a run does, and returns a session that the next call replaces.
class TrialRunner {
public:
    // `control` must outlive it; it cuts a run short.
    TrialRunner(const SourceSettings& source, const RunControl& control);
    TrialRunner(const TrialRunner&) = delete;
    TrialRunner& operator=(const TrialRunner&) = delete;
    ~TrialRunner();

    std::int64_t samples() const;

    // On all the data, for about a second and at least a few steps.
    std::filesystem::path probe(Pipeline pipeline) const;
    // On this many samples, spread evenly over the data.
    std::filesystem::path run(const Pipeline& pipeline, std::int64_t samples) const;

private:
    std::filesystem::path run(Pipeline pipeline, std::int64_t samples, bool is_brief) const;

    std::shared_ptr<const SampleReader> reader_;
    const RunControl& control_;
    std::filesystem::path folder_;
};

}  // namespace feedscope
