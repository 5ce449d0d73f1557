#pragma once
#include <bitset>
#include <span>
#include <vector>

#include "feedscope/prefetch/array_loader.h"
#include "feedscope/trace/records.h"

// What a session keeps so that the audit can tell whether views change.
namespace feedscope {

// A delivered row, on its way to the host.
struct ChecksumRow {
    PickKey key;
    std::vector<StridedArray> fields;
};

// Follows a few samples through their first deliveries. They are the first that this rank will be given
// again, or simply the first if the sampler cannot say. The loader must outlive it.
class ChecksummedRows {
public:
    explicit ChecksummedRows(const ArrayLoader& loader);

    // Copies the rows that are due, without waiting for the device. `step` counts within the epoch.
    std::vector<ChecksumRow> copy_rows(const ArrayBatch& batch, std::int64_t step, Device& device);

private:
    struct Followed {
        std::int64_t sample = 0;
        std::int64_t deliveries = 0;
    };

    std::vector<std::int64_t> rows_due(std::span<const PickKey> keys, std::int64_t step);
    void recruit(std::span<const PickKey> keys, std::int64_t step);
    Followed* find(std::int64_t sample);

    const Schedule* schedule_;
    std::size_t most_;
    std::int64_t candidates_left_;
    std::vector<Followed> checksummed_;
    std::bitset<4096> sieve_;  // by the low bits of a sample's number, so that most keys cost one look
};

// Once the copies have arrived. Any thread may call it.
ChecksumRecord record_of(const ChecksumRow& row, std::int64_t step);

// Sets the info's random_steps and same_view_chance, by these steps and its own_transform.
void describe_randomness(RunInfo& info, std::span<const StepSettings> steps);

}  // namespace feedscope
