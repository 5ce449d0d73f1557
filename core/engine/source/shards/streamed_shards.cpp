#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "feedscope/base/url.h"
#include "feedscope/pick/shardwise_sampler.h"
#include "feedscope/source/shards/passing_copies.h"
#include "feedscope/source/shards/shard_outlook.h"
#include "feedscope/source/shards/shard_sizes.h"
#include "feedscope/source/shards/shards_source.h"
#include "feedscope/source/stored_samples.h"
#include "feedscope/store/give_up.h"
#include "feedscope/store/opening.h"

namespace feedscope {
namespace {

std::string fields_text(const SampleReader& reader) {
    std::string text;
    for (const Field& field : reader.layout().fields)
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", field.name, field.type.to_string());
    return reader.class_names().empty() ? text : text + ", with named classes";
}

// Each shard is a source of its own, read as the first was. The samples are numbered as if all had been
// indexed.
class StreamedShards final : public SampleReader, public StoredSamples {
public:
    StreamedShards(Reading& reading, std::vector<std::string> shards, ShardSizes sizes)
        : shards_(std::move(shards)), sizes_(std::move(sizes)), parts_(shards_.size()) {
        has_given_classes_ = !reading.settings.class_names.empty();
        has_given_masks_ = reading.settings.binary_masks.has_value();
        ShardSupply supply({shards_.front()}, scratch_);
        parts_.front().reader = open_indexed_shards(reading, {shards_.front()}, supply);
        parts_.front().is_ready = true;
        settings_ = reading.settings;
        if (is_listed()) {
            counts_.emplace(sizes_.samples);
        } else {
            counts_.emplace(std::ssize(shards_), [this](std::int64_t wanted) { count(wanted); });
            counts_->add(first().size());
        }
    }

    // Once there is no obstacle.
    void begin() {
        const DownloadPlan plan = plan_downloads(*store_, shards_, settings_.on_error == OnError::Skip);
        passing_.set_room(plan.passing_bytes);
        if (!is_listed()) counts_->estimate_from(ShardwiseSampler::kShardsAtATime, plan.all_over_first_group);
    }

    // Empty if the first shard can speak for all.
    std::string obstacle() {
        if (is_listed() && first().size() != sizes_.samples.front()) return miscount(0, first().size());
        if (layout().find("mask") && !has_given_masks_)
            return "only all shards can tell whether the masks are binary, unless source.binary_masks says "
                   "so";
        if (!settings_.classes_of.empty()) return "source.classes names a split, and not the classes";
        const std::string name = first().origin(0).substr(shards_.front().size());
        const bool may_be_in_class_folder = settings_.label.empty() && name.find('/') != std::string::npos;
        if ((!has_given_classes_ && !first().class_names().empty()) || may_be_in_class_folder)
            return "the labels may be names, which only all shards can number, unless source.classes lists "
                   "them";
        if (!is_listed()) counts_->first_of(ShardwiseSampler::kShardsAtATime);
        return is_sorted_by_class() ? "they are sorted by class, so a few at a time would not mix them" : "";
    }

    std::int64_t size() const override { return counts_->samples(); }
    const SampleLayout& layout() const noexcept override { return first().layout(); }
    std::vector<std::string> class_names() const override { return first().class_names(); }
    const ShardCounts* shards_to_come() const noexcept override { return &*counts_; }

    std::vector<std::string> warnings() const override {
        std::vector<std::string> all = SampleReader::warnings();
        const std::lock_guard lock(mutex_);
        all.insert(all.end(), later_warnings_.begin(), later_warnings_.end());
        return all;
    }

    // Only all shards can tell the largest label.
    std::int64_t class_count() const override {
        std::int64_t count = first().class_count();
        if (has_given_classes_ || count == 0) return count;
        await_first(std::ssize(parts_));
        for (const Part& part : parts_) {
            if (part.fault && !part.is_lost) std::rethrow_exception(part.fault);
            count = std::max(count, part.reader ? part.reader->class_count() : 0);
        }
        return count;
    }

    // It names a listed shard that has not come, or cannot be read, without waiting for it.
    std::string origin(std::int64_t index) const override {
        const std::int64_t shard = counts_->shard_with(index);
        const Part& part = parts_.at(shard);
        index -= counts_->first_of(shard);
        if (part.is_ready && part.reader && index < part.reader->size()) return part.reader->origin(index);
        return fmt::format("{}[{}]", shards_[shard], index);
    }

    Extent extent(std::int64_t index) const override {
        std::vector<std::byte> memory;
        return layout().varies_in_size() ? extent_of(index, fetch(index, memory)) : Extent();
    }
    void read(std::int64_t index, SampleBuffer& buffer) const override { fetch_and_decode(index, buffer); }

    // A kept disk cache knows samples by their origins, so it needs all of them.
    SourceIdentity identity() const override {
        await_first(std::ssize(parts_));
        return first().identity();
    }
    std::string version_of(std::int64_t index) const override {
        const Place place = place_of(index);
        return place.reader.version_of(place.index);
    }

    const StoredSamples* stored() const noexcept override { return this; }
    bool is_remote() const noexcept override { return true; }
    std::vector<Piece> pieces_of(std::int64_t index) const override {
        const Place place = place_of(index);
        std::vector<Piece> pieces = place.reader.stored()->pieces_of(place.index);
        const std::shared_ptr<const OpenFile> copy = passing_.find(place.shard);
        for (Piece& piece : pieces) {
            if (copy && piece.file->remote() != nullptr) piece.file = copy;
        }
        return pieces;
    }
    DataError fault_in(std::int64_t index, std::size_t piece, const DataError& error) const override {
        const Place place = place_of(index);
        return place.reader.stored()->fault_in(place.index, piece, error);
    }
    Extent extent_of(std::int64_t index, StoredSample sample) const override {
        const Place place = place_of(index);
        return place.reader.stored()->extent_of(place.index, sample);
    }
    void decode(std::int64_t index, StoredSample sample, SampleBuffer& buffer) const override {
        const Place place = place_of(index);
        passing_.note_use(place.shard);
        place.reader.stored()->decode(place.index, sample, buffer);
    }

    void prepare(std::span<const std::int64_t> indices) const override {
        std::vector<std::size_t> missing;
        for (const std::int64_t index : indices) {
            if (const std::size_t shard = counts_->shard_with(index); !parts_.at(shard).is_ready)
                missing.push_back(shard);
        }
        await(std::move(missing));
    }

private:
    // Nothing in it changes once it is ready.
    struct Part {
        std::atomic<bool> is_ready = false;
        std::shared_ptr<const IndexedShards> reader;
        std::exception_ptr fault;
        bool is_lost = false;
    };
    struct Place {
        const SampleReader& reader;
        std::int64_t index;
        std::size_t shard;
    };

    const IndexedShards& first() const noexcept { return *parts_.front().reader; }
    bool is_listed() const noexcept { return !sizes_.samples.empty(); }

    bool is_sorted_by_class() const {
        if (!has_classes_in_runs(first().classes())) return false;
        await_first(2);
        return !parts_[1].reader || have_classes_apart(first().classes(), parts_[1].reader->classes());
    }

    void count(std::int64_t wanted) const {
        await_first(wanted);
        if (const std::int64_t counted = counts_->counted(); counted < wanted)
            std::rethrow_exception(parts_[counted].fault);
    }

    void await_first(std::int64_t shards) const {
        std::vector<std::size_t> numbers(shards);
        std::iota(numbers.begin(), numbers.end(), 0);
        await(std::move(numbers));
    }

    void await(std::vector<std::size_t> missing) const {
        if (missing.empty()) return;
        std::ranges::sort(missing);
        missing.erase(std::ranges::unique(missing).begin(), missing.end());
        std::unique_lock lock(mutex_);
        // A forked child must not append to its parent's file.
        if (std::exchange(process_, ::getpid()) != ::getpid()) {
            is_indexing_ = false;
            scratch_.reset();
        }
        const auto may_go_on = [&] {
            std::erase_if(missing, [&](std::size_t shard) { return parts_[shard].is_ready.load(); });
            return missing.empty() || !is_indexing_;
        };
        GiveUp::wait(indexed_, lock, may_go_on, shards_[missing.front()]);
        if (missing.empty()) return;
        is_indexing_ = true;
        lock.unlock();
        const std::exception_ptr gave_up = index(missing);
        lock.lock();
        is_indexing_ = false;
        indexed_.notify_all();
        if (gave_up) std::rethrow_exception(gave_up);
    }

    std::string miscount(std::size_t shard, std::int64_t found) const {
        return fmt::format("{} gives {} for {}, which has {}", sizes_.list,
                           format_counted(sizes_.samples[shard], "sample"), shards_[shard], found);
    }

    Place place_of(std::int64_t index) const {
        const std::size_t shard = counts_->shard_with(index);
        const Part& part = parts_.at(shard);
        if (!part.is_ready) await({shard});
        if (part.fault) std::rethrow_exception(part.fault);
        const std::int64_t own = index - counts_->first_of(static_cast<std::int64_t>(shard));
        if (own >= part.reader->size())
            throw DataError(origin(index), "the shard is damaged before this sample");
        return {*part.reader, own, shard};
    }

    // Returns what interrupted it, if anything did. A failure of the data or the server becomes the shard's.
    std::exception_ptr index(std::span<const std::size_t> numbers) const {
        const Opening opening(store_);
        std::vector<std::string> paths;
        for (const std::size_t number : numbers) paths.push_back(shards_[number]);
        std::optional<ShardSupply> supply;
        std::exception_ptr outage;
        for (const std::size_t number : numbers) {
            Part& part = parts_[number];
            std::vector<std::string> warnings;
            try {
                if (outage) std::rethrow_exception(outage);
                if (!supply) supply.emplace(paths, scratch_);
                part.reader = open_part(number, *supply);
                if (std::shared_ptr<const OpenFile> copy = supply->take_passing();
                    copy && part.reader->stored()->is_remote())
                    passing_.add(number, std::move(copy));
                for (const DamagedFile& damaged : part.reader->damaged_files())
                    warnings.push_back(damaged.warning());
            } catch (const GaveUp&) {
                return std::current_exception();
            } catch (const LostShard& error) {
                part.fault = std::current_exception();
                part.is_lost = true;
                warnings.emplace_back(error.what());
            } catch (const DataError& error) {
                // What would have refused all the data is no reason to skip a shard.
                part.fault = outage = std::make_exception_ptr(ConfigError(error.what()));
            } catch (const Error&) {
                part.fault = outage = std::current_exception();
            } catch (...) {
                return std::current_exception();
            }
            const std::lock_guard lock(mutex_);
            later_warnings_.insert(later_warnings_.end(), warnings.begin(), warnings.end());
            // Shards are then wanted in their order, and the count stops at one that has failed.
            if (std::cmp_equal(number, counts_->counted()) && (part.reader || part.is_lost))
                counts_->add(part.reader ? part.reader->size() : 0);
            part.is_ready = true;
            indexed_.notify_all();
        }
        return nullptr;
    }

    std::shared_ptr<const IndexedShards> open_part(std::size_t number, ShardSupply& supply) const {
        Reading reading{settings_};
        reading.settings.path = shards_[number];
        const std::shared_ptr<const IndexedShards> reader =
            open_indexed_shards(reading, {shards_[number]}, supply);
        if (is_listed() && reader->size() != sizes_.samples[number] &&
            (reader->size() > sizes_.samples[number] || reader->damaged_files().empty()))
            throw ConfigError(miscount(number, reader->size()) + "; mend or remove that list");
        if (fields_text(*reader) == fields_text(first())) return reader;
        throw ConfigError(fmt::format(
            "{}: expected the fields of the first shard ({}), found {}; with source.index_first = "
            "true, all shards are read before their fields are settled",
            shards_[number], fields_text(first()), fields_text(*reader)));
    }

    const std::shared_ptr<RemoteStore> store_ = Opening().store();
    const std::vector<std::string> shards_;
    const ShardSizes sizes_;
    SourceSettings settings_;  // as the first shard settled them
    bool has_given_classes_ = false;
    bool has_given_masks_ = false;
    mutable std::vector<Part> parts_;
    mutable std::optional<ShardCounts> counts_;
    mutable PassingCopies passing_;
    mutable std::vector<std::string> later_warnings_;
    mutable std::mutex mutex_;
    mutable std::condition_variable indexed_;
    mutable pid_t process_ = ::getpid();
    mutable bool is_indexing_ = false;  // by one thread, which alone has the scratch file
    mutable std::optional<ScratchFile> scratch_;
};

}  // namespace

std::shared_ptr<SampleReader> open_streamed_shards(Reading& reading, const std::vector<std::string>& shards) {
    constexpr std::int64_t kGroup = ShardwiseSampler::kShardsAtATime;
    if (!is_url(shards.front()) || std::ssize(shards) <= kGroup || reading.settings.index_first)
        return nullptr;
    const ShardSizes sizes = listed_shard_sizes(shards);
    Reading trial = reading;
    std::shared_ptr<StreamedShards> source;
    std::string obstacle;
    try {
        source = std::make_shared<StreamedShards>(trial, shards, sizes);
        obstacle = source->obstacle();
    } catch (const DataError&) {
        obstacle = "the first cannot be read alone";
    } catch (const ConfigError&) {
        obstacle = "the first few cannot be read one by one";
    }
    if (!obstacle.empty()) {
        reading.note("all shards are indexed before the first batch, since " + obstacle);
        return nullptr;
    }
    source->begin();
    reading = std::move(trial);
    reading.note(fmt::format(
        "the shards are indexed as they are needed, and a shuffled first epoch takes {} at a time, {}",
        kGroup,
        sizes.samples.empty() ? "in their own order, since no sizes.json beside them counts their samples"
                              : "in a random order, by the sizes in " + sizes.list));
    return source;
}

}  // namespace feedscope
