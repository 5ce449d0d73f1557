#pragma once
#include <memory>
#include <string>

#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

// All of these throw DataError, naming the path, or ConfigError; for a server, also StoreError or GaveUp.
namespace feedscope {

// `settings.kind`, or for "auto" the kind told from the data.
std::string source_kind(const SourceSettings& settings);

// Refuses data that has several readings, unless the settings choose one. `disk` is the budget for copies of
// remote shards and arrays.
std::shared_ptr<const SampleReader> open_source(const SourceSettings& settings,
                                                const Budget& disk = TierSettings().disk);

struct OpenedSource {
    std::shared_ptr<const SampleReader> reader;
    SourceSettings settings;  // with every choice spelled out
};

// For a pipeline file that the user will read. A table's rows with empty cells are skipped, and a label that
// cannot be told is left out, where open_source() would refuse.
OpenedSource draft_source(const SourceSettings& settings);

}  // namespace feedscope
