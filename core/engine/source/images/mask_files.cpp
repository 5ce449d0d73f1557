#include "feedscope/source/images/mask_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "feedscope/base/error.h"
#include "feedscope/source/files/data_names.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_survey.h"

namespace feedscope {
namespace {

using Paths = std::span<const std::string>;

constexpr std::string_view kSeparators = "_-. ";
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::size_t kNone = std::string_view::npos;

std::string_view stem_of(std::string_view path) {
    return without_extension(path.substr(path.rfind('/') + 1));
}

// From `folder` on, with its last slash.
std::string_view way_below(const std::string& folder, std::string_view path) {
    if (!path.starts_with(folder)) return {};
    path.remove_prefix(std::min(path.size(), folder.size() + (folder.ends_with('/') ? 0 : 1)));
    return path.substr(0, path.rfind('/') + 1);
}

// From the last separator on, if a letter follows it.
std::string_view last_word_of(std::string_view stem) {
    const std::size_t start = stem.find_last_of(kSeparators);
    return start == kNone || stem.find_first_of(kLetters, start) == kNone ? "" : stem.substr(start);
}

// "image_" in "image_12".
std::string_view first_word_of(std::string_view stem) {
    const std::size_t digit = stem.find_first_of("0123456789");
    return digit == kNone ? "" : stem.substr(0, digit);
}

std::size_t shared_length(Paths paths, std::string_view (*part_of)(std::string_view)) {
    const std::string_view first = paths.empty() ? "" : part_of(stem_of(paths.front()));
    const auto has_it = [&](const std::string& path) {
        return path.empty() || part_of(stem_of(path)) == first;
    };
    return std::ranges::all_of(paths, has_it) ? first.size() : 0;
}

struct Match {
    std::vector<std::string> masks;
    std::vector<std::int64_t> pictures;
};
using Matches = std::unordered_map<std::string, Match>;  // by the way to them and their stem

// What is left out of the stems before they are compared.
struct Trim {
    std::size_t picture_start = 0;
    std::size_t picture_end = 0;
    std::size_t mask_start = 0;

    std::string_view of_picture(std::string_view path) const {
        const std::string_view stem = stem_of(path);
        return stem.size() < picture_start + picture_end
                   ? stem
                   : stem.substr(picture_start, stem.size() - picture_start - picture_end);
    }
};

// The masks that have a picture, by what follows that picture's stem in their own.
std::map<std::string, Matches> pair_with(Trim trim, const std::string& folder, Paths masks,
                                         const std::string& root, Paths pictures) {
    std::unordered_set<std::string_view> stems;
    for (const std::string& picture : pictures) stems.insert(trim.of_picture(picture));
    std::map<std::string, Matches> by_suffix;
    for (const std::string& mask : masks) {
        const std::string_view stem = stem_of(mask).substr(trim.mask_start);
        std::size_t end = stem.size();
        while (end != kNone && end > 0 && !stems.contains(stem.substr(0, end)))
            end = stem.find_last_of(kSeparators, end - 1);
        // A number after it makes another picture's stem, not a suffix.
        if (end == kNone || end == 0 || (end < stem.size() && stem.find_first_of(kLetters, end) == kNone))
            continue;
        by_suffix[std::string(stem.substr(end))]
                 [fmt::format("{}{}", way_below(folder, mask), stem.substr(0, end))]
                     .masks.push_back(mask);
    }
    for (std::int64_t picture = 0; picture < std::ssize(pictures); ++picture) {
        const std::string whole =
            fmt::format("{}{}", way_below(root, pictures[picture]), trim.of_picture(pictures[picture]));
        // Masks with a suffix of their own each, such as one for every object, are no kind of mask.
        constexpr std::size_t kMostKinds = 16;
        if (by_suffix.size() > kMostKinds)
            std::erase_if(by_suffix,
                          [&](const auto& kind) { return kind.second.size() * kMostKinds < masks.size(); });
        for (auto& [suffix, matches] : by_suffix) {
            std::string_view key = whole;
            while (!matches.contains(std::string(key)) && key.find('/') != kNone)
                key.remove_prefix(key.find('/') + 1);
            if (const auto found = matches.find(std::string(key)); found != matches.end())
                found->second.pictures.push_back(picture);
        }
    }
    for (auto& [suffix, matches] : by_suffix)
        std::erase_if(matches, [](const auto& each) { return each.second.pictures.empty(); });
    std::erase_if(by_suffix, [](const auto& kind) { return kind.second.empty(); });
    return by_suffix;
}

std::map<std::string, Matches> pair_masks(const std::string& folder, Paths masks, const std::string& root,
                                          Paths pictures) {
    const std::size_t ending = shared_length(pictures, last_word_of);
    const std::size_t start = shared_length(pictures, first_word_of);
    const std::size_t mask_start = shared_length(masks, first_word_of);
    for (const Trim trim : {Trim(), Trim{0, ending, 0}, Trim{start, 0, mask_start}}) {
        if (auto found = pair_with(trim, folder, masks, root, pictures); !found.empty()) return found;
    }
    return {};
}

// All but the pictures themselves, which may lie among them or in a folder within theirs.
std::vector<std::string> masks_in(const std::string& folder, const std::string& root, Paths pictures) {
    const std::unordered_set<std::string_view> own(pictures.begin(), pictures.end());
    std::vector<std::string> masks;
    PictureWalk walk([&](std::string path) {
        if (!own.contains(path)) masks.push_back(std::move(path));
        return true;
    });
    if (folder != root) walk.avoid(root);
    walk.walk(folder);
    std::ranges::sort(masks);
    return masks;
}

// What the masks among the first of these end in: a word, or an extension. The picture of c_mask.png is c.png
// or c_image.png, but not c_no_mask.png. Where no word says so, a mask has few greys and its picture has many
// colours.
std::vector<std::string> mask_suffixes_among(Paths pictures) {
    constexpr std::size_t kLookedAt = 64;
    constexpr std::size_t kMostDecoded = 4;
    const Paths first = pictures.first(std::min(pictures.size(), kLookedAt));
    std::map<std::string, bool> kinds;
    std::map<std::string, std::set<std::int64_t>> paired;
    for (std::int64_t mask = 0; mask < std::ssize(first); ++mask) {
        const std::string_view whole = without_extension(first[mask]);
        const std::string_view word = last_word_of(stem_of(first[mask]));
        const std::string_view before = whole.substr(0, whole.size() - word.size());
        for (std::int64_t picture = 0; picture < std::ssize(first); ++picture) {
            const std::string_view other = without_extension(first[picture]);
            const std::string_view its_word = last_word_of(stem_of(first[picture]));
            const bool is_twin =
                picture != mask &&
                (other == whole || other == before ||
                 (!word.empty() && other.starts_with(before) && other.substr(before.size()) == its_word));
            const std::string suffix = other == whole ? extension_of(first[mask]) : std::string(word);
            if (!is_twin || named_as_masks(its_word)) continue;
            paired[suffix].insert(mask);
            if (kinds.contains(suffix)) continue;
            if (named_as_masks(suffix)) kinds[suffix] = true;
            if (named_as_masks(suffix) || kinds.size() >= kMostDecoded) continue;
            const std::optional<PictureLook> look = look_of(PictureFiles::at(first), mask);
            const std::optional<PictureLook> its_look = look_of(PictureFiles::at(first), picture);
            if (look && its_look && (!look->is_flat() || !its_look->is_flat()))
                kinds[suffix] = look->is_flat() && its_look->is_rich();
        }
    }
    std::vector<std::string> suffixes;
    for (const auto& [suffix, is_of_masks] : kinds) {
        // One pair is chance.
        if (is_of_masks && 5 * paired[suffix].size() >= first.size()) suffixes.push_back(suffix);
    }
    return suffixes;
}

const Matches& chosen_kind(Reading& reading, const std::map<std::string, Matches>& by_suffix) {
    std::string& wanted = reading.settings.mask_suffix;
    std::vector<std::string> suffixes;
    for (const auto& [suffix, matches] : by_suffix) {
        if (wanted.empty() ? by_suffix.size() == 1 || suffix.empty() : suffix == wanted)
            return wanted = suffix, matches;
        if (!wanted.empty() && (suffix.ends_with(wanted) || (suffix.empty() && named_as_picture(wanted))))
            return matches;
        suffixes.push_back(suffix);
    }
    throw DataError(reading.settings.masks,
                    fmt::format("its masks end in {}; set source.mask_suffix to the one that holds "
                                "the class numbers",
                                some_names(suffixes)));
}

}  // namespace

std::int64_t count_masked(const std::string& folder, const std::string& root, Paths pictures) {
    std::int64_t most = 0;
    for (const auto& [suffix, matches] :
         pair_masks(folder, masks_in(folder, root, pictures), root, pictures)) {
        std::int64_t count = 0;
        for (const auto& [key, match] : matches) count += std::ssize(match.pictures);
        most = std::max(most, count);
    }
    return most;
}

void add_masks(Reading& reading, const std::string& root, SampleList& list) {
    const std::string folder = reading.settings.masks;
    const std::vector<std::string> masks = masks_in(folder, root, list.pictures);
    const std::map<std::string, Matches> by_suffix = pair_masks(folder, masks, root, list.pictures);
    if (by_suffix.empty()) {
        throw DataError(folder,
                        fmt::format("expected masks with the stems of the pictures, such as {}.png, found {}",
                                    stem_of(list.pictures.front()),
                                    masks.empty() ? "no pictures" : "only others, such as " + masks.front()));
    }
    list.masks.resize(list.size);
    const std::string& suffix = reading.settings.mask_suffix;
    for (const auto& [key, match] : chosen_kind(reading, by_suffix)) {
        for (const std::int64_t picture : match.pictures) {
            const auto is_other = [&](std::int64_t other) {
                return list.pictures[other] != list.pictures[picture];
            };
            const auto other = std::ranges::find_if(match.pictures, is_other);
            if (match.masks.size() > 1) {
                list.faults.emplace(
                    picture, fmt::format("expected one mask, found {}", fmt::join(match.masks, " and ")));
            } else if (other != match.pictures.end()) {
                list.faults.emplace(picture, fmt::format("the mask {} could as well be that of {}",
                                                         match.masks.front(), list.pictures[*other]));
            } else {
                list.masks[picture] = match.masks.front();
            }
        }
    }
    for (std::int64_t picture = 0; picture < list.size; ++picture) {
        if (!list.masks[picture].empty()) continue;
        list.faults.emplace(
            picture,
            fmt::format(
                R"(it has no mask: expected {}{} in {}; source.on_error = "skip" leaves such pictures out)",
                stem_of(list.pictures[picture]), named_as_picture(suffix) ? suffix : suffix + ".png",
                folder));
    }
    reading.chose("masks",
                  by_suffix.size() > 1
                      ? fmt::format("of {} kinds of masks there, the others are left out", by_suffix.size())
                      : "");
    if (!reading.settings.mask_suffix.empty()) reading.chose("mask_suffix");
}

void set_aside_masks(Reading& reading, std::vector<std::string>& pictures) {
    SourceSettings& settings = reading.settings;
    std::string& suffix = settings.mask_suffix;
    if (suffix == "none" || (!settings.masks.empty() && settings.masks != settings.path)) return;
    const std::vector<std::string> suffixes = mask_suffixes_among(pictures);
    if (suffix.empty() && suffixes.size() > 1)
        reading.refuse(fmt::format(
            R"(files that end in {} seem to be masks; set source.mask_suffix to one, or to "none")",
            some_names(suffixes)));
    if (suffix.empty() && suffixes.size() == 1) suffix = suffixes[0];
    if (suffix.empty()) {
        if (settings.masks.empty()) return;
        throw ConfigError(
            "source.masks is the pictures' own folder, so source.mask_suffix has to tell them apart");
    }
    settings.masks = settings.path;
    std::erase_if(pictures, [&](const std::string& path) {
        const auto has = [&](const std::string& each) {
            return path.ends_with(each) || stem_of(path).find(each) != kNone;
        };
        return has(suffix) || std::ranges::any_of(suffixes, has);
    });
}

}  // namespace feedscope
