#include "feedscope/source/shards/shard_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/table/json_fields.h"
#include "feedscope/source/table/table_cells.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Names = std::vector<std::string>;
using Samples = std::span<const std::int64_t>;

constexpr std::size_t kLookedAt = 64;

// Reads small members as text, with one shard open at a time.
class MemberTexts {
public:
    explicit MemberTexts(const ShardIndex& index) : index_(index) {}

    // Throws DataError.
    std::string of(std::int64_t sample, std::string_view extension) {
        constexpr std::int64_t kLongest = 16 * kMiB;
        if (shard_ && shard_->name() != index_.shard_of(sample)) shard_.reset();
        Names names;
        for (const ShardIndex::Member& member : index_.members_of(sample)) {
            names.push_back(index_.name_of(sample, member));
            if (lower_case(index_.extension_of(member).text) != extension) continue;
            std::string text(std::min(member.range.bytes, kLongest), '\0');
            index_.file_of(sample, member, shard_)
                ->read_at(member.range.offset, std::as_writable_bytes(std::span(text)));
            return text;
        }
        throw DataError(
            index_.shard_of(sample),
            fmt::format("expected a member with the extension {:?}, as other samples have, found only {}",
                        extension, fmt::join(names, ", ")));
    }

    JsonFields json_of(std::int64_t sample) {
        const std::optional<JsonFields> fields = json_fields(of(sample, "json"));
        if (!fields) throw DataError(index_.shard_of(sample), "expected a JSON object in its .json member");
        return *fields;
    }

private:
    const ShardIndex& index_;
    std::shared_ptr<const OpenFile> shard_;
};

// Where a label may be.
struct Places {
    Places(const ShardIndex& index, Samples samples) {
        std::set<std::string> found;
        for (const std::int64_t sample : samples) {
            for (const ShardIndex::Member& member : index.members_of(sample)) {
                if (index.extension_of(member).kind == MemberKind::Label)
                    found.insert(lower_case(index.extension_of(member).text));
            }
        }
        extensions.assign(found.begin(), found.end());
        MemberTexts texts(index);
        for (const std::int64_t sample : samples.first(std::min(samples.size(), kLookedAt))) {
            try {
                for (const auto& [key, value] : texts.json_of(sample)) {
                    if (value != kNestedJson && std::ranges::count(keys, key) == 0) keys.push_back(key);
                }
            } catch (const DataError&) {
                continue;
            }
        }
    }

    Names extensions;
    Names keys;
};

// An extension, or a key of the JSON; empty if no member has a label.
std::string choose_place(const Reading& reading, const Places& places) {
    const std::string& wanted = reading.settings.label;
    if (std::ranges::count(places.extensions, wanted) + std::ranges::count(places.keys, wanted) > 0)
        return wanted;
    Names possible = places.extensions;
    if (!wanted.empty()) {
        possible.insert(possible.end(), places.keys.begin(), places.keys.end());
        throw ConfigError(fmt::format("source.label: the samples of {} have no member or JSON key {}{}",
                                      reading.settings.path.string(), in_quotes(wanted),
                                      possible.empty() ? "" : "; they have " + some_names(possible)));
    }
    if (std::ranges::count(possible, "cls") > 0) return "cls";
    if (possible.empty()) {
        for (const std::size_t place : named_as_labels(places.keys)) possible.push_back(places.keys[place]);
        if (std::ranges::count(possible, "label") > 0 && std::ranges::count(possible, "target") == 0)
            return "label";
    }
    if (possible.size() > 1) reading.refuse_labels(possible);
    return possible.empty() ? "" : possible.front();
}

Names read_cells(const ShardIndex& index, Samples samples, const std::string& place, ShardLabels& found) {
    MemberTexts texts(index);
    Names cells(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
        try {
            if (found.extension != "json") {
                cells[i] = trimmed(texts.of(samples[i], place));
                continue;
            }
            for (const auto& [key, value] : texts.json_of(samples[i])) {
                if (key == place && value != kNestedJson) cells[i] = value;
            }
        } catch (const DataError& error) {
            found.faults.emplace(i, error.reason());
        }
    }
    // A .cls member holds a number, unless all of them hold names.
    const auto is_number = [](const std::string& cell) {
        return cell.find_first_not_of("-0123456789") == std::string::npos && number_in(cell);
    };
    const bool has_numbers = found.extension != "json" && std::ranges::any_of(cells, is_number);
    for (std::size_t i = 0; i < cells.size() && has_numbers; ++i) {
        if (is_number(cells[i])) continue;
        found.faults.emplace(i, fmt::format("{}.{}: expected a class number, found {}",
                                            index.key_of(samples[i]), place, in_quotes(cells[i])));
        cells[i].clear();
    }
    return cells;
}

// The first folder in which the keys differ. Empty if they differ in none.
Names folder_cells(const Reading& reading, const ShardIndex& index, Samples samples) {
    const auto folder_of = [&](std::int64_t sample) {
        const std::string_view key = index.key_of(sample);
        return key.substr(0, key.rfind('/') + 1);
    };
    std::string_view shared = folder_of(samples.front());
    for (const std::int64_t sample : samples)
        shared = shared.substr(0, std::ranges::mismatch(shared, folder_of(sample)).in1 - shared.begin());
    const std::size_t start = shared.rfind('/') + 1;
    Names cells;
    for (const std::int64_t sample : samples) {
        const std::string_view below = folder_of(sample).substr(start);
        cells.emplace_back(below.substr(0, below.find('/')));
    }
    const std::set<std::string> distinct(cells.begin(), cells.end());
    const Names folders(distinct.begin(), distinct.end());
    if (folders.size() == 1) return {};
    const bool has_masks = std::ranges::any_of(folders, named_as_masks) &&
                           (folders.size() == 2 || std::ranges::any_of(folders, named_as_pictures));
    if (has_masks || distinct.contains("") || !training_splits_among(folders).empty()) {
        reading.refuse(fmt::format(
            R"(its pictures lie in {}, which are not all classes; unpack it with tar -xf and read the folder, or set )"
            R"(source.label = "none" to read every picture without a label)",
            some_names(folders)));
    }
    return cells;
}

// As 0_mask.png beside 0.jpg.
void refuse_loose_masks(const Reading& reading, const ShardIndex& index, Samples samples) {
    std::set<std::string_view> keys;
    for (const std::int64_t sample : samples.first(std::min(samples.size(), kLookedAt * kLookedAt)))
        keys.insert(index.key_of(sample));
    for (const std::string_view key : keys) {
        const std::size_t end = key.find_last_of("_-");
        if (end == std::string_view::npos || !named_as_masks(key.substr(end)) ||
            !keys.contains(key.substr(0, end)))
            continue;
        reading.refuse(fmt::format(
            R"({} seems to be a mask; unpack it with tar -xf and read the folder, or set source.label = "none" to )"
            "read it as a picture",
            in_quotes(key)));
    }
}

// The shards of a training split may be many files.
std::optional<Training> training_of(Reading& reading, const ShardIndex& index, const Training& own) {
    std::map<fs::path, Names> read_before;
    const auto read = [&](const fs::path& split, bool is_certain) -> std::optional<Training> {
        std::string pattern;
        for (const char each : split.filename().string()) {
            const bool is_digit = each >= '0' && each <= '9';
            pattern += is_digit ? "[0-9]" : std::string(1, each);
        }
        const fs::path all = split.parent_path() / pattern;
        // A web server has no globs.
        if (is_on_web(all.native())) return std::nullopt;
        if (!read_before.contains(all))
            read_before[all] = open_source({.path = all,
                                            .kind = "shards",
                                            .on_error = reading.settings.on_error,
                                            .label = reading.settings.label})
                                   ->class_names();
        return are_related(own.classes, read_before[all], is_certain)
                   ? std::optional(Training{read_before[all]})
                   : std::nullopt;
    };
    const bool is_training = split_of_path(index.shard_of(0)) == Split::Training;
    const bool is_given = !reading.settings.classes_of.empty() || !reading.settings.class_names.empty();
    if (!is_given && (own.classes.empty() || is_training)) return std::nullopt;
    return find_training(reading, index.shard_of(0), read);
}

}  // namespace

ShardLabels read_shard_labels(Reading& reading, const ShardIndex& index, Samples samples) {
    ShardLabels found;
    if (!reading.wants_label()) return found;
    const Places places(index, samples);
    const std::string place = choose_place(reading, places);
    if (place.empty()) {
        const Names cells = folder_cells(reading, index, samples);
        if (cells.empty()) {
            refuse_loose_masks(reading, index, samples);
            reading.note(
                "the samples have no labels; .cls members, or class folders in the tar, would give them");
            return found;
        }
        const std::set<std::string> distinct(cells.begin(), cells.end());
        const Names own(distinct.begin(), distinct.end());
        ClassNumbers numbered = number_classes(
            reading, own, or_of_another_kind(reading, own, training_of(reading, index, {own})));
        found.labels = {.class_count = std::ssize(numbered.names), .names = std::move(numbered.names)};
        for (const std::string& cell : cells)
            found.labels->classes.push_back(
                numbered.numbers[std::ranges::lower_bound(own, cell) - own.begin()]);
        reading.note(fmt::format(R"(the labels are its {}; source.label = "none" leaves them out)",
                                 format_counted(std::ssize(own), "folder")));
        return found;
    }
    found.extension = std::ranges::count(places.extensions, place) > 0 ? place : "json";
    const Names cells = read_cells(index, samples, place, found);
    const LabelCells labels(std::vector<std::string_view>(cells.begin(), cells.end()));
    found.labels =
        labels.numbered(reading, training_of(reading, index, labels.as_training()), in_quotes(place));
    for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
        if (labels.is_missing(i, found.labels->names))
            found.faults.emplace(i, fmt::format("it has no label under {}", in_quotes(place)));
    }
    reading.settings.label = place;
    reading.chose("label");
    return found;
}

}  // namespace feedscope
