#include "feedscope/setup/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <map>
#include <numeric>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/block/cid.h"
#include "feedscope/block/value_at.h"
#include "feedscope/setup/check_moments.h"
#include "feedscope/source/channels.h"
#include "feedscope/source/field_text.h"
#include "feedscope/source/files/damaged_files.h"

namespace feedscope {
namespace {

// The samples are cut into the same parts for any number of workers, so the sums round the same way.
constexpr std::int64_t kMostParts = 512;
constexpr std::int64_t kMostChannels = 4096;
constexpr std::int64_t kMostReadTogether = 64;

struct Fingerprint {
    std::array<std::uint64_t, 2> content{};  // half of the content id, mixed with the extent
    std::int64_t sample = -1;                // stays so for one that was not read
    std::size_t annotation = 0;              // a hash of its label and mask

    auto operator<=>(const Fingerprint&) const = default;
};

// What `normalize` takes as 1.
double white_of(Dtype dtype) {
    return dtype == Dtype::UInt8 ? 255 : dtype == Dtype::UInt16 ? 65535 : 1;
}

// What one part of the samples holds.
struct Tally {
    std::int64_t bytes = 0;
    std::vector<UnreadableSample> unreadable;
    std::vector<NonFiniteSample> non_finite;
    std::map<std::pair<std::int32_t, std::int32_t>, std::int64_t> sizes;
    std::vector<Moments> channels;

    void take_from(Tally& later) {
        bytes += later.bytes;
        std::move(later.unreadable.begin(), later.unreadable.end(), std::back_inserter(unreadable));
        std::move(later.non_finite.begin(), later.non_finite.end(), std::back_inserter(non_finite));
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
    explicit Checker(const SampleReader& reader)
        : reader_(reader),
          layout_(reader.layout()),
          main_(layout_.main_field()),
          class_field_(class_field_of(layout_)),
          channels_(channels_of(layout_.fields[main_])),
          part_size_(std::max<std::int64_t>(1, divide_up(reader.size(), kMostParts))),
          tallies_(divide_up(reader.size(), part_size_)),
          fingerprints_(reader.size()),
          labels_(class_field_ ? reader.size() : 0, DataCheck::kNoLabel) {}

    CheckProgress progress() const { return {checked_, reader_.size()}; }
    void stop() { stopped_ = true; }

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
            for (std::int64_t first = part * part_size_; first < end && !stopped_; first += together) {
                std::vector<std::int64_t> samples(std::min(together, end - first));
                std::iota(samples.begin(), samples.end(), first);
                if (samples.size() == 1 || !check_together(samples, rows, buffer, tallies_[part])) {
                    for (const std::int64_t sample : samples) check_one(sample, buffer, tallies_[part]);
                }
                checked_ += std::ssize(samples);
            }
        }
    }

    // Once, after the work.
    DataCheck result() {
        Tally all;
        for (Tally& part : tallies_) all.take_from(part);
        DataCheck check{.samples = reader_.size(),
                        .checked = checked_,
                        .bytes = all.bytes,
                        .main_field = layout_.fields[main_].name,
                        .unreadable = std::move(all.unreadable),
                        .non_finite = std::move(all.non_finite),
                        .duplicates = duplicates(),
                        .warnings = reader_.warnings(),
                        .labels = std::move(labels_)};
        for (const Field& field : layout_.fields) check.fields.push_back({field.name, type_text(field)});
        for (const SourceChoice& choice : reader_.choices()) check.choices.push_back(choice.to_string());
        if (class_field_) check.classes = count_classes(check.labels, reader_.class_names());
        for (const auto& [size, count] : all.sizes) check.sizes.push_back({size.first, size.second, count});
        std::stable_sort(check.sizes.begin(), check.sizes.end(),
                         [](const SizeCount& a, const SizeCount& b) { return a.count > b.count; });
        set_levels(all.channels, check);
        return check;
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
            look_at(samples[i], rows.data() + i * bytes, {}, tally);
        return true;
    }

    void check_one(std::int64_t sample, SampleBuffer& buffer, Tally& tally) {
        try {
            reader_.read(sample, buffer);
            look_at(sample, buffer.bytes.data(), buffer.extent, tally);
        } catch (const DataError& error) {
            tally.unreadable.push_back({sample, reader_.origin(sample), error.reason()});
        }
    }

    std::span<const std::byte> field_of(const std::byte* sample, std::size_t field, Extent extent) const {
        return {sample + layout_.offset_of(field, extent),
                static_cast<std::size_t>(layout_.fields[field].bytes_at(extent))};
    }

    void look_at(std::int64_t sample, const std::byte* bytes, Extent extent, Tally& tally) {
        tally.bytes += layout_.bytes_at(extent);
        if (layout_.varies_in_size()) ++tally.sizes[{extent.height, extent.width}];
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

    std::vector<DuplicateGroup> duplicates() {
        std::erase_if(fingerprints_, [](const Fingerprint& print) { return print.sample < 0; });
        std::sort(fingerprints_.begin(), fingerprints_.end());
        std::vector<DuplicateGroup> groups;
        for (auto first = fingerprints_.begin(), end = first; first != fingerprints_.end(); first = end) {
            while (end != fingerprints_.end() && end->content == first->content) ++end;
            if (end - first == 1) continue;
            DuplicateGroup& group = groups.emplace_back();
            for (const Fingerprint& print : std::span(first, end)) {
                group.samples.push_back(print.sample);
                group.origins.push_back(reader_.origin(print.sample));
                group.labels_differ |= print.annotation != first->annotation;
            }
        }
        std::sort(groups.begin(), groups.end(), [](const DuplicateGroup& a, const DuplicateGroup& b) {
            return a.samples[0] < b.samples[0];
        });
        return groups;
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
    const SampleLayout& layout_;
    const std::size_t main_;
    const std::optional<std::size_t> class_field_;
    const std::int64_t channels_;
    const std::int64_t part_size_;
    // Each element of these three is written by one worker alone.
    std::vector<Tally> tallies_;
    std::vector<Fingerprint> fingerprints_;
    std::vector<std::int64_t> labels_;
    std::atomic<std::int64_t> next_part_ = 0;
    std::atomic<std::int64_t> checked_ = 0;
    std::atomic<bool> stopped_ = false;
};

void check_memory_for(std::int64_t samples) {
    constexpr std::int64_t kBytesEach = sizeof(Fingerprint) + sizeof(std::int64_t);
    const std::int64_t available = available_memory();
    if (samples <= available / kBytesEach) return;
    throw ConfigError(fmt::format("checking {} takes {} bytes of memory for each, and {} is available",
                                  format_counted(samples, "sample"), kBytesEach, format_bytes(available)));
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

}  // namespace

DataCheck check_data(const SampleReader& reader, const CheckOptions& options) {
    constexpr std::chrono::milliseconds kInterval(100);
    const Nanoseconds start = now();
    check_memory_for(reader.size());
    Checker checker(reader);
    const std::stop_callback on_stop(options.stop, [&] { checker.stop(); });
    const auto report = [&] {
        if (options.on_progress) options.on_progress(checker.progress());
    };
    const auto work = [&] {
        try {
            checker.work();
        } catch (...) {
            checker.stop();
            throw;
        }
    };

    report();
    std::vector<std::future<void>> workers(
        std::clamp<std::int64_t>(options.workers.value_or(usable_cpus()), 1, kMostParts));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) {
        while (worker.wait_for(kInterval) == std::future_status::timeout) report();
        worker.get();
    }
    report();
    DataCheck check = checker.result();
    add_damaged_files(reader, check);
    check.seconds = to_seconds(now() - start);
    return check;
}

}  // namespace feedscope
