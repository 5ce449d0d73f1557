#include "feedscope/inspect/batch_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"

namespace feedscope {

BatchPlan::BatchPlan(const Pipeline& pipeline)
    : batch_size(pipeline.loader.batch_size),
      augment(pipeline.loader.augment),
      shuffle(pipeline.loader.shuffle),
      drop_last(pipeline.loader.drops_last()),
      seed(pipeline.run.seed),
      step_limit(pipeline.run.steps),
      rank(pipeline.loader.rank),
      world_size(pipeline.loader.world_size) {}

Schedule BatchPlan::schedule(const SampleReader& reader) const {
    return Schedule({reader.likely_size(), batch_size, augment, shuffle, drop_last, seed, step_limit, rank,
                     world_size, std::nullopt, nullptr, reader.shards_to_come()});
}

void drop_skipped(std::vector<PickKey>& keys, const SampleReader& reader, OnError on_error) {
    if (on_error != OnError::Skip) return;
    SampleBuffer sample;
    std::erase_if(keys, [&](const PickKey& key) {
        try {
            reader.read(key.sample, sample);
            return false;
        } catch (const DataError&) {
            return true;
        }
    });
}

BatchPlace recorded_place(const SessionReader& session, std::int64_t step, std::int64_t row) {
    BatchPlace place{.row = row};
    for (const Delivery& delivery : deliveries_at(session, step)) place.keys.push_back(delivery.key);
    if (row < 0 || row >= std::ssize(place.keys))
        throw SessionError(fmt::format("the session lacks the rows of step {}", step));
    return place;
}

std::optional<BatchPlace> planned_place(const BatchPlan& plan, const PickKey& key, const SampleReader& reader,
                                        OnError on_error) {
    std::optional<Schedule> schedule;
    try {
        schedule = plan.schedule(reader);
    } catch (const ConfigError&) {
        // The data does not fill one batch.
        return std::nullopt;
    }
    const Schedule::Time start = schedule->time_at(key.epoch, 0);
    const auto is_in_epoch = [&](std::int64_t place) {
        const auto [step, row] = std::div(place, plan.batch_size);
        return schedule->has_step(step) && row < schedule->rows_in(step);
    };
    std::int64_t position = -1;
    do {
        const Schedule::Time time = schedule->next_use(key.sample, key.epoch, position + 1);
        if (time == Schedule::kBeyondHorizon || !is_in_epoch(static_cast<std::int64_t>(time - start)))
            return std::nullopt;
        position = static_cast<std::int64_t>(time - start);
    } while (schedule->key_at(key.epoch, position) != key);

    const std::int64_t step = position / plan.batch_size;
    BatchPlace place{std::vector<PickKey>(schedule->rows_in(step))};
    schedule->keys_at(key.epoch, step * plan.batch_size, place.keys);
    drop_skipped(place.keys, reader, on_error);
    place.row = std::ranges::find(place.keys, key) - place.keys.begin();
    return place.row < std::ssize(place.keys) ? std::optional(std::move(place)) : std::nullopt;
}

}  // namespace feedscope
