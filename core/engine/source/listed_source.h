#pragma once
#include <memory>
#include <optional>
#include <unordered_map>

#include "feedscope/source/labels.h"

namespace feedscope {

// Samples that are known one by one, from a folder of pictures or from a table. Each vector is empty, or has
// something for every sample.
struct SampleList {
    std::int64_t size = 0;
    std::string version;  // of what all samples depend on, beyond how pictures are decoded

    std::vector<std::string> pictures;
    std::vector<std::string> masks;
    ArrayType feature_type;
    std::vector<std::byte> features;
    std::optional<Labels> labels;

    // Of a table.
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> lines;

    std::unordered_map<std::int64_t, std::string> faults;  // why a sample is unreadable
};

// Its fields are those that it has of `image`, `features`, `label` and `mask`.
std::shared_ptr<SampleReader> open_list(Reading& reading, SampleList list);

}  // namespace feedscope
