#include "feedscope/source/files/data_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "feedscope/base/text.h"
#include "feedscope/source/shards/shard_paths.h"

namespace feedscope {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) {
    return std::ranges::find(words, word) != words.end();
}

Split split_of_word(std::string_view word) {
    for (const std::string_view ending : {"set", "data", "annot", "images", "labels", "masks"}) {
        if (word.ends_with(ending)) word.remove_suffix(ending.size());
    }
    if (is_among(word, {"train", "training", "trainval", "trn", "tr"})) return Split::Training;
    if (is_among(word, {"val", "valid", "validation", "dev", "eval", "holdout", "heldout"}))
        return Split::Validation;
    return is_among(word, {"test", "testing", "tst", "ts"}) ? Split::Test : Split::None;
}

}  // namespace

std::string extension_of(std::string_view name) {
    if (const std::size_t query = name.find('?', name.find('.')); query != std::string_view::npos)
        name = name.substr(0, query);
    const std::size_t dot = name.find_last_of("./");
    return dot == std::string_view::npos || name[dot] == '/' ? "" : lower_case(name.substr(dot));
}

std::vector<std::string> words_of(std::string_view name) {
    const auto is_small = [](char c) {
        return (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) > 127;
    };
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    std::vector<std::string> words;
    for (char before = ' '; const char each : name) {
        const bool goes_on = is_capital(before) || (is_small(before) && is_small(each));
        before = each;
        if (!is_small(each) && !is_capital(each)) continue;
        (goes_on ? words.back() : words.emplace_back()) += lower_case({&each, 1});
    }
    return words;
}

bool has_word(std::string_view name, Words words) {
    return std::ranges::any_of(words_of(name),
                               [&](const std::string& word) { return is_among(word, words); });
}

Split split_of(std::string_view name) {
    for (const std::string& word : words_of(name)) {
        if (const Split split = split_of_word(word); split != Split::None) return split;
    }
    return Split::None;
}

Split split_of_path(const std::filesystem::path& path) {
    for (const std::filesystem::path& part : {path, path.parent_path(), path.parent_path().parent_path()}) {
        // Further up, "test" is as likely to be part of a project's name.
        if (part != path && !without_split(part.filename().native()).empty()) continue;
        if (const Split split = split_of(part.filename().native()); split != Split::None) return split;
    }
    return Split::None;
}

bool may_share_split(Split one, Split other) noexcept {
    return one == other || one == Split::None || other == Split::None;
}

std::string without_split(std::string_view name) {
    std::vector<std::string> words = words_of(name);
    std::erase_if(words, [](const std::string& word) { return split_of_word(word) != Split::None; });
    return fmt::to_string(fmt::join(words, "_"));
}

std::vector<std::string> training_splits_among(std::span<const std::string> names) {
    std::vector<std::string> training;
    std::int64_t held_out = 0;
    for (const std::string& name : names) {
        if (split_of(name) == Split::Training) training.push_back(name);
        held_out += split_of(name) > Split::Training ? 1 : 0;
    }
    if (names.size() > 1 && (held_out == 0 || 2 * (held_out + std::ssize(training)) < std::ssize(names)))
        return {};
    // Beside a beaker, a test_tube is a class too.
    const auto pairs_up = [&](const std::string& name) {
        return split_of(name) > Split::Training &&
               std::ranges::count(training, without_split(name), without_split) > 0;
    };
    if (held_out + std::ssize(training) < std::ssize(names) && std::ranges::none_of(names, pairs_up))
        return {};
    for (const std::string& name : training) {
        if (lower_case(name.substr(0, name.find('.'))) == "train") return {name};
    }
    return training;
}

bool named_as_masks(std::string_view name) {
    const std::string lower = lower_case(name);
    return std::ranges::any_of(
               Words{"mask", "annot", "label", "segment", "trimap", "truth"},
               [&](std::string_view part) { return lower.find(part) != std::string::npos; }) ||
           has_word(name, {"gt", "gtfine", "ann", "manual", "target", "targets"}) ||
           is_among(lower, {"seg", "segs", "_seg"});
}

bool named_as_pictures(std::string_view folder) {
    const std::string words = without_split(folder);
    return is_among(words, {"image", "images", "img", "imgs", "pictures", "photos", "jpegimages", "jpg",
                            "jpeg", "png"}) ||
           words.ends_with("_images");
}

bool is_named_as_part(const std::filesystem::path& folder) {
    return named_as_pictures(folder.filename().native()) || split_of_path(folder) != Split::None;
}

bool named_as_id(std::string_view column) {
    const std::vector<std::string> words = words_of(column);
    if (words.empty()) return false;
    return is_among(words.back(), {"id", "uid", "uuid"}) || words.front() == "id" ||
           is_among(without_split(column),
                    {"index", "idx", "unnamed", "rowid", "row_number", "rownames", "serial_no", "passengerid",
                     "customerid", "userid", "imageid", "patientid"});
}

std::vector<std::size_t> named_as_labels(std::span<const std::string> names) {
    std::vector<std::string> plain(names.size());
    std::ranges::transform(names, plain.begin(), without_split);
    std::vector<std::size_t> found;
    const auto add = [&](Words words) {
        for (const std::string_view word : words) {
            for (std::size_t i = 0; i < plain.size(); ++i) {
                if (plain[i] == word) found.push_back(i);
            }
        }
    };
    add({"label", "labels", "target", "targets"});
    const bool is_plain = !found.empty();
    add({"class", "classes", "class_name", "classname", "class_id", "label_id", "label_name"});
    // These may as well be features.
    if (!is_plain) add({"category", "species", "variety", "outcome", "diagnosis", "survived"});
    const auto is = [&](std::string_view letter) {
        return std::ranges::any_of(names,
                                   [&](const std::string& name) { return lower_case(name) == letter; });
    };
    if (found.empty() && !(is("x") && names.size() > 2) && std::ranges::count(plain, "y") == 1) add({"y"});
    return found;
}

std::string_view kind_by_name(std::string_view file) {
    const std::string extension = extension_of(file);
    if (is_among(extension, {".csv", ".tsv", ".jsonl"})) return "table";
    if (is_among(extension, {".npy", ".npz", ".safetensors"})) return "arrays";
    return named_as_tar(file) ? "shards" : "";
}

}  // namespace feedscope
