#include "feedscope/setup/check_copies.h"

#include <algorithm>
#include <mutex>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// Takes away the sketches of all but the first of equal samples, and lists the others.
std::vector<SketchIndex::Entry> distinct_sketches(SamplePrints& prints) {
    std::vector<SketchIndex::Entry> entries;
    entries.reserve(prints.sketches.size());
    for (std::size_t i = 0; i < prints.exact.size() && !prints.sketches.empty(); ++i) {
        std::optional<Sketch>& sketch = prints.sketches[prints.exact[i].sample];
        if (i > 0 && prints.exact[i].content == prints.exact[i - 1].content) sketch.reset();
        if (sketch) entries.push_back({*sketch, prints.exact[i].sample});
    }
    return entries;
}

// One thread's second look at pictures whose sketches agree.
class CloserLook {
public:
    std::optional<std::int64_t> original_of(const SampleReader& source, std::int64_t sample,
                                            const SampleReader& own,
                                            std::span<const std::int64_t> lookalikes) {
        if (lookalikes.empty()) return std::nullopt;
        const std::optional<StoredPicture> copy = read(source, sample, copy_);
        for (const std::int64_t each : lookalikes) {
            const std::optional<StoredPicture> original = read(own, each, original_);
            if (copy && original && copy->nearly_equals(*original, scratch_)) return each;
        }
        return std::nullopt;
    }

private:
    // Empty if its file has changed for the worse since it was sketched.
    std::optional<StoredPicture> read(const SampleReader& reader, std::int64_t sample, SampleBuffer& buffer) {
        try {
            reader.read(sample, buffer);
        } catch (const DataError&) {
            return std::nullopt;
        }
        const StoredPicture picture(reader.layout(), buffer.bytes.data(), buffer.extent);
        return picture.can_be_sketched() ? std::optional(picture) : std::nullopt;
    }

    SampleBuffer copy_;
    SampleBuffer original_;
    ResampleScratch scratch_;
};

}  // namespace

CopyFinder::CopyFinder(const SampleReader& reader, SamplePrints prints, CheckCrew& crew)
    : reader_(reader), prints_(std::move(prints)), crew_(crew), index_(distinct_sketches(prints_)) {}

std::vector<DuplicateGroup> CopyFinder::duplicates() const {
    const std::vector<Fingerprint>& prints = prints_.exact;
    std::vector<DuplicateGroup> groups;
    for (auto first = prints.begin(), end = first; first != prints.end(); first = end) {
        while (end != prints.end() && end->content == first->content) ++end;
        if (end - first == 1) continue;
        DuplicateGroup& group = groups.emplace_back();
        for (const Fingerprint& print : std::span(first, end)) {
            group.samples.push_back(print.sample);
            group.origins.push_back(reader_.origin(print.sample));
            group.labels_differ |= print.annotation != first->annotation;
        }
    }
    std::ranges::sort(groups, {}, [](const DuplicateGroup& group) { return group.samples[0]; });
    return groups;
}

std::vector<Likeness> CopyFinder::near_duplicates() {
    std::vector<Likeness> found;
    for (const auto& [copy, original] : originals_of(reader_, prints_.sketches, "Comparing pictures"))
        found.push_back({copy, reader_.origin(copy), original, reader_.origin(original)});
    std::ranges::sort(found, {}, &Likeness::sample);
    return found;
}

std::vector<Likeness> CopyFinder::shared_with(const SampleReader& other, SamplePrints prints,
                                              const std::string& name) {
    std::vector<Likeness> found;
    for (const Fingerprint& print : prints.exact) {
        const auto own = std::ranges::lower_bound(prints_.exact, print.content, {}, &Fingerprint::content);
        if (own == prints_.exact.end() || own->content != print.content) continue;
        found.push_back(
            {own->sample, reader_.origin(own->sample), print.sample, other.origin(print.sample), true});
        if (!prints.sketches.empty()) prints.sketches[print.sample].reset();
    }
    for (const auto& [copy, original] : originals_of(other, prints.sketches, "Comparing with " + name))
        found.push_back({original, reader_.origin(original), copy, other.origin(copy)});
    std::ranges::sort(found, {}, &Likeness::other_sample);
    return found;
}

std::vector<std::pair<std::int64_t, std::int64_t>> CopyFinder::originals_of(
    const SampleReader& source, std::span<const std::optional<Sketch>> sketches, const std::string& task) {
    std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
    if (sketches.empty() || crew_.stopped()) return pairs;
    std::mutex mutex;
    std::atomic<std::int64_t> next = 0;
    crew_.run(task, std::ssize(sketches), [&] {
        CloserLook look;
        for (std::int64_t sample = next++; sample < std::ssize(sketches) && !crew_.stopped();
             sample = next++) {
            crew_.advance(1);
            const std::optional<Sketch>& sketch = sketches[sample];
            if (!sketch) continue;
            const SketchIndex::Found near =
                index_.near(*sketch, &source == &reader_ ? sample : reader_.size());
            if (const auto original = look.original_of(source, sample, reader_, near.samples)) {
                const std::lock_guard lock(mutex);
                pairs.emplace_back(sample, *original);
            } else if (near.has_more) {
                ++undecided_;
            }
        }
    });
    return pairs;
}

}  // namespace feedscope
