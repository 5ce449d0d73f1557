#include "feedscope/source/shards/shard_paths.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/base/url.h"
#include "feedscope/source/files/data_files.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<std::string>;

constexpr std::int64_t kMostShards = 1'000'000;
constexpr std::size_t kNone = std::string_view::npos;

void check_count(std::int64_t count, const fs::path& pattern) {
    if (count <= kMostShards) return;
    throw DataError(pattern.string(),
                    fmt::format("expected at most {} shards, found more", format_count(kMostShards)));
}

std::optional<std::uint32_t> number_in(std::string_view text) {
    std::uint32_t number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Of what is between braces.
Paths choices_in(std::string_view text, const fs::path& pattern) {
    Paths choices;
    if (const std::size_t dots = text.find(".."); dots != kNone) {
        const auto first = number_in(text.substr(0, dots));
        const auto last = number_in(text.substr(dots + 2));
        if (!first || !last || *first > *last) {
            throw DataError(pattern.string(),
                            fmt::format("expected a rising range such as {{000..146}}, found {{{}}}", text));
        }
        check_count(std::int64_t{*last} - *first + 1, pattern);
        for (std::int64_t number = *first; number <= *last; ++number)
            choices.push_back(fmt::format("{:0{}}", number, dots));
        return choices;
    }
    for (;; text.remove_prefix(text.find(',') + 1)) {
        choices.emplace_back(text.substr(0, text.find(',')));
        if (text.find(',') == kNone) return choices;
    }
}

Paths without_braces(std::string_view text, const fs::path& pattern) {
    Paths starts{""};
    for (;;) {
        const std::size_t open = text.find('{');
        const std::size_t close = text.find('}', open);
        if (close == kNone) break;
        const Paths choices = choices_in(text.substr(open + 1, close - open - 1), pattern);
        check_count(std::ssize(starts) * std::ssize(choices), pattern);
        Paths longer;
        for (const std::string& start : starts) {
            for (const std::string& choice : choices)
                longer.push_back(fmt::format("{}{}{}", start, text.substr(0, open), choice));
        }
        starts = std::move(longer);
        text.remove_prefix(close + 1);
    }
    for (std::string& start : starts) start += text;
    return starts;
}

// Adds what one part of a pattern stands for in a folder. A name that is no glob is added even if there is
// no such file, so that opening it says so.
void add_matches(const fs::path& folder, const std::string& name, Paths& matches) {
    if (name.find_first_of("*?[") == kNone) return matches.push_back(folder / name);
    if (!is_folder(folder) && !is_url(folder.native())) return;
    const std::int64_t first = std::ssize(matches);
    for_each_entry(folder.string(), [&](const FolderEntry& entry) {
        if (::fnmatch(name.c_str(), entry.name.data(), 0) == 0) matches.push_back(folder / entry.name);
        return true;
    });
    std::sort(matches.begin() + first, matches.end());
}

// Part by part, so that a folder whose own name has brackets or braces is taken as it is.
Paths expanded(const fs::path& pattern) {
    const std::string& text = pattern.native();
    const std::size_t server = is_url(text) ? std::min(text.find('/', text.find("//") + 2), text.size()) : 0;
    Paths paths{server > 0 ? text.substr(0, server) : pattern.is_absolute() ? "/" : "."};
    for (const fs::path& part : fs::path(text.substr(server)).relative_path()) {
        Paths matches;
        for (const fs::path folder : paths) {
            if (server == 0 && is_there(folder / part)) {
                matches.push_back(folder / part);
                continue;
            }
            for (const std::string& name : without_braces(part.native(), pattern))
                add_matches(folder, name, matches);
            check_count(std::ssize(matches), pattern);
        }
        paths = std::move(matches);
    }
    return paths;
}

}  // namespace

bool named_as_tar(std::string_view name) {
    constexpr std::array kEndings{".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"};
    const std::string lower = lower_case(name);
    return std::any_of(kEndings.begin(), kEndings.end(),
                       [&](const char* end) { return lower.ends_with(end); });
}

bool is_path_pattern(const fs::path& path) {
    if (const std::string& url = path.native(); is_url(url))
        return url.find_first_of("*?[{", url.find('/', url.find("//") + 2)) != kNone && !is_folder(path);
    fs::path rest = path;
    for (; rest.has_filename() && !is_there(rest); rest = rest.parent_path()) {
        if (rest.filename().native().find_first_of("*?[{") != kNone) return true;
    }
    return false;
}

Paths tar_files_in(const std::string& folder) {
    Paths files;
    for_each_entry(folder, [&](const FolderEntry& entry) {
        if (named_as_tar(entry.name) && !entry.is_folder()) files.push_back(fs::path(folder) / entry.name);
        return true;
    });
    std::sort(files.begin(), files.end());
    return files;
}

Paths shard_paths(const fs::path& path) {
    const bool is_pattern = is_path_pattern(path);
    if (!is_pattern && !is_folder(path)) return {path.string()};
    Paths paths = is_pattern ? expanded(path) : tar_files_in(path.string());
    // A glob such as shard-* also matches the lists and tables that writers leave beside their shards.
    if (std::any_of(paths.begin(), paths.end(), named_as_tar))
        std::erase_if(paths, [](const std::string& file) { return !named_as_tar(file); });
    if (!paths.empty()) return paths;
    throw DataError(path.string(),
                    is_pattern ? "no file matches this pattern" : "expected tar files in it, found none");
}

}  // namespace feedscope
