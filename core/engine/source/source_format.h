#pragma once
#include <cstring>
#include <filesystem>
#include <memory>
#include <string_view>

#include "feedscope/source/reading.h"

namespace feedscope {

// One `kind` of source. Each has a file that defines one of these, and a line in open_source.cpp.
struct SourceFormat {
    std::string_view kind;
    std::string_view description;  // of the data that it reads, for messages
    // Whether "auto" should choose it for a path that exists. Null for a source that takes no path.
    bool (*recognises)(const std::filesystem::path& path);
    std::shared_ptr<SampleReader> (*open)(Reading& reading);
};

extern const SourceFormat kArraysFormat;
extern const SourceFormat kCifarFormat;
extern const SourceFormat kIdxFormat;
extern const SourceFormat kImagesFormat;
extern const SourceFormat kRecordsFormat;
extern const SourceFormat kShardsFormat;
extern const SourceFormat kSyntheticFormat;
extern const SourceFormat kTableFormat;
extern const SourceFormat kTextFormat;
extern const SourceFormat kTokensFormat;

inline Field label_field() {
    return {"label", {Dtype::Int64, {}}};
}

// Zeroes the gap after a first field of `bytes`, so that equal samples are equal runs of bytes.
// Returns where the next field starts.
inline std::byte* end_field(std::byte* sample, std::int64_t bytes) noexcept {
    const std::int64_t next = round_up(bytes, SampleLayout::kAlignment);
    if (next > bytes) std::memset(sample + bytes, 0, next - bytes);
    return sample + next;
}

inline void write_label(std::byte* field, std::int64_t label) noexcept {
    std::memcpy(field, &label, sizeof label);
}

}  // namespace feedscope
