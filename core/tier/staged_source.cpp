#include "feedscope/tier/staged_source.h"

#include <algorithm>

#include "feedscope/tier/integrity.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostChangesNamed = 3;

}  // namespace

StagedSource::StagedSource(std::shared_ptr<const SampleReader> source, const KeptStage::Options& options)
    : source_(std::move(source)), stage_(options, *source_), states_(source_->size()) {
    set_notes({source_->choices(), source_->warnings()});
}

const KeptStage::Entry* StagedSource::current_entry(std::int64_t sample) const {
    const KeptStage::Entry* const entry = stage_.find(sample);
    if (entry == nullptr || states_[sample] == State::Current) return entry;
    if (entry->version == fingerprint_of(source_->version_of(sample))) {
        states_[sample] = State::Current;
        return entry;
    }
    if (stage_.drop(sample, *entry)) states_[sample] = State::Changed;
    return nullptr;
}

Extent StagedSource::extent(std::int64_t index) const {
    const KeptStage::Entry* const entry = current_entry(index);
    return entry != nullptr ? entry->extent : source_->extent(index);
}

void StagedSource::read(std::int64_t index, SampleBuffer& buffer) const {
    Findings unheard;
    fetch({index}, buffer, unheard);
}

MissReason StagedSource::fetch(const PickKey& key, SampleBuffer& buffer, Findings& findings) const {
    const KeptStage::Entry* const entry = current_entry(key.sample);
    if (entry != nullptr && read_block(*entry, key, buffer, findings)) return MissReason::None;

    std::atomic<State>& state = states_[key.sample];
    State before = State::Changed;
    if (state.compare_exchange_strong(before, State::Unchecked)) warn_of_change(key.sample, findings);
    // It would be refused again, and asking takes a lock that all workers share.
    if (entry == nullptr && (before == State::NoRoom || before == State::TooLarge)) {
        source_->read(key.sample, buffer);
        return before == State::NoRoom ? MissReason::NoRoom : MissReason::TooLarge;
    }
    // Taken before the read, so that a file that changes during it looks changed to the next run.
    const Fingerprint version = fingerprint_of(source_->version_of(key.sample));
    source_->read(key.sample, buffer);
    const std::span bytes(buffer.bytes.data(), layout().bytes_at(buffer.extent));

    if (entry != nullptr) {
        KeptStage::Block& block = *entry->block;
        if (Cid::of(bytes) == block.cid) {
            block.verified = block.segment->blocks().write(block.offset, bytes);
            if (!block.verified) stage_.folder().complain(findings.warnings);
            return MissReason::Evicted;
        }
        stage_.drop(key.sample, *entry);
    }
    const MissReason refusal = stage_.keep(key.sample, version, buffer.extent, bytes, findings.warnings);
    if (refusal != MissReason::None) state = refusal == MissReason::NoRoom ? State::NoRoom : State::TooLarge;
    return entry != nullptr || before == State::Changed ? MissReason::Evicted : MissReason::FirstUse;
}

bool StagedSource::read_block(const KeptStage::Entry& entry, const PickKey& key, SampleBuffer& buffer,
                              Findings& findings) const {
    KeptStage::Block& block = *entry.block;
    // Looked at first: another thread may heal the block while this one reads it.
    const bool was_verified = block.verified;
    const std::span bytes(buffer.reserve(block.bytes), block.bytes);
    buffer.extent = entry.extent;
    buffer.decode_time = 0;
    // What a file that was cut short lacks is zeros in the evidence.
    if (!was_verified) std::fill(bytes.begin(), bytes.end(), std::byte{});
    const bool was_read = block.segment->blocks().read(block.offset, bytes);
    if (was_read && was_verified) return true;

    ++findings.checks[Guard::Integrity];
    std::optional<Violation> violation = check_integrity(bytes, block.cid, key, *source_);
    if (!violation) return block.verified = true;
    if (!block.reported.exchange(true)) findings.violations.push_back(std::move(*violation));
    return false;
}

void StagedSource::warn_of_change(std::int64_t sample, Findings& findings) const {
    const std::int64_t earlier = changes_++;
    if (earlier < kMostChangesNamed) {
        findings.warnings.push_back(origin(sample) +
                                    " has changed since it was staged, so it is read from the source again");
    } else if (earlier == kMostChangesNamed) {
        findings.warnings.emplace_back(
            "more samples have changed since they were staged, and are read from the source again");
    }
}

}  // namespace feedscope
