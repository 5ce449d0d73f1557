#include "feedscope/run/checksummed_rows.h"

#include <algorithm>
#include <cmath>

#include "feedscope/device/array_copies.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostFollowed = 16;
constexpr std::int64_t kFewestFollowed = 2;
constexpr std::int64_t kBytesOfFollowed = 16 * kMiB;
constexpr std::int64_t kMostDeliveries = 12;
// Later repeats are passed over, so that a checksummed sample's deliveries span several epochs.
constexpr std::int64_t kWatchedRepeats = 3;
constexpr std::int64_t kMostCandidates = 1 << 16;

}  // namespace

ChecksummedRows::ChecksummedRows(const ArrayLoader& loader)
    : schedule_(&loader.schedule()),
      most_(std::clamp(kBytesOfFollowed / std::max<std::int64_t>(loader.recipe().row_bytes(), 1),
                       kFewestFollowed, kMostFollowed)),
      candidates_left_(kMostCandidates) {}

ChecksummedRows::Followed* ChecksummedRows::find(std::int64_t sample) {
    if (!sieve_[sample % sieve_.size()]) return nullptr;
    const auto found = std::ranges::find(checksummed_, sample, &Followed::sample);
    return found == checksummed_.end() ? nullptr : &*found;
}

void ChecksummedRows::recruit(std::span<const PickKey> keys, std::int64_t step) {
    const bool sees_ahead = !schedule_->is_open_ended() && schedule_->sees_ahead();
    for (const PickKey& key : keys) {
        if (checksummed_.size() == most_) return;
        if (key.repeat >= kWatchedRepeats || find(key.sample) != nullptr) continue;
        if (sees_ahead && schedule_->next_use(key.sample, key.epoch, (step + 1) * schedule_->batch_size()) ==
                              Schedule::kBeyondHorizon)
            continue;
        checksummed_.push_back({key.sample});
        sieve_.set(key.sample % sieve_.size());
    }
}

std::vector<std::int64_t> ChecksummedRows::rows_due(std::span<const PickKey> keys, std::int64_t step) {
    if (checksummed_.size() < most_ && candidates_left_ > 0) {
        recruit(keys, step);
        candidates_left_ -= std::ssize(keys);
    }
    std::vector<std::int64_t> rows;
    for (std::int64_t row = 0; row < std::ssize(keys); ++row) {
        Followed* const followed = find(keys[row].sample);
        if (followed == nullptr || keys[row].repeat >= kWatchedRepeats ||
            followed->deliveries == kMostDeliveries)
            continue;
        ++followed->deliveries;
        rows.push_back(row);
    }
    return rows;
}

std::vector<ChecksumRow> ChecksummedRows::copy_rows(const ArrayBatch& batch, std::int64_t step,
                                                    Device& device) {
    std::vector<ChecksumRow> rows;
    for (const std::int64_t row : rows_due(batch.keys, step)) {
        rows.push_back({batch.keys[row]});
        for (const StridedArray& field : batch.fields) {
            if (field.is_readable) rows.back().fields.push_back(own_copy(field.row(row), device));
        }
    }
    return rows;
}

ChecksumRecord record_of(const ChecksumRow& row, std::int64_t step) {
    ChecksumRecord record{step, row.key};
    for (const StridedArray& field : row.fields) {
        if (field.type.bytes() > 0)
            record.checksum =
                checksum_of(std::span(row_major(field).memory.get(), field.type.bytes()), record.checksum);
    }
    return record;
}

void describe_randomness(RunInfo& info, std::span<const StepSettings> steps) {
    info.same_view_chance = info.own_transform ? kCoinToss : 1;
    for (const StepSettings& step : steps) {
        double chance = step.enabled ? chance_of_same_draw(step) : 1;
        // A mix is drawn once for a batch, which may hold all of the followed rows.
        if (step.enabled && transform_spec(step.op).mixes())
            chance = info.batch_size > 1 ? std::pow(chance, 1.0 / (kMostFollowed * kWatchedRepeats)) : 1;
        if (chance == 1) continue;
        info.same_view_chance *= chance;
        info.random_steps += (info.random_steps.empty() ? "" : ", ") + step.op;
    }
}

}  // namespace feedscope
