#pragma once
#include <optional>
#include <vector>

#include "feedscope/history/deliveries.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/pipeline/pipeline.h"
#include "feedscope/source/sample_reader.h"

// Which keys make up a batch, by a pipeline or by a session.
namespace feedscope {

// What decides the keys of each step.
struct BatchPlan {
    explicit BatchPlan(const Pipeline& pipeline);

    std::int64_t batch_size;
    std::int64_t augment;
    bool shuffle;
    bool drop_last;
    std::uint64_t seed;
    std::int64_t step_limit;
    std::int64_t rank;
    std::int64_t world_size;

    // Throws as Schedule does.
    Schedule schedule(const SampleReader& reader) const;

    bool operator==(const BatchPlan&) const = default;
};

// Removes those that a loader would skip, for which it reads them all.
void drop_skipped(std::vector<PickKey>& keys, const SampleReader& reader, OnError on_error);

// Where a key is delivered.
struct BatchPlace {
    std::vector<PickKey> keys;  // without those that are skipped
    std::int64_t row = 0;
};

// Throws SessionError.
BatchPlace recorded_place(const SessionReader& session, std::int64_t step, std::int64_t row);

// Empty if the key is skipped, left out of its epoch, or another rank's.
std::optional<BatchPlace> planned_place(const BatchPlan& plan, const PickKey& key, const SampleReader& reader,
                                        OnError on_error);

}  // namespace feedscope
