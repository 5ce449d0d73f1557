#pragma once
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/trace/records.h"

namespace feedscope {

// The settings that a session ran with. A program's own dataset has no path, so a synthetic source stands in
// for it. Throws ConfigError if they no longer parse.
inline Pipeline recorded_pipeline(const RunInfo& info) {
    return parse_pipeline(info.pipeline, "/",
                          info.source_kind == "dataset" ? Overrides{"source.kind=synthetic"} : Overrides{});
}

}  // namespace feedscope
