#include "feedscope/tier/cached_source.h"

#include <algorithm>

#include "feedscope/tier/integrity.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostChangesNamed = 3;

class StoredForm final : public SampleReader {
public:
    explicit StoredForm(std::shared_ptr<const SampleReader> source) : source_(std::move(source)) {}

    std::int64_t size() const override { return source_->size(); }
    const SampleLayout& layout() const noexcept override { return layout_; }
    std::string origin(std::int64_t index) const override { return source_->origin(index); }
    void read(std::int64_t index, SampleBuffer& buffer) const override {
        mark_as_stored(buffer, source_->stored()->fetch(index, buffer.bytes));
    }
    // Under another name, so that it does not displace the decoded samples of other runs.
    SourceIdentity identity() const override {
        const SourceIdentity own = source_->identity();
        return {own.name + ", as stored,", own.version};
    }
    std::string version_of(std::int64_t index) const override { return source_->version_of(index); }

private:
    std::shared_ptr<const SampleReader> source_;
    SampleLayout layout_{{{"stored", {Dtype::UInt8, {}}, true}}};
};

}  // namespace

void mark_as_stored(SampleBuffer& buffer, StoredSample sample) {
    const std::int64_t bytes = std::ssize(sample.bytes());
    if (bytes > std::numeric_limits<std::int32_t>::max())
        throw ConfigError("a sample is stored in more than 2 GiB");
    const std::int64_t padded = round_up(bytes, SampleLayout::kAlignment);
    std::fill_n(buffer.reserve(padded) + bytes, padded - bytes, std::byte{});
    buffer.extent = {1, static_cast<std::int32_t>(bytes)};
}

CachedSource::CachedSource(std::shared_ptr<const SampleReader> source, const DiskCache::Options& options,
                           bool keeps_stored)
    : source_(std::move(source)),
      kept_(keeps_stored ? std::make_shared<StoredForm>(source_) : source_),
      cache_(options, *kept_),
      states_(source_->size()) {
    set_notes({source_->choices(), source_->warnings(), source_->store(), source_->kind()});
}

const DiskCache::Entry* CachedSource::current_entry(std::int64_t sample) const {
    const DiskCache::Entry* const entry = cache_.find(sample);
    if (entry == nullptr || states_[sample] == State::Current) return entry;
    if (entry->version == fingerprint_of(source_->version_of(sample))) {
        states_[sample] = State::Current;
        return entry;
    }
    if (cache_.drop(sample, *entry)) states_[sample] = State::Changed;
    return nullptr;
}

Extent CachedSource::extent(std::int64_t index) const {
    const DiskCache::Entry* const entry = current_entry(index);
    if (entry == nullptr) return source_->extent(index);
    if (!keeps_stored()) return entry->extent;
    SampleBuffer stored;
    Findings unheard;
    if (read_block(*entry, {index}, stored, unheard))
        return source_->stored()->extent_of(index, stored_in(stored));
    // The damage is for the read that follows to report.
    if (!unheard.violations.empty()) entry->block->reported = false;
    return source_->extent(index);
}

void CachedSource::read(std::int64_t index, SampleBuffer& buffer) const {
    Findings unheard;
    SampleBuffer stored;
    fetch({index}, keeps_stored() ? stored : buffer, unheard);
    if (keeps_stored()) source_->stored()->decode(index, stored_in(stored), buffer);
}

MissReason CachedSource::fetch(const PickKey& key, SampleBuffer& buffer, Findings& findings,
                               const std::function<void()>& read_source) const {
    const auto read_kept = [&] { read_source ? read_source() : kept_->read(key.sample, buffer); };
    const DiskCache::Entry* const entry = current_entry(key.sample);
    if (entry != nullptr && read_block(*entry, key, buffer, findings)) return MissReason::None;

    std::atomic<State>& state = states_[key.sample];
    State before = State::Changed;
    if (state.compare_exchange_strong(before, State::Unchecked)) warn_of_change(key.sample, findings);
    // It would be refused again, and asking takes a lock that all workers share.
    if (entry == nullptr && (before == State::NoRoom || before == State::TooLarge)) {
        read_kept();
        return before == State::NoRoom ? MissReason::NoRoom : MissReason::TooLarge;
    }
    // Taken before the read, so that a file that changes during it looks changed to the next run.
    const Fingerprint version = fingerprint_of(source_->version_of(key.sample));
    read_kept();
    const std::span bytes(buffer.bytes.data(), kept_->layout().bytes_at(buffer.extent));

    if (entry != nullptr) {
        DiskCache::Block& block = *entry->block;
        if (Cid::of(bytes) == block.cid) {
            block.verified = block.segment->blocks().write(block.offset, bytes);
            if (!block.verified) cache_.folder().complain(findings.warnings);
            return MissReason::Evicted;
        }
        cache_.drop(key.sample, *entry);
    }
    const MissReason refusal = cache_.keep(key.sample, version, buffer.extent, bytes, findings.warnings);
    if (refusal != MissReason::None) state = refusal == MissReason::NoRoom ? State::NoRoom : State::TooLarge;
    return entry != nullptr || before == State::Changed ? MissReason::Evicted : MissReason::FirstUse;
}

bool CachedSource::read_block(const DiskCache::Entry& entry, const PickKey& key, SampleBuffer& buffer,
                              Findings& findings) const {
    DiskCache::Block& block = *entry.block;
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
    std::optional<Violation> violation = check_integrity(bytes, block.cid, key, *kept_);
    if (!violation) return block.verified = true;
    if (!block.reported.exchange(true)) findings.violations.push_back(std::move(*violation));
    return false;
}

void CachedSource::warn_of_change(std::int64_t sample, Findings& findings) const {
    const std::int64_t earlier = changes_++;
    if (earlier < kMostChangesNamed) {
        findings.warnings.push_back(origin(sample) +
                                    " has changed since it was cached, so it is read from the source again");
    } else if (earlier == kMostChangesNamed) {
        findings.warnings.emplace_back(
            "more samples have changed since they were cached, and are read from the source again");
    }
}

}  // namespace feedscope
