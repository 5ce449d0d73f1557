#pragma once
#include "feedscope/prefetch/array_loader.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// What follows from the settings and this machine, for a run that starts now.
RunInfo describe_run(const Pipeline& pipeline);

// With all that the loader knows. `sampler` is null unless the program brought one.
RunInfo describe_run(const Pipeline& pipeline, const Sampler* sampler, const ArrayLoader& loader);

}  // namespace feedscope
