#include "feedscope/record/unfinished_step.h"

#include <fmt/format.h>

#include <algorithm>

namespace feedscope {

void record_unfinished_step(Recorder& recorder, KeptBatch batch) {
    constexpr std::size_t kMostNamed = 16;
    std::vector<std::string> named;
    for (const KeptRow& row : std::span(batch.rows).first(std::min(batch.rows.size(), kMostNamed)))
        named.push_back(fmt::format("{} ({})", row.key.sample, row.origin));
    if (batch.rows.size() > kMostNamed)
        named.push_back(fmt::format("and {} more in the table kept_rows", batch.rows.size() - kMostNamed));
    recorder.add_findings({.warnings = {fmt::format(
                               "step {} had not been seen to finish when the GPU failed; its samples are {}",
                               batch.step, fmt::join(named, ", "))}});
    LoopRecords records;
    records.batches.push_back(std::move(batch));
    recorder.add_loop_records(std::move(records));
}

KeptBatch kept_rows(std::int64_t step, std::span<const PickKey> keys, std::span<const std::string> origins) {
    KeptBatch kept{step};
    for (std::int64_t row = 0; row < std::ssize(keys); ++row)
        kept.rows.push_back({step, row, keys[row], origins[row]});
    return kept;
}

}  // namespace feedscope
