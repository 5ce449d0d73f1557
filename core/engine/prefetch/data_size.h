#pragma once
#include "feedscope/pick/schedule.h"
#include "feedscope/prefetch/recipe.h"
#include "feedscope/tier/cached_source.h"

namespace feedscope {

// The size of the data. The first question looks at a few pictures, so that a large folder starts at once.
// Its arguments must outlive it.
class DataSize {
public:
    // `cached` and `stored` may be null.
    DataSize(const Recipe& recipe, const Schedule& schedule, const CachedSource* cached,
             const StoredSamples* stored)
        : recipe_(recipe), schedule_(schedule), cached_(cached), stored_(stored) {}

    // Of a typical sample, with the padding that a tier adds.
    std::int64_t decoded_bytes();
    std::int64_t stored_bytes();

    // These are of the decoded data.
    bool fits_in(std::int64_t budget);
    // One that holds all of it, padding included.
    std::int64_t ample_budget();
    std::string to_string();  // "the data (estimated at 2.10 GiB)"

    // The run is about to read these anyway.
    std::vector<std::int64_t> first_picks(std::int64_t most) const;

private:
    bool is_estimated() const { return recipe_.layout().varies_in_size() || schedule_.is_open_ended(); }
    std::vector<std::int64_t> samples_to_measure() const;

    const Recipe& recipe_;
    const Schedule& schedule_;
    const CachedSource* cached_;
    const StoredSamples* stored_;
    std::optional<std::int64_t> decoded_bytes_;
    std::optional<std::int64_t> stored_bytes_;
};

}  // namespace feedscope
