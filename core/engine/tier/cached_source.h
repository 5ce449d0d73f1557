#pragma once
#include <memory>

#include "feedscope/tier/disk_cache.h"

namespace feedscope {

// A source behind a disk cache. A sample that the cache has costs a look at its file's dates, once in a
// run, and no read of it. Any other is read from the source and cached, if it fits.
class CachedSource final : public SampleReader {
public:
    // `source` has an identity. Throws ConfigError if the cache's folder cannot be written.
    CachedSource(std::shared_ptr<const SampleReader> source, const DiskCache::Options& options);

    std::int64_t size() const noexcept override { return source_->size(); }
    const SampleLayout& layout() const noexcept override { return source_->layout(); }
    std::int64_t class_count() const noexcept override { return source_->class_count(); }
    std::vector<std::string> class_names() const override { return source_->class_names(); }
    std::string origin(std::int64_t index) const override { return source_->origin(index); }
    Extent extent(std::int64_t index) const override;
    void read(std::int64_t index, SampleBuffer& buffer) const override;

    // As read(), and says why the source had to be read: None if the cache served the sample.
    // Adds a violation for a damaged block, which it heals, and a warning for a sample that has changed.
    MissReason fetch(const PickKey& key, SampleBuffer& buffer, Findings& findings) const;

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
    mutable DiskCache cache_;
    mutable std::vector<std::atomic<State>> states_;
    mutable std::atomic<std::int64_t> changes_ = 0;
};

}  // namespace feedscope
