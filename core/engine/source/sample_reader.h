#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/base/clock.h"
#include "feedscope/block/sample_layout.h"
#include "feedscope/pick/shard_counts.h"
#include "feedscope/resample/resample.h"

namespace feedscope {

class RemoteStore;
class StoredSamples;

// One thread's reusable memory for reading samples. The vectors only ever grow.
struct SampleBuffer {
    std::vector<std::byte> bytes;  // starts with the sample, as its SampleLayout says
    Extent extent;
    Nanoseconds decode_time = 0;  // the part of read() that was computing, not fetching

    std::int64_t stored_bytes = 0;  // what read() fetched, where the reader has stored()

    // If set, read() may leave whatever was in `bytes` outside the window that this gives for a picture.
    std::function<Window(std::size_t field, Extent extent)> wanted;
    // The sample was read before without fault, so a decoder need not go on beyond that window to look for
    // one.
    bool is_known_sound = false;
    // If set, it is shown the file of each picture that has been decoded, and its extent before any
    // shrinking.
    std::function<void(std::span<const std::byte> file, Extent extent)> on_picture;

    std::vector<std::byte> encoded;  // for the reader's own use
    std::vector<std::byte> decoded;  // likewise
    ResampleScratch resample;        // likewise

    std::byte* reserve(std::int64_t size) {
        if (std::ssize(bytes) < size) bytes.resize(size);
        return bytes.data();
    }
};

// What lets a disk cache keep a source's samples for later runs.
struct SourceIdentity {
    std::string name;     // tells it from other sources; empty if its samples may not be kept
    std::string version;  // changes with whatever changes all samples: decode settings, or a file they share
};

// One thing that was settled about how to read the data, by a key or by the data itself.
struct SourceChoice {
    std::string key;     // of [source]; empty where no key says it
    std::string value;   // as TOML
    std::string reason;  // may be empty

    // source.label = "kind" (the only column beside the pictures)
    std::string to_string() const;
};

// What opening the data found.
struct SourceNotes {
    std::vector<SourceChoice> choices;
    std::vector<std::string> warnings;   // of what is left out unasked, damaged or slow
    std::shared_ptr<RemoteStore> store;  // null if no server was named
    std::string kind;                    // empty for a reader that no path was opened for
};

// A source of samples, each a pure function of its index. Any thread may call it without locking.
class SampleReader {
public:
    virtual ~SampleReader() = default;

    // Where shards_to_come() are still being counted, it waits for them all, and throws what reading them
    // does.
    virtual std::int64_t size() const = 0;
    // It waits only for the shards up to that sample's.
    bool has(std::int64_t index) const;
    // Whether size() would wait.
    bool is_uncounted() const noexcept;
    // size(), or for shards that no list counts an estimate. It never waits.
    std::int64_t likely_size() const;
    virtual const SampleLayout& layout() const noexcept = 0;

    // One more than the largest label; 0 without a "label" field. It may wait for shards, as size() does.
    virtual std::int64_t class_count() const { return 0; }

    // By label: the folders' or the texts' names. Empty where the labels were numbers.
    virtual std::vector<std::string> class_names() const { return {}; }

    // What the user should know of data that can be read all the same. Shards to come may add to its end.
    virtual std::vector<std::string> warnings() const { return notes_.warnings; }
    const std::vector<SourceChoice>& choices() const noexcept { return notes_.choices; }
    const std::string& kind() const noexcept { return notes_.kind; }
    const std::shared_ptr<RemoteStore>& store() const noexcept { return notes_.store; }
    // Before the reader is shared.
    void set_notes(SourceNotes notes) { notes_ = std::move(notes); }

    // Where a user finds the sample: a picture's path, or "file[row]".
    virtual std::string origin(std::int64_t index) const = 0;

    // The extent that read() will give, without decoding. Throws DataError.
    virtual Extent extent(std::int64_t /*index*/) const { return {}; }

    // Sets the buffer's bytes, extent and decode_time. Throws DataError.
    virtual void read(std::int64_t index, SampleBuffer& buffer) const = 0;

    // The bulk path, for a layout of one size: the samples end to end in `samples`, each as read() gives it.
    // `scratch` is for the reader's own use. Throws DataError if any of them is unreadable.
    virtual void read_many(std::span<const std::int64_t> indices, std::byte* samples,
                           SampleBuffer& scratch) const;

    // Null unless read() is a fetch and then a decoding, which may be done apart.
    virtual const StoredSamples* stored() const noexcept { return nullptr; }
    // Null unless it has remote shards that are read as training goes.
    virtual const ShardCounts* shards_to_come() const noexcept { return nullptr; }

    // True if read_many() should get whole batches, and only the VRAM pool should keep their rows.
    virtual bool reads_by_batch() const noexcept { return false; }

    // Those that it reads, as far as they may lie outside its path or deep within it.
    virtual std::vector<std::string> files() const { return {}; }

    virtual SourceIdentity identity() const { return {}; }
    // Changes with whatever changes this sample alone, and is found without reading it. Throws DataError.
    virtual std::string version_of(std::int64_t /*index*/) const { return {}; }

private:
    SourceNotes notes_;
};

}  // namespace feedscope
