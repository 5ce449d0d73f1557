#pragma once
#include <cstdint>
#include <span>
#include <vector>

// What a watched sample is, apart from its index, which means nothing outside its own loader.
namespace feedscope {

// Both hashes are 0 where they are not known.
struct SampleIdentity {
    std::int64_t epoch = 0;
    std::int64_t sample = 0;
    std::uint64_t name = 0;     // of its file, its key, or its index in the innermost dataset
    std::uint64_t content = 0;  // of its values before they were augmented
};

// The samples that two loaders have in common.
struct Sharing {
    enum class Basis {
        Name,
        Content,
        Doubt  // indices agree, and there are no contents to confirm that
    };

    Basis basis = Basis::Name;
    std::int64_t compared = 0;  // of the second loader's samples
    // Its samples that the first has too: their numbers in the first, and in the second.
    std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
};

// Indices can agree between unrelated datasets, so unless `names_are_sure` the contents must agree too. Equal
// contents alone count only if they are far more common between the two than within each.
Sharing shared_samples(std::span<const SampleIdentity> first, std::span<const SampleIdentity> second,
                       bool names_are_sure);

}  // namespace feedscope
