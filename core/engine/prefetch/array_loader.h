#pragma once
#include <chrono>
#include <memory>
#include <optional>

#include "feedscope/guard/guard_error.h"
#include "feedscope/pick/schedule.h"
#include "feedscope/prefetch/loader_parts.h"
#include "feedscope/trace/loop_records.h"

namespace feedscope {

// Delivers batches in schedule order. A key gives the same bytes whatever the workers, tiers or device.
// One thread at a time may use it, for one epoch at a time.
class ArrayLoader {
    class Engine;

public:
    class Epoch;

    // Throws ConfigError or DeviceError, or DataError for an unreadable first sample.
    explicit ArrayLoader(const LoaderParts& parts) : ArrayLoader(parts, parts.recipe()) {}
    // With the parts' own recipe, if that was needed before.
    ArrayLoader(const LoaderParts& parts, Recipe recipe);

    ArrayLoader(ArrayLoader&&) noexcept;
    ArrayLoader& operator=(ArrayLoader&&) noexcept;
    ~ArrayLoader();

    // Its batches. It must not outlive the loader. A worker's exception is thrown at its batch, and
    // so is a GuardError under the action "stop"; under the others, violations are in the batch's trace.
    // Leaving early stops the workers; after a whole epoch they are already at work on the next.
    Epoch epoch(std::uint64_t epoch, std::int64_t first_step = 0);

    // Empties the VRAM pool and drops the batches in flight. Both fill again from the next batch on.
    void release_vram();
    // For a model that ran out of memory, as the loader does for itself: halves the pool and the prefetch
    // depth for good. False if nothing was left to give, even after one more try.
    bool make_room();

    // The loader looks only while batches are taken; this is for a peak of the model's that it would miss.
    // Empty without a card that works.
    std::optional<DeviceLoad> look_at_card();

    // For a source whose samples have changed: empties every tier, and drops the batches in flight.
    void forget_samples();

    // Tells the workers to stop, as leaving an epoch does, and returns at once.
    void halt();
    // False if they have been told to, and one is still in a read after this long.
    bool settles_within(std::chrono::milliseconds patience);

    // For the end of a run: drops the batches in flight, and returns what was put right while making them,
    // such as a healed block, and any warning that no batch has carried yet.
    Findings take_last_findings();

    // The samples that workers began to read before that time, and are reading still. Any thread may ask.
    std::vector<std::int64_t> reads_begun_before(Nanoseconds time) const;
    // Of some of the rows that workers have transformed so far; none of those of a GPU. Any thread may ask.
    std::vector<TransformRecord> transform_times() const;

    const Recipe& recipe() const noexcept;
    const Schedule& schedule() const noexcept;
    Device& device() const noexcept;
    const Framework& framework() const noexcept;
    bool has_transform() const noexcept;
    // As they stand now, with "auto" and percentages resolved.
    LoaderMode mode() const noexcept;
    const std::string& mode_reason() const noexcept;
    std::int64_t workers() const noexcept;
    std::int64_t prefetch() const noexcept;
    PerTier<std::int64_t> budgets() const noexcept;
    // What a budget's percentage was of.
    PerTier<std::int64_t> available() const noexcept;
    // Of its set-up: where it could not do quite what was asked, and what it chose. Later ones come with the
    // batches' traces.
    const std::vector<std::string>& warnings() const noexcept;
    const std::vector<Decision>& decisions() const noexcept;

private:
    std::unique_ptr<Engine> engine_;
};

class ArrayLoader::Epoch {
public:
    Epoch(const Epoch&) = delete;
    Epoch& operator=(const Epoch&) = delete;
    ~Epoch();

    // Empty at the end. Throws std::logic_error once a later epoch() has replaced this one.
    std::optional<ArrayBatch> next();
    // Whether next() is known to have no more. Shards that are still to be counted may yet turn out to add
    // none.
    bool is_over() const;

private:
    friend class ArrayLoader;
    Epoch(Engine& engine, std::uint64_t epoch, std::int64_t first_step);
    void leave();

    Engine& engine_;
    std::uint64_t number_;  // among the ranges that the loader has given out
    std::uint64_t epoch_;
    std::int64_t step_;  // the next
    bool is_left_ = false;
};

}  // namespace feedscope
