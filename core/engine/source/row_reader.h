#pragma once
#include <mutex>

#include "feedscope/source/sample_reader.h"

namespace feedscope {

// The base of sources whose samples are rows of one size in files. They implement only the bulk path.
class RowReader : public SampleReader {
public:
    static constexpr std::int64_t kLargestSample = kGiB;

    const SampleLayout& layout() const noexcept final { return layout_; }
    void read(std::int64_t index, SampleBuffer& buffer) const final;
    void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                   SampleBuffer& scratch) const override = 0;

    // The first call reads every label. It gives 0 if that fails, or "label" is not a scalar integer.
    std::int64_t class_count() const noexcept final;

protected:
    explicit RowReader(SampleLayout layout);

    std::int64_t sample_bytes() const noexcept { return offsets_.back(); }
    std::int64_t offset_of(std::size_t field) const noexcept { return offsets_[field]; }

    // Zeroes the gaps between fields and makes each bool 0 or 1, so that equal samples are equal bytes.
    void tidy(std::byte* sample) const noexcept;

private:
    // The label field of these samples, end to end. Throws DataError.
    virtual void read_labels(std::size_t field, std::span<const std::int64_t> indices,
                             std::byte* labels) const = 0;
    std::int64_t count_classes() const;

    SampleLayout layout_;
    std::vector<std::int64_t> offsets_;  // of each field, and of the end
    mutable std::once_flag counted_;
    mutable std::int64_t classes_ = 0;
};

}  // namespace feedscope
