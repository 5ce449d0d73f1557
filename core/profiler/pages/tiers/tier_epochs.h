#pragma once
#include <map>
#include <span>

#include "feedscope/chart/listing.h"
#include "feedscope/trace/records.h"

// Who served each epoch, and why the source had to.
namespace feedscope {

// A few epochs are rows of bars. More are a chart, in which each column may stand for several.
struct ServedEpochs {
    Listing few;  // has the heading, and says why if there is neither
    std::optional<Chart> many;

    bool operator==(const ServedEpochs&) const = default;
};

ServedEpochs served_epochs(std::span<const EpochRecord> epochs, const RunInfo& info, const RunState& state);

// Counts the picks that the source served, by their reason.
class MissTally {
public:
    void add(const StepRecord& step, const std::vector<PickTrace>& picks, std::uint64_t seed);

    // A column for each of a few epochs; of more, for the first, for `focus` and for all together. A reason's
    // row leads to the latest pick that missed for it.
    Listing listing(std::span<const EpochRecord> epochs, std::int64_t focus) const;

private:
    // None counts the picks whose details were lost.
    template <class Value>
    using PerReason = EnumArray<MissReason, Value, 6>;

    PerReason<std::int64_t> counts_of(std::span<const EpochRecord> epochs) const;

    std::map<std::int64_t, PerReason<std::int64_t>> epochs_;
    PerReason<std::optional<Link>> latest_;
};

}  // namespace feedscope
