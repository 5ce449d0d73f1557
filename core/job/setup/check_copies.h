#pragma once
#include "feedscope/setup/check_crew.h"
#include "feedscope/setup/check_index.h"

namespace feedscope {

struct Fingerprint {
    std::array<std::uint64_t, 2> content{};  // half of the content id, mixed with the extent
    std::int64_t sample = -1;                // stays so for one that was not read
    std::size_t annotation = 0;              // a hash of its label and mask

    auto operator<=>(const Fingerprint&) const = default;
};

// What is kept of a source's samples in order to recognise them.
struct SamplePrints {
    std::vector<Fingerprint> exact;               // of those that were read, sorted
    std::vector<std::optional<Sketch>> sketches;  // by sample, if they are pictures; none of a blank one
};

// Finds the equal and the nearly equal among one source's samples, and between them and another's.
class CopyFinder {
public:
    CopyFinder(const SampleReader& reader, SamplePrints prints, CheckCrew& crew);

    std::vector<DuplicateGroup> duplicates() const;
    // Each is like an earlier sample. Of equal ones only the first takes part.
    std::vector<Likeness> near_duplicates();
    std::vector<Likeness> shared_with(const SampleReader& other, SamplePrints prints,
                                      const std::string& name);

    // As in DataCheck, over both of those.
    std::int64_t undecided() const { return undecided_; }

private:
    // Pairs of a sample of `source` and its original among ours, in no order.
    std::vector<std::pair<std::int64_t, std::int64_t>> originals_of(
        const SampleReader& source, std::span<const std::optional<Sketch>> sketches, const std::string& task);

    const SampleReader& reader_;
    SamplePrints prints_;
    CheckCrew& crew_;
    const SketchIndex index_;
    std::atomic<std::int64_t> undecided_ = 0;
};

}  // namespace feedscope
