#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "feedscope/augment/chain.h"
#include "feedscope/base/output_file.h"
#include "feedscope/codec/picture.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

// One pick's main field, recomputed from its key: the bytes that the loader delivers for it.
struct View {
    PickKey key;
    std::string origin;
    std::string field;
    ArrayType stored;
    std::vector<DrawnTransform> transforms;
    ArrayType type;
    std::vector<std::byte> bytes;
    Picture picture;  // at full size, with any normalisation undone
};

// A mix takes the key's batch from the session, if that has it, or else from the pipeline's order.
// Throws ConfigError for a key that the pipeline never makes, or any Error of its source.
View make_view(const Pipeline& pipeline, const PickKey& key, const std::filesystem::path& session = {});

// As .png or .npy, by the extension. Throws Error.
void save_view(const View& view, const std::filesystem::path& file, const OutputRules& rules);

// True if the session has a thumbnail of this key and the row delivered then had other bytes.
bool differs_from_recording(const View& view, const std::filesystem::path& session);

}  // namespace feedscope
