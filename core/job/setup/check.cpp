#include "feedscope/setup/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <numeric>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/block/cid.h"
#include "feedscope/block/value_at.h"
#include "feedscope/setup/check_copies.h"
#include "feedscope/setup/check_moments.h"
#include "feedscope/source/channels.h"
#include "feedscope/source/field_text.h"
#include "feedscope/source/files/damaged_files.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/stored_samples.h"

namespace feedscope {
namespace {

// The samples are cut into the same parts for any number of workers, so the sums round the same way.
constexpr std::int64_t kMostParts = 512;
constexpr std::int64_t kMostChannels = 4096;
constexpr std::int64_t kMostReadTogether = 64;
// In levels. JPEG moves those of a plain picture by one or two.
constexpr int kBlankRange = 4;

// What `normalize` takes as 1.
double white_of(Dtype dtype) {
    return dtype == Dtype::UInt8 ? 255 : dtype == Dtype::UInt16 ? 65535 : 1;
}

// What one part of the samples holds.
struct Tally {
    std::int64_t bytes = 0;
    std::vector<UnreadableSample> unreadable;
    std::vector<NonFiniteSample> non_finite;
    std::vector<OddPicture> blank;
    std::vector<std::int64_t> uniform;  // the blank ones that do not vary at all
    std::map<std::pair<std::int32_t, std::int32_t>, std::int64_t> sizes;
    std::vector<Moments> channels;

    void take_from(Tally& later) {
        bytes += later.bytes;
        std::move(later.unreadable.begin(), later.unreadable.end(), std::back_inserter(unreadable));
        std::move(later.non_finite.begin(), later.non_finite.end(), std::back_inserter(non_finite));
        std::ranges::move(later.blank, std::back_inserter(blank));
        std::ranges::copy(later.uniform, std::back_inserter(uniform));
        for (const auto& [size, count] : later.sizes) sizes[size] += count;
        channels.resize(std::max(channels.size(), later.channels.size()));
        for (std::size_t i = 0; i < later.channels.size(); ++i) channels[i].add(later.channels[i]);
        later = {};
    }
};

std::int64_t channels_of(const Field& field) {
    if (has_channels_last(field)) return 1;
    const Shape shape = field.type_at({1, 1}).shape;
    return shape.rank() == 3 && shape[0] >= 1 && shape[0] <= kMostChannels ? shape[0] : 1;
}

std::optional<std::size_t> class_field_of(const SampleLayout& layout) {
    const std::optional<std::size_t> found = layout.find("label");
    if (!found) return found;
    const Field& field = layout.fields[*found];
    const bool is_class =
        !field.has_extent && !is_floating(field.type.dtype) && field.type.shape.element_count() == 1;
    return is_class ? found : std::nullopt;
}

std::vector<ClassCount> count_classes(std::span<const std::int64_t> labels, std::vector<std::string> names) {
    std::map<std::int64_t, ClassCount> by_label;
    for (std::int64_t label = 0; label < std::ssize(names); ++label)
        by_label[label].name = std::move(names[label]);
    for (const std::int64_t label : labels) {
        if (label != DataCheck::kNoLabel) ++by_label[label].count;
    }
    std::vector<ClassCount> classes;
    classes.reserve(by_label.size());
    for (auto& [label, found] : by_label) classes.push_back({label, std::move(found.name), found.count});
    return classes;
}

class Checker {
public:
    Checker(const SampleReader& reader, CheckCrew& crew)
        : reader_(reader),
          crew_(crew),
          layout_(reader.layout()),
          main_(layout_.main_field()),
          class_field_(class_field_of(layout_)),
          channels_(channels_of(layout_.fields[main_])),
          has_pictures_(holds_pictures(layout_)),
          part_size_(std::max<std::int64_t>(1, divide_up(reader.size(), kMostParts))),
          tallies_(divide_up(reader.size(), part_size_)),
          fingerprints_(reader.size()),
          labels_(class_field_ ? reader.size() : 0, DataCheck::kNoLabel),
          extents_(layout_.varies_in_size() ? reader.size() : 0),
          sketches_(has_pictures_ ? reader.size() : 0) {}

    // Takes parts until there are none. Many threads call it at once.
    void work() {
        SampleBuffer buffer;
        std::vector<std::byte> rows;
        const std::int64_t together =
            layout_.varies_in_size()
                ? 1
                : std::clamp<std::int64_t>(kMiB / (layout_.bytes_at({}) + 1), 1, kMostReadTogether);
        for (std::int64_t part = next_part_++; part < std::ssize(tallies_); part = next_part_++) {
            const std::int64_t end = std::min((part + 1) * part_size_, reader_.size());
            for (std::int64_t first = part * part_size_; first < end && !crew_.stopped(); first += together) {
                std::vector<std::int64_t> samples(std::min(together, end - first));
                std::iota(samples.begin(), samples.end(), first);
                if (samples.size() == 1 || !check_together(samples, rows, buffer, tallies_[part])) {
                    for (const std::int64_t sample : samples) check_one(sample, buffer, tallies_[part]);
                }
                crew_.advance(std::ssize(samples));
            }
        }
    }

    // Once, after the work.
    DataCheck result() {
        Tally all;
        for (Tally& part : tallies_) all.take_from(part);
        DataCheck check{.samples = reader_.size(),
                        .checked = crew_.done(),
                        .bytes = all.bytes,
                        .main_field = layout_.fields[main_].name,
                        .unreadable = std::move(all.unreadable),
                        .non_finite = std::move(all.non_finite),
                        .has_pictures = has_pictures_,
                        .blank = std::move(all.blank),
                        .tiny = tiny_pictures(),
                        .warnings = reader_.warnings(),
                        .labels = std::move(labels_)};
        for (const Field& field : layout_.fields) check.fields.push_back({field.name, type_text(field)});
        for (const SourceChoice& choice : reader_.choices()) check.choices.push_back(choice.to_string());
        if (class_field_) check.classes = count_classes(check.labels, reader_.class_names());
        for (const auto& [size, count] : all.sizes) check.sizes.push_back({size.first, size.second, count});
        std::stable_sort(check.sizes.begin(), check.sizes.end(),
                         [](const SizeCount& a, const SizeCount& b) { return a.count > b.count; });
        set_levels(all.channels, check);
        // Boards, label maps and drawings of 0 and 1 use few levels on purpose.
        if (2 * std::ssize(check.blank) > check.checked)
            std::erase_if(check.blank, [&](const OddPicture& each) {
                return !std::ranges::binary_search(all.uniform, each.sample);
            });
        check.extents = std::move(extents_);
        return check;
    }

    // Likewise.
    SamplePrints take_prints() {
        std::erase_if(fingerprints_, [](const Fingerprint& print) { return print.sample < 0; });
        std::ranges::sort(fingerprints_);
        return {std::move(fingerprints_), std::move(sketches_)};
    }

private:
    // False if any of them is unreadable.
    bool check_together(std::span<const std::int64_t> samples, std::vector<std::byte>& rows,
                        SampleBuffer& scratch, Tally& tally) {
        const std::size_t bytes = layout_.bytes_at({});
        rows.resize(samples.size() * bytes);
        try {
            reader_.read_many(samples, rows.data(), scratch);
        } catch (const DataError&) {
            return false;
        }
        for (std::size_t i = 0; i < samples.size(); ++i)
            look_at(samples[i], rows.data() + i * bytes, {}, scratch.resample, tally);
        return true;
    }

    void check_one(std::int64_t sample, SampleBuffer& buffer, Tally& tally) {
        try {
            reader_.read(sample, buffer);
            look_at(sample, buffer.bytes.data(), buffer.extent, buffer.resample, tally);
        } catch (const DataError& error) {
            tally.unreadable.push_back({sample, reader_.origin(sample), error.reason()});
        }
    }

    std::span<const std::byte> field_of(const std::byte* sample, std::size_t field, Extent extent) const {
        return {sample + layout_.offset_of(field, extent),
                static_cast<std::size_t>(layout_.fields[field].bytes_at(extent))};
    }

    void look_at(std::int64_t sample, const std::byte* bytes, Extent extent, ResampleScratch& scratch,
                 Tally& tally) {
        tally.bytes += layout_.bytes_at(extent);
        if (layout_.varies_in_size()) {
            ++tally.sizes[{extent.height, extent.width}];
            extents_[sample] = extent;
        }
        if (has_pictures_) {
            const StoredPicture picture(layout_, bytes, extent);
            if (picture.varies_by_at_most(kBlankRange)) {
                if (picture.varies_by_at_most(0)) tally.uniform.push_back(sample);
                tally.blank.push_back({sample, reader_.origin(sample), picture.size()});
            } else if (picture.can_be_sketched()) {
                sketches_[sample] = picture.sketch(scratch);
            }
        }
        if (class_field_) {
            labels_[sample] = static_cast<std::int64_t>(value_at<long double>(
                layout_.fields[*class_field_].type.dtype, field_of(bytes, *class_field_, extent).data(), 0));
        }
        fingerprints_[sample] = fingerprint_of(sample, bytes, extent);
        if (auto found = first_non_finite(sample, bytes, extent))
            tally.non_finite.push_back(std::move(*found));

        const std::span<const std::byte> main = field_of(bytes, main_, extent);
        const Dtype dtype = layout_.fields[main_].type.dtype;
        const std::int64_t plane = std::ssize(main) / channels_;
        tally.channels.resize(channels_);
        for (std::int64_t i = 0; i < channels_; ++i)
            tally.channels[i].add(Moments::of(dtype, main.data() + i * plane, plane / size_of(dtype)));
    }

    Fingerprint fingerprint_of(std::int64_t sample, const std::byte* bytes, Extent extent) const {
        Fingerprint print{.sample = sample};
        const Cid cid = Cid::of(field_of(bytes, main_, extent));
        std::memcpy(print.content.data(), cid.digest.data(), sizeof print.content);
        print.content[0] ^= static_cast<std::uint64_t>(extent.width);
        for (const std::string_view name : {"label", "mask"}) {
            const std::optional<std::size_t> field = layout_.find(name);
            if (!field) continue;
            const std::span<const std::byte> value = field_of(bytes, *field, extent);
            print.annotation ^=
                std::hash<std::string_view>()({reinterpret_cast<const char*>(value.data()), value.size()});
        }
        return print;
    }

    std::optional<NonFiniteSample> first_non_finite(std::int64_t sample, const std::byte* bytes,
                                                    Extent extent) const {
        for (std::size_t field = 0; field < layout_.fields.size(); ++field) {
            const Dtype dtype = layout_.fields[field].type.dtype;
            if (!is_floating(dtype)) continue;
            const std::span<const std::byte> values = field_of(bytes, field, extent);
            for (std::int64_t i = 0, size = std::ssize(values) / size_of(dtype); i < size; ++i) {
                const auto value = value_at<double>(dtype, values.data(), i);
                if (std::isfinite(value)) continue;
                const char* const infinity = value > 0 ? "Inf" : "-Inf";
                return NonFiniteSample{sample, reader_.origin(sample), layout_.fields[field].name, i,
                                       std::isnan(value) ? "NaN" : infinity};
            }
        }
        return std::nullopt;
    }

    // Far smaller than the others, where a set of icons is not.
    std::vector<OddPicture> tiny_pictures() const {
        constexpr std::int32_t kTinySide = 64;
        const auto shorter = [](Extent size) { return std::min(size.height, size.width); };
        std::vector<std::int32_t> sides;
        for (const Extent size : extents_) {
            if (size != Extent()) sides.push_back(shorter(size));
        }
        std::vector<OddPicture> tiny;
        if (!has_pictures_ || sides.empty()) return tiny;
        const auto median = sides.begin() + std::ssize(sides) / 2;
        std::ranges::nth_element(sides, median);
        for (std::int64_t sample = 0; const Extent size : extents_) {
            if (size != Extent() && shorter(size) < kTinySide && 4 * shorter(size) < *median)
                tiny.push_back({sample, reader_.origin(sample), size});
            ++sample;
        }
        return tiny;
    }

    void set_levels(std::span<const Moments> channels, DataCheck& check) const {
        if (std::all_of(channels.begin(), channels.end(), [](Moments each) { return each.count == 0; }))
            return;
        const double white = white_of(layout_.fields[main_].type.dtype);
        for (const Moments& channel : channels) {
            check.mean.push_back(channel.mean / white);
            check.deviation.push_back(channel.deviation() / white);
        }
    }

    const SampleReader& reader_;
    CheckCrew& crew_;
    const SampleLayout& layout_;
    const std::size_t main_;
    const std::optional<std::size_t> class_field_;
    const std::int64_t channels_;
    const bool has_pictures_;
    const std::int64_t part_size_;
    // Each element of these five is written by one worker alone.
    std::vector<Tally> tallies_;
    std::vector<Fingerprint> fingerprints_;
    std::vector<std::int64_t> labels_;
    std::vector<Extent> extents_;
    std::vector<std::optional<Sketch>> sketches_;
    std::atomic<std::int64_t> next_part_ = 0;
};

void check_memory_for(const SampleReader& reader) {
    const std::int64_t each =
        holds_pictures(reader.layout()) ? 200 : sizeof(Fingerprint) + sizeof(std::int64_t);
    const std::int64_t available = available_memory();
    if (reader.size() <= available / each) return;
    throw ConfigError(fmt::format("checking {} takes {} bytes of memory for each, and {} is available",
                                  format_counted(reader.size(), "sample"), each, format_bytes(available)));
}

// Makes findings of what a run only warns of. Their samples have no numbers.
void add_damaged_files(const SampleReader& reader, DataCheck& check) {
    const auto* files = dynamic_cast<const DamagedFiles*>(&reader);
    if (files == nullptr) return;
    for (const DamagedFile& damaged : files->damaged_files()) {
        check.unreadable.push_back({-1, damaged.file, damaged.reason});
        std::erase(check.warnings, damaged.warning());
    }
}

// Pictures may differ in size. Anything else would only seem to share nothing.
void check_comparable(const SampleLayout& own, const SampleLayout& other) {
    const std::string expected = type_text(own.fields[own.main_field()]);
    const std::string found = type_text(other.fields[other.main_field()]);
    if (found != expected && !(holds_pictures(own) && holds_pictures(other)))
        throw ConfigError(fmt::format("expected samples of {}, found {}", expected, found));
}

CheckedSplit check_split(const SourceSettings& source, const SampleLayout& own, CopyFinder& copies,
                         CheckCrew& crew) {
    CheckedSplit split{source.path};
    try {
        const std::shared_ptr<const SampleReader> other = open_source(source);
        check_comparable(own, other->layout());
        check_memory_for(*other);
        Checker checker(*other, crew);
        crew.run("Reading " + split.name(), other->size(), [&] { checker.work(); });
        SamplePrints prints = checker.take_prints();
        split.compared = std::ssize(prints.exact);
        if (split.compared == 0 && !crew.stopped()) split.why_not = "none of its samples is readable";
        split.shared = copies.shared_with(*other, std::move(prints), split.name());
    } catch (const Error& error) {
        split.why_not = error.what();
    }
    return split;
}

}  // namespace

std::string CheckProgress::to_string() const {
    return fmt::format("{}{} of {}", task.empty() ? "" : task + ": ",
                       format_count(static_cast<double>(checked)), format_counted(samples, "sample"));
}

DataCheck check_data(const SampleReader& reader, const CheckOptions& options) {
    const Nanoseconds start = now();
    check_memory_for(reader);
    // Each thread has one request in flight.
    constexpr std::int64_t kRemoteThreads = 32;
    CheckOptions settled = options;
    if (!options.workers && reader.stored() != nullptr && reader.stored()->is_remote())
        settled.workers = std::max<std::int64_t>(usable_cpus(), kRemoteThreads);
    CheckCrew crew(settled);
    Checker checker(reader, crew);
    crew.run("", reader.size(), [&] { checker.work(); });
    DataCheck check = checker.result();

    CopyFinder copies(reader, checker.take_prints(), crew);
    check.duplicates = copies.duplicates();
    check.near_duplicates = copies.near_duplicates();
    for (Likeness& each : check.near_duplicates)
        each.labels_differ =
            !check.labels.empty() && check.labels[each.sample] != check.labels[each.other_sample];
    for (const SourceSettings& split : options.splits) {
        if (!crew.stopped()) check.splits.push_back(check_split(split, reader.layout(), copies, crew));
    }
    check.undecided = copies.undecided();
    check.was_stopped = crew.stopped();
    add_damaged_files(reader, check);
    check.seconds = to_seconds(now() - start);
    return check;
}

}  // namespace feedscope
