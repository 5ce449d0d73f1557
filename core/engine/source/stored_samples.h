#pragma once
#include <mutex>

#include "feedscope/source/sample_reader.h"
#include "feedscope/store/remote_store.h"

namespace feedscope {

// A sample as its source stores it, in one run of bytes: each of its pieces after that piece's length.
class StoredSample {
public:
    static constexpr std::int64_t kLengthBytes = sizeof(std::int64_t);

    StoredSample() = default;
    explicit StoredSample(std::span<const std::byte> bytes) noexcept : bytes_(bytes) {}

    std::span<const std::byte> bytes() const noexcept { return bytes_; }
    std::span<const std::byte> piece(std::size_t number) const noexcept;

private:
    std::span<const std::byte> bytes_;
};

// The two halves of SampleReader::read(): where a sample's bytes lie, and what they mean. Any thread may call
// it without locking. Its functions throw DataError.
class StoredSamples {
public:
    virtual ~StoredSamples() = default;

    // Whether some pieces may be on a server.
    virtual bool is_remote() const noexcept = 0;
    virtual std::vector<Piece> pieces_of(std::int64_t index) const = 0;
    // The sample's own error, for one that came of reading that piece.
    virtual DataError fault_in(std::int64_t index, std::size_t piece, const DataError& error) const = 0;
    // As SampleReader::read() and extent(). `sample` may lie in the buffer's `encoded`.
    virtual void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const = 0;
    virtual Extent extent_of(std::int64_t /*index*/, StoredSample /*sample*/) const { return {}; }
    // Does at once, for all of these, whatever pieces_of() would have to wait for.
    virtual void prepare(std::span<const std::int64_t> /*indices*/) const {}

    // Into `memory`, which only grows.
    StoredSample fetch(std::int64_t index, std::vector<std::byte>& memory) const;
    // Of what fetch() gives. Only a server that has not told is asked for the bytes.
    std::int64_t size_of(std::int64_t index) const;
    // Begins to fetch these few, which are about to be looked at one by one.
    void expect(std::span<const std::int64_t> indices) const;

protected:
    void fetch_and_decode(std::int64_t index, SampleBuffer& buffer) const;
};

// One sample on its way from the store. Any thread may call it, and dropping it ends its requests.
class SampleFetch {
public:
    SampleFetch(const StoredSamples& samples, std::int64_t index,
                RemoteStore::Use use = RemoteStore::Use::Run)
        : samples_(samples), index_(index), use_(use) {}

    // Only the first call does anything, and no local file stays open. Throws as await() does.
    void start() { start(samples_.pieces_of(index_)); }
    // Into `memory`, which only grows. Throws DataError, StoreError or GaveUp.
    StoredSample await(std::vector<std::byte>& memory);
    // As Transfer::body_bytes(), of all its requests.
    std::optional<std::int64_t> bytes();

private:
    void start(const std::vector<Piece>& pieces);

    const StoredSamples& samples_;
    const std::int64_t index_;
    const RemoteStore::Use use_;
    std::mutex mutex_;
    bool has_started_ = false;
    std::vector<std::shared_ptr<const Transfer>> transfers_;  // null for a piece that is local
};

}  // namespace feedscope
