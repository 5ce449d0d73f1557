#pragma once
#include "feedscope/verdict/verdict.h"

namespace feedscope {

enum class StoreLimit { None, Latency, Bandwidth, Throttling, Unknown };

// Why the loop waited for a remote store.
struct StoreWait {
    StoreLimit limit = StoreLimit::None;  // also if it waited mostly for something else, or hardly
    // What that rests on. Its `quickest` is the whole run's.
    Traffic traffic;
    bool is_silence = false;          // most of the waiting fell while no byte came, which tells no limit
    std::int64_t retries_of_run = 0;  // only if they are why so few are in flight
    double reading_ms = 0;            // the loop's waiting meanwhile
    double picks_per_s = 0;           // without a first epoch that has warm ones after it
    std::string scope;                // "epochs 1 to 3"
};

// In the last of `epochs`, which begin with the run's first. Reading ahead moves requests between epochs, so
// where that has few, those before it count too. `costs` are its own, and `opening` is left out.
StoreWait store_wait(const RunInfo& info, std::span<const EpochRecord> epochs, const PerTask<Cost>& costs,
                     const Traffic& opening);
StoreWait store_wait(const SessionReader& session, const RunInfo& info, std::span<const EpochRecord> epochs);

// To follow "limited by": "the store's latency".
std::string_view title_of(StoreLimit limit);
// That of a Verdict's `store`.
StoreLimit store_limit(const Verdict& verdict);

// Has a verdict that blames a stage name the store, if that is what was waited for.
void blame_the_store(const RunInfo& info, const EpochRecord& epoch, const StoreWait& wait, Verdict& verdict);

// What helps against it, beyond the settings that are advised on; a sentence.
std::string_view remedy_for(StoreLimit limit);

}  // namespace feedscope
