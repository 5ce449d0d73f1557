#include "feedscope/source/table/table_pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/text.h"
#include "feedscope/base/url.h"
#include "feedscope/source/files/path_spellings.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/table/table_cells.h"
#include "feedscope/store/s3.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<std::string>;

// From the stem upwards, and in a form that letter case does not change.
Paths parts_of(std::string_view path) {
    const std::string_view stem = without_extension(path);
    const bool is_ascii = std::ranges::all_of(stem, [](unsigned char c) { return c < 128; });
    const std::string plain = is_ascii ? lower_case(stem) : folded(stem);
    Paths parts;
    for (std::string_view rest = plain; !rest.empty();) {
        const std::size_t start = rest.rfind('/') + 1;
        if (rest.find_first_not_of('.', start) != std::string_view::npos)
            parts.emplace_back(rest.substr(start));
        rest = rest.substr(0, std::max<std::size_t>(start, 1) - 1);
    }
    return parts;
}

template <class Test>
void prefer(Paths& paths, Test is_better) {
    if (paths.size() > 1 && std::ranges::any_of(paths, is_better))
        std::erase_if(paths, std::not_fn(is_better));
}

bool is_mostly_distinct(const TableColumn& column) {
    const std::size_t rows = std::min<std::size_t>(column.size(), 1000);
    std::unordered_set<std::string_view> cells;
    for (std::size_t row = 0; row < rows; ++row) cells.insert(column[row]);
    return 2 * cells.size() > rows;
}

bool is_of_another_machine(std::string_view path) {
    return path.find("://") != std::string_view::npos ||
           (path.size() > 2 && path[1] == ':' && path[2] == '/');
}

fs::path common_folder(const Paths& paths) {
    std::string_view shared = paths.front();
    for (const std::string& path : paths)
        shared = shared.substr(0, std::ranges::mismatch(shared, path).in1 - shared.begin());
    return shared.substr(0, std::max<std::size_t>(shared.rfind('/'), 1));
}

// By a column that says "train" or "test".
void mark_other_splits(const Table& table, Split own, PictureColumn& pictures) {
    for (const TableColumn& column : table.columns) {
        if (own == Split::None || !has_word(column.name, {"split", "set", "subset", "usage", "partition"}))
            continue;
        for (std::size_t row = 0; row < table.size(); ++row) {
            if (!may_share_split(split_of(column[row]), own)) pictures.is_elsewhere[row] = true;
        }
    }
}

// A path names the same file on a web server as in a local copy, so what a URL would misread is escaped.
std::string place_of_cell(const std::string& path, const fs::path& base) {
    if (!is_on_web(base.native())) return resolve_path(path, base);
    std::string escaped;
    for (const char each : path)
        escaped +=
            each == '%' || each == '?' || each == '#' ? fmt::format("%{:02X}", int{each}) : std::string{each};
    return resolve_path(escaped, base);
}

// Empty unless some of its cells are URLs. The others are paths.
std::optional<PictureColumn> pictures_on_servers(const Reading& reading, const Table& table,
                                                 std::size_t column) {
    const TableColumn& cells = table.columns[column];
    // Tables of numbers often have a column of links too.
    if (cells.holds != Holds::Pictures && table.columns.size() > 2 && reading.settings.columns.empty())
        return std::nullopt;
    PictureColumn found{column, Paths(cells.size()), std::vector<bool>(cells.size())};
    for (std::size_t row = 0; row < cells.size(); ++row) {
        const std::string_view cell = cells[row];
        if (is_url(cell)) {
            found.paths[row] = lower_case(cell.substr(0, cell.find(':'))).append(cell.substr(cell.find(':')));
        } else if (!says_missing(cell) && !is_of_another_machine(cell)) {
            found.paths[row] = place_of_cell(with_slashes(cell), reading.settings.path.parent_path());
        }
    }
    return std::ranges::any_of(cells.cells(), is_url) ? std::optional(std::move(found)) : std::nullopt;
}

class PictureFinder {
public:
    PictureFinder(Reading& reading, const Table& table)
        : reading_(reading),
          table_(table),
          given_(reading.settings.pictures),
          base_(given_.empty() ? reading.settings.path.parent_path() : given_) {}

    std::optional<PictureColumn> find(std::size_t column) {
        const TableColumn& cells = table_.columns[column];
        PictureColumn found{column, Paths(cells.size()), std::vector<bool>(cells.size())};
        for (std::size_t row = 0; row < cells.size(); ++row) {
            const std::string path = with_slashes(cells[row]);
            if (!says_missing(path) && !is_of_another_machine(path))
                found.paths[row] = place_of_cell(path, base_);
        }
        // Within a folder that was given, a row may be another split's.
        if (cells.holds == Holds::Pictures && given_.empty() && some_exist(found.paths))
            return pictures_on_servers(reading_, table_, column).value_or(found);

        const Paths indexed = look_up(cells, found);
        // Small numbers are the names of many pictures.
        const std::size_t fewest = !given_.empty() || cells.holds == Holds::Pictures ? 1
                                   : cells.holds == Holds::Numbers                   ? cells.size() * 9 / 10
                                                                                     : cells.size() / 2;
        if (indexed.empty() && some_exist(found.paths)) return found;
        if (indexed.empty() || indexed.size() < fewest) return std::nullopt;
        if (!doubt_.empty()) reading_.refuse(doubt_);
        all_indexed_.insert(all_indexed_.end(), indexed.begin(), indexed.end());
        return found;
    }

    bool is_picture(const std::string& cell) { return index_ && !index_->find(cell, Split::None).empty(); }

    void note_folder() {
        if (given_.empty() && !all_indexed_.empty()) reading_.settings.pictures = common_folder(all_indexed_);
        if (!reading_.settings.pictures.empty()) reading_.chose("pictures");
    }

private:
    static bool some_exist(const Paths& paths) {
        const PathSpellings spellings;
        for (std::size_t row = 0; row < paths.size(); row += paths.size() / 32 + 1) {
            if (!paths[row].empty() && is_there(spellings.find(paths[row]))) return true;
        }
        return false;
    }

    Paths look_up(const TableColumn& cells, PictureColumn& found) {
        const fs::path& file = reading_.settings.path;
        if (!index_) index_ = given_.empty() ? PictureIndex::around(file) : PictureIndex::within(given_);
        doubt_.clear();
        Paths indexed;
        const Split split = split_of_path(file);
        for (std::size_t row = 0; row < cells.size() && index_->size() > 0; ++row) {
            const bool is_as_named = cells.holds == Holds::Pictures && is_file(found.paths[row]);
            const Paths matches = is_as_named ? Paths{found.paths[row]} : index_->find(cells[row], split);
            if (matches.size() > 1 && doubt_.empty()) {
                doubt_ = fmt::format(
                    "line {}: {} may be {} or {}; set source.pictures to the folder of its pictures",
                    table_.lines[row], in_quotes(cells[row]), matches[0], matches[1]);
            }
            if (!matches.empty()) indexed.push_back(found.paths[row] = matches.front());
            if (!matches.empty() || given_.empty()) continue;
            if (!around_) around_ = PictureIndex::around(file);
            found.is_elsewhere[row] = !around_->find(cells[row], Split::None).empty();
        }
        return indexed;
    }

    Reading& reading_;
    const Table& table_;
    fs::path given_;
    fs::path base_;
    std::optional<PictureIndex> index_;
    std::optional<PictureIndex> around_;
    Paths all_indexed_;
    std::string doubt_;
};

}  // namespace

std::string with_slashes(std::string_view cell) {
    std::string path(cell);
    std::ranges::replace(path, '\\', '/');
    return path;
}

PictureIndex::PictureIndex(const fs::path& root, Paths paths)
    : root_parts_(parts_of(root.native()).size()), paths_(std::move(paths)) {
    places_.reserve(2 * paths_.size());
    for (std::size_t place = 0; place < paths_.size(); ++place) {
        const std::string_view path = paths_[place];
        const Paths parts = parts_of(path.substr(path.rfind('/', path.rfind('/') - 1) + 1));
        if (!parts.empty()) places_.emplace(parts[0], place);
        if (parts.size() > 1) places_.emplace(parts[1] + "/" + parts[0], place);
    }
}

PictureIndex PictureIndex::within(const fs::path& folder) {
    return {folder, pictures_below(folder)};
}

PictureIndex PictureIndex::around(const fs::path& table) {
    constexpr std::size_t kMostFolders = 4000;
    constexpr int kDeepest = 3;
    const fs::path home = table.parent_path();
    std::vector<std::pair<std::string, int>> folders{{home, 0}};
    // Lists often have a folder of their own: meta/, annotations/ or ImageSets/Main/.
    for (const fs::path& lists : {home, home.parent_path()}) {
        const std::string own_name = lists.filename();
        if (!named_as_masks(own_name) &&
            !has_word(own_name, {"meta", "metadata", "sets", "splits", "lists", "csv"}))
            continue;
        for (const std::string& name : subfolders_of(lists.parent_path())) {
            if (named_as_pictures(name)) folders.emplace_back(lists.parent_path() / name, 1);
        }
    }
    Paths paths;
    for (std::size_t next = 0; next < std::min(folders.size(), kMostFolders); ++next) {
        const auto [folder, depth] = folders[next];
        try {
            for_each_entry(folder, [&, &folder = folder, depth = depth](const FolderEntry& entry) {
                if (named_as_picture(entry.name)) {
                    paths.push_back(joined_path(folder, entry.name));
                } else if (depth < kDeepest && entry.is_folder()) {
                    folders.emplace_back(joined_path(folder, entry.name), depth + 1);
                }
                return true;
            });
        } catch (const DataError&) {
            continue;  // it is no part of the data, as far as we know
        }
    }
    return {home, std::move(paths)};
}

Paths PictureIndex::find(std::string_view cell, Split split) const {
    constexpr std::size_t kMostMatches = 16;
    const Paths wanted = parts_of(with_slashes(cell));
    if (wanted.empty()) return {};
    Paths matches;
    auto [each, end] = places_.equal_range(wanted.size() > 1 ? wanted[1] + "/" + wanted[0] : wanted[0]);
    for (; each != end && matches.size() < kMostMatches; ++each) {
        // Above the folder that was searched, a path from another machine may differ.
        const Paths parts = parts_of(paths_[each->second]);
        const std::size_t compared = std::min({wanted.size(), parts.size(), parts.size() + 1 - root_parts_});
        if (std::ranges::equal(std::span(wanted).first(compared), std::span(parts).first(compared)))
            matches.push_back(paths_[each->second]);
    }
    std::ranges::sort(matches);
    prefer(matches, [&](const std::string& path) { return extension_of(path) == extension_of(cell); });
    prefer(matches,
           [](const fs::path& path) { return !named_as_masks(path.parent_path().filename().native()); });
    if (split != Split::None)
        prefer(matches, [&](const fs::path& path) { return split_of_path(path.parent_path()) == split; });
    return matches;
}

std::vector<std::size_t> possible_picture_columns(const Table& table) {
    std::vector<std::size_t> named;
    std::vector<std::size_t> ids;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        const TableColumn& column = table.columns[i];
        if (column.holds == Holds::Pictures) named.push_back(i);
        const bool is_named =
            (named_as_id(column.name) && column.name != "Unnamed: 0") ||
            has_word(column.name, {"image", "img", "file", "filename", "path", "photo", "picture"}) ||
            (column.size() > 0 && is_url(column[0]) && table.columns.size() <= 2);
        const bool may_be_list =
            column.holds == Holds::Text || (table.header_line == 0 && table.columns.size() <= 2);
        if (column.holds != Holds::Nothing &&
            (is_named || (i == 0 && may_be_list && is_mostly_distinct(column))))
            ids.push_back(i);
    }
    return named.empty() ? ids : named;
}

std::vector<PictureColumn> find_picture_columns(Reading& reading, Table& table) {
    SourceSettings& settings = reading.settings;
    std::vector<std::size_t> candidates = possible_picture_columns(table);
    const auto is_unlisted = [&](std::size_t column) {
        return std::ranges::none_of(settings.columns,
                                    [&](const std::string& name) { return table.find(name) == column; });
    };
    if (!settings.columns.empty() &&
        (settings.pictures.empty() || !std::ranges::all_of(candidates, is_unlisted)))
        std::erase_if(candidates, is_unlisted);

    PictureFinder finder(reading, table);
    std::vector<PictureColumn> found;
    for (const std::size_t column : candidates) {
        if (!found.empty() && table.columns[column].holds != Holds::Pictures) break;
        if (std::optional<PictureColumn> pictures = finder.find(column))
            found.push_back(std::move(*pictures));
    }
    // Pictures that have been downloaded come first.
    const bool looks_on_servers = found.empty() && settings.pictures.empty();
    for (const std::size_t column : looks_on_servers ? candidates : std::vector<std::size_t>()) {
        if (std::optional<PictureColumn> pictures = pictures_on_servers(reading, table, column))
            found.push_back(std::move(*pictures));
    }
    if (found.empty() && !settings.pictures.empty())
        reading.refuse(fmt::format("none of its columns names the pictures in {}, which is source.pictures",
                                   settings.pictures.string()));
    if (found.empty() && !candidates.empty() && table.columns[candidates[0]].holds == Holds::Pictures) {
        reading.refuse(fmt::format(
            "{} names pictures, such as {}, that are not in or near its folder; set source.pictures to "
            "theirs, or source.columns to the numbers that you want",
            table.describe(candidates[0]), in_quotes(table.columns[candidates[0]][0])));
    }
    if (!found.empty() && !settings.header && table.header_line > 0 &&
        finder.is_picture(table.columns[found[0].column].name)) {
        settings.header = false;
        table = Table::read(reading);
        return find_picture_columns(reading, table);
    }
    finder.note_folder();
    if (!found.empty()) mark_other_splits(table, split_of_path(settings.pictures), found[0]);
    return found;
}

}  // namespace feedscope
