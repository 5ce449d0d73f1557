#include "feedscope/source/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_folder.h"
#include "feedscope/source/open_source.h"
#include "feedscope/source/unicode_text.h"
#include "feedscope/store/s3.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

bool are_alike(const fs::path& one, const fs::path& other) {
    if (is_folder(one) || is_folder(other)) return is_folder(one) && is_folder(other);
    const std::string_view kind = kind_by_name(one.native());
    return is_there(one) &&
           (kind.empty() ? one.extension() == other.extension() : kind == kind_by_name(other.native()));
}

// A web server cannot be listed, but a table's training split has a name that can be guessed.
std::vector<std::string> names_beside(const fs::path& part, const fs::path& own) {
    if (!is_on_web(own.native())) return names_in(part.parent_path());
    if (kind_by_name(own.native()) != "table") return {};
    std::string name = part.filename();
    for (const std::string& word : words_of(name)) {
        if (split_of(word) > Split::Training)
            return {name.replace(lower_case(name).find(word), word.size(), "train")};
    }
    return {};
}

// With the same way down from each as from `part` to `own`.
std::vector<fs::path> training_beside(const fs::path& part, const fs::path& own) {
    const std::string name = part.filename();
    std::vector<fs::path> found;
    std::vector<fs::path> namesakes;  // iris_train.csv, for iris_val.csv
    std::vector<fs::path> plain;
    for (const std::string& other : names_beside(part, own)) {
        if (other == name || split_of(other) != Split::Training) continue;
        if (split_of(name) == Split::Training && lower_case(fs::path(other).stem().native()) != "train")
            continue;
        // Further up, "train" is as likely to be part of another project's name.
        if (part != own && !without_split(other).empty() && without_split(other) != without_split(name))
            continue;
        fs::path split = part.parent_path() / other;
        for (const fs::path& below : own.lexically_relative(part)) {
            if (below != ".") split /= below == name ? fs::path(other) : below;
        }
        if (!are_alike(split, own)) continue;
        found.push_back(split);
        if (without_split(fs::path(other).stem().native()).empty()) plain.push_back(split);
        if (without_split(other) == without_split(name)) namesakes.push_back(split);
    }
    if (!namesakes.empty()) return namesakes;
    return plain.empty() ? found : plain;
}

Training training_at(const fs::path& split, const fs::path& own, const TrainingReader& read) {
    try {
        if (const std::optional<Training> found = are_alike(split, own) ? read(split, true) : std::nullopt)
            return *found;
        const OpenedSource other = draft_source({.path = split});
        if (other.reader->class_count() > 0 || !other.reader->class_names().empty())
            return {other.reader->class_names(), other.reader->class_count()};
    } catch (const Error& error) {
        throw ConfigError(fmt::format("source.classes: {}", error.what()));
    }
    throw ConfigError(fmt::format("source.classes: {} has no classes", split.string()));
}

// A folder that is just called "train", beside `own` or the folder that it lies in; for a folder, such a
// table.
fs::path training_of_another_kind(const fs::path& own) {
    for (const fs::path& part : {own, own.parent_path()}) {
        if (part != own && split_of(part.filename().native()) == Split::None) break;
        for (const std::string& name : names_in(part.parent_path())) {
            const fs::path split = part.parent_path() / name;
            if (split_of(name) != Split::Training || !without_split(split.stem().native()).empty()) continue;
            if (is_folder(own) ? kind_by_name(name) == "table" : is_folder(split)) return split;
        }
    }
    return {};
}

std::vector<std::string> as_names(const Training& training) {
    constexpr std::int64_t kMostClasses = 100'000;
    std::vector<std::string> names = training.classes;
    if (names.empty() && training.class_count <= kMostClasses) {
        while (std::ssize(names) < training.class_count) names.push_back(std::to_string(names.size()));
    }
    return names;
}

}  // namespace

std::vector<fs::path> training_candidates(const fs::path& own) {
    fs::path part = own;
    for (int level = 0; level < 3 && part.has_filename(); ++level, part = part.parent_path()) {
        if (std::vector<fs::path> found = training_beside(part, own); !found.empty()) return found;
        if (split_of_path(part.filename()) == Split::Training) break;
    }
    return {};
}

std::optional<Training> or_of_another_kind(Reading& reading, std::span<const std::string> own,
                                           std::optional<Training> training) {
    const fs::path& path = reading.settings.path;
    if (training && is_folder(path)) training->classes = as_names(*training);
    if ((training && (!training->is_inferred || is_folder(path))) || split_of_path(path) == Split::Training)
        return training;
    const fs::path split = training_of_another_kind(path);
    Training other;
    try {
        if (!split.empty())
            other.classes =
                is_folder(split) ? classes_of_split(split) : as_names(training_at(split, path, {}));
    } catch (const Error&) {
        return training;  // it has no classes
    }
    if (!are_related(own, other.classes, split_of_path(path) > Split::Training)) return training;
    if (training && !training->label.empty()) {
        if (as_names(*training) == other.classes) return training;
        reading.refuse(fmt::format(
            "{} and {} number its classes differently; set source.classes to the one that you train on",
            split.string(), reading.settings.classes_of.string()));
    }
    reading.settings.classes_of = split;
    reading.chose("classes", "the training split, which this one follows");
    return other;
}

std::optional<Training> find_training(Reading& reading, const fs::path& own, const TrainingReader& read) {
    SourceSettings& settings = reading.settings;
    if (!settings.classes_of.empty()) {
        reading.chose("classes");
        return training_at(settings.classes_of, own, read);
    }
    const bool is_held_out = split_of_path(own) > Split::Training;
    const bool is_listed = !settings.class_names.empty();
    std::optional<Training> found;
    fs::path place;
    for (const fs::path& split : training_candidates(own)) {
        std::optional<Training> training;
        try {
            training = read(split, is_held_out);
        } catch (const Error& error) {
            if (!is_held_out || is_listed) continue;
            reading.refuse(
                fmt::format("its classes are numbered as in training, which cannot be read ({}); mend that, "
                            "or set source.classes to their names, or to this split's own path",
                            error.what()));
        }
        if (!training) continue;
        if (found && !is_listed &&
            (found->classes != training->classes || found->columns != training->columns)) {
            reading.refuse(fmt::format(
                "its training split may be {} or {}, which differ; set source.classes to one of them",
                place.string(), split.string()));
        }
        if (!found) std::tie(found, place) = std::pair(training, split);
    }
    if (is_listed) {
        if (!found) found.emplace();
        found->classes = settings.class_names;
        reading.chose("classes");
    } else if (found) {
        settings.classes_of = place;
        found->is_inferred = true;
        reading.chose("classes", "the training split, which this one follows");
    }
    return found;
}

bool are_related(std::span<const std::string> own, std::span<const std::string> trained, bool is_certain) {
    std::set<std::string> known;
    for (const std::string& name : trained) known.insert(gist_of(name));
    const auto shared =
        std::ranges::count_if(own, [&](const std::string& name) { return known.contains(gist_of(name)); });
    return is_certain ? shared > 0 : 2 * shared > std::ssize(own);
}

ClassNumbers number_classes(Reading& reading, std::span<const std::string> own,
                            const std::optional<Training>& training) {
    if (const fs::path& path = reading.settings.path;
        !training && !reading.is_draft && is_on_web(path.native()) && split_of_path(path) > Split::Training) {
        reading.refuse(
            "its classes are numbered as in training, which a web server cannot be searched for; set "
            "source.classes to the training split's URL, to their names, or to this split's own URL");
    }
    ClassNumbers classes{.names = training ? training->classes : std::vector<std::string>(), .numbers = {}};
    std::map<std::string, std::int64_t> exact;
    std::multimap<std::string, std::int64_t> loose;
    for (std::int64_t number = 0; const std::string& name : classes.names) {
        exact.emplace(name, number);
        // A single character is what it is.
        if (name.size() > 1) loose.emplace(gist_of(name), number);
        ++number;
    }
    std::vector<std::string> extra;
    for (const std::string& name : own) {
        if (exact.contains(name)) continue;
        const std::string gist = gist_of(name);
        const bool is_respelled = reading.settings.kind != "text" && loose.count(gist) == 1;
        if (is_respelled) exact.emplace(name, loose.find(gist)->second);
        if (!is_respelled) extra.push_back(name);
    }
    std::ranges::sort(extra);
    if (!extra.empty() && !reading.settings.class_names.empty())
        reading.refuse(
            fmt::format("it has {}, which source.classes lacks; add them there", some_names(extra)));
    if (!extra.empty() && !classes.names.empty())
        reading.warn(
            fmt::format("training lacks {}, numbered from {} on", some_names(extra), classes.names.size()));
    for (std::string& name : extra) {
        exact.emplace(name, std::ssize(classes.names));
        classes.names.push_back(std::move(name));
    }
    for (const std::string& name : own) classes.numbers.push_back(exact.at(name));
    return classes;
}

std::string gist_of(std::string_view name) {
    std::string gist = folded(name);
    std::erase_if(gist,
                  [](char c) { return std::string_view(" \t\r\n_").find(c) != std::string_view::npos; });
    while (gist.ends_with('.') || gist.ends_with(',') || gist.ends_with(';')) gist.pop_back();
    return gist;
}

}  // namespace feedscope
