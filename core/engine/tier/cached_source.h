#pragma once
#include <memory>

#include "feedscope/source/stored_samples.h"
#include "feedscope/tier/disk_cache.h"

namespace feedscope {

// To a cache, a stored sample is a picture of one row. This makes a buffer whose bytes start with one into
// that.
void mark_as_stored(SampleBuffer& buffer, StoredSample sample);
inline StoredSample stored_in(const SampleBuffer& buffer) noexcept {
    return StoredSample(std::span(buffer.bytes).first(buffer.extent.width));
}

// A source behind a disk cache. A sample that the cache has costs a look at its file's dates, once in a
// run, and no read of it. Any other is read from the source and cached, if it fits.
class CachedSource final : public SampleReader {
public:
    // `source` has an identity. Throws ConfigError if the cache's folder cannot be written.
    // If it keeps samples as they are stored, `source` has stored().
    CachedSource(std::shared_ptr<const SampleReader> source, const DiskCache::Options& options,
                 bool keeps_stored = false);

    std::int64_t size() const override { return source_->size(); }
    const SampleLayout& layout() const noexcept override { return source_->layout(); }
    std::int64_t class_count() const override { return source_->class_count(); }
    std::vector<std::string> class_names() const override { return source_->class_names(); }
    std::string origin(std::int64_t index) const override { return source_->origin(index); }
    Extent extent(std::int64_t index) const override;
    void read(std::int64_t index, SampleBuffer& buffer) const override;

    const ShardCounts* shards_to_come() const noexcept override { return source_->shards_to_come(); }

    bool keeps_stored() const noexcept { return kept_ != source_; }
    // Puts the sample in `buffer` as the cache keeps it, and says why the source had to be read: None if the
    // cache served it. If given, `read_source` does that reading. Adds a violation for a damaged block, which
    // it heals, and a warning for a sample that has changed.
    MissReason fetch(const PickKey& key, SampleBuffer& buffer, Findings& findings,
                     const std::function<void()>& read_source = {}) const;

    // Else later runs would serve its frozen answers, and never read it to find out.
    void discard_as_impure() const { cache_.discard(); }

    const SampleReader& source() const noexcept { return *source_; }
    const DiskCache& cache() const noexcept { return cache_; }

private:
    // Of a sample, in this run.
    enum class State : std::uint8_t { Unchecked, Current, Changed, NoRoom, TooLarge };

    const DiskCache::Entry* current_entry(std::int64_t sample) const;
    bool read_block(const DiskCache::Entry& entry, const PickKey& key, SampleBuffer& buffer,
                    Findings& findings) const;
    void warn_of_change(std::int64_t sample, Findings& findings) const;

    std::shared_ptr<const SampleReader> source_;
    std::shared_ptr<const SampleReader> kept_;  // the same samples, in the form that the cache has
    mutable DiskCache cache_;
    mutable std::vector<std::atomic<State>> states_;
    mutable std::atomic<std::int64_t> changes_ = 0;
};

}  // namespace feedscope
