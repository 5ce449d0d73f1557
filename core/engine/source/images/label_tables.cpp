#include "feedscope/source/images/label_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_folder.h"
#include "feedscope/source/table/table_columns.h"
#include "feedscope/source/table/table_pictures.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kWithoutIt = R"(source.kind = "images" to leave it out)";

bool named_as_labels_file(std::string_view name) {
    return named_as_masks(name) || has_word(name, {"metadata", "classes"});
}

struct NearFile {
    fs::path path;
    bool is_inside = false;  // the folder that the user gave
};

struct NearFiles {
    std::vector<NearFile> tables;
    std::vector<fs::path> other_labels;  // in formats that are not read
};

NearFiles files_near(const fs::path& root, int levels) {
    // More are annotations, one for each picture.
    constexpr std::size_t kMostTables = 24;
    NearFiles near;
    fs::path folder = root;
    for (int level = 0; level <= levels + 1; ++level, folder = folder.parent_path()) {
        std::vector<NearFile> lists;
        std::vector<NearFile> tables;
        const auto visit = [&](const FolderEntry& entry) {
            if (named_as_picture(entry.name) || has_word(entry.name, {"submission"}) ||
                !may_share_split(split_of(entry.name), split_of_path(root)))
                return true;
            const bool is_table = kind_by_name(entry.name) == "table";
            if (is_table || extension_of(entry.name) == ".txt") {
                (is_table ? tables : lists).push_back({folder / entry.name, level <= levels});
            } else if (level <= levels && named_as_labels_file(entry.name) &&
                       kind_by_name(entry.name).empty() && !entry.is_folder()) {
                near.other_labels.push_back(folder / entry.name);
            }
            return true;
        };
        try {
            for_each_entry(folder, visit);
        } catch (const DataError&) {
            break;  // above the data, a folder need not be ours to list
        }
        for (std::vector<NearFile>* files : {&tables, &lists}) {
            if (files->size() > kMostTables)
                std::erase_if(*files, [](const NearFile& file) {
                    return !named_as_labels_file(file.path.filename().native());
                });
            std::ranges::sort(*files, {}, &NearFile::path);
            files->resize(std::min(files->size(), kMostTables));
            near.tables.insert(near.tables.end(), files->begin(), files->end());
        }
    }
    return near;
}

// A table that says something of these pictures.
struct Naming {
    fs::path file;
    bool has_label_name = false;
    bool agrees_with_folders = false;
    bool names_the_folder = false;  // in its paths
    bool is_partial = false;
    bool is_doubtful = false;
};

class NamingSearch {
public:
    explicit NamingSearch(fs::path root) : root_(std::move(root)) {}

    // Throws DataError.
    std::optional<Naming> look_into(const fs::path& file) {
        constexpr std::int64_t kLookedAt = 200;
        Reading reading{{.path = file}};
        const Table first = Table::read(reading, kLookedAt);
        const auto says_more = [](const TableColumn& each) {
            return each.holds == Holds::Numbers || each.holds == Holds::Text;
        };
        if (first.columns.size() < 2 || std::ranges::none_of(first.columns, says_more)) return std::nullopt;
        for (const std::size_t column : possible_picture_columns(first)) {
            if (!index_) index_ = PictureIndex::within(root_);
            // It may list another split first.
            if (first.columns[column].holds != Holds::Pictures &&
                named(folders_of_rows(first.columns[column])) == 0)
                continue;
            const Table table = Table::read(reading);
            const std::vector<std::string> folders = folders_of_rows(table.columns[column]);
            if (2 * named(folders) < std::min(table.size(), index_->size())) continue;
            // Small numbers are the names of many pictures, and the ids of many tables.
            const std::size_t expected =
                std::max(index_->size(), named_as_labels_file(file.filename().native()) ? 0 : table.size());
            const bool is_partial =
                table.columns[column].holds == Holds::Numbers && 10 * named(folders) < 9 * expected;
            if (is_partial && named(folders) < table.size()) continue;
            const std::vector<std::string_view> cells(folders.begin(), folders.end());
            const auto agrees = [&](const TableColumn& other) { return correspond(cells, other.cells()); };
            return Naming{
                file, !named_as_labels(table.names()).empty(), std::ranges::any_of(table.columns, agrees),
                table.columns[column][0].find_first_of("/\\") != std::string_view::npos, is_partial};
        }
        return std::nullopt;
    }

private:
    static std::size_t named(const std::vector<std::string>& folders) {
        return (folders.size() - std::ranges::count(folders, "")) * stride_for(folders.size());
    }
    // Of a long table, a few thousand rows say enough.
    static std::size_t stride_for(std::size_t rows) { return rows / 4000 + 1; }

    // The first part of the way to each row's picture; empty if it has none.
    std::vector<std::string> folders_of_rows(const TableColumn& column) const {
        std::vector<std::string> folders(column.size());
        for (std::size_t row = 0; row < column.size() && index_; row += stride_for(column.size())) {
            const std::vector<std::string> matches = index_->find(column[row], Split::None);
            if (!matches.empty()) folders[row] = *fs::path(matches[0]).lexically_relative(root_).begin();
        }
        return folders;
    }

    fs::path root_;
    std::optional<PictureIndex> index_;
};

// As images_part_1 and images_part_2 are.
bool are_numbered_parts(const std::vector<std::string>& folders) {
    return std::ranges::all_of(folders, [&](const std::string& name) {
        return words_of(name) == words_of(folders.front()) &&
               has_word(name, {"images", "part", "batch", "shard", "fold"});
    });
}

void check_against_classes(Reading& reading, const std::vector<Naming>& namings,
                           const std::vector<std::string>& classes) {
    if (std::ranges::any_of(namings, &Naming::agrees_with_folders)) return;
    for (const Naming& table : namings) {
        if (!table.is_doubtful && (table.has_label_name || are_numbered_parts(classes))) {
            reading.refuse(
                fmt::format("its labels may be its subfolders or a column of {}, which differ; set "
                            "source.path to the table, or {}",
                            table.file.string(), kWithoutIt));
        }
        reading.note(fmt::format("{} names the pictures too, and is left out", table.file.string()));
    }
}

void become_table(Reading& reading, std::vector<Naming> namings) {
    SourceSettings& settings = reading.settings;
    const Split split =
        split_of_path(settings.path) == Split::None ? Split::Training : split_of_path(settings.path);
    const auto is_of_split = [&](const Naming& table) {
        return split_of(table.file.filename().native()) == split;
    };
    if (std::ranges::any_of(namings, is_of_split)) std::erase_if(namings, std::not_fn(is_of_split));
    if (namings.size() > 1) {
        reading.refuse(fmt::format("its labels may be in {} or in {}; set source.path to one of them, or {}",
                                   namings[0].file.string(), namings[1].file.string(), kWithoutIt));
    }
    if (namings[0].is_partial || namings[0].is_doubtful) {
        reading.refuse(fmt::format(
            R"({} may have labels for its pictures; set source.path to that and source.pictures = "{}" to use them, or {})",
            namings[0].file.string(), settings.path.string(), kWithoutIt));
    }
    settings.pictures = std::exchange(settings.path, namings[0].file);
    settings.kind = "table";
    reading.chose("path", "it has the pictures' labels");
}

}  // namespace

void find_label_table(Reading& reading, int levels) {
    const fs::path root = reading.settings.path;
    const NearFiles near = files_near(root, levels);
    if (near.tables.empty() && near.other_labels.empty()) return;
    const std::vector<std::string> classes = class_folders_of(root, {});
    const bool is_part = is_named_as_part(root);
    NamingSearch search(root);
    std::vector<Naming> namings;
    std::string failure;
    for (const auto& [file, is_inside] : near.tables) {
        std::string reason = "it names none of them";
        try {
            if (std::optional<Naming> naming = search.look_into(file)) {
                const std::string name = file.filename();
                // Beside a folder with a name of its own, bare names may be those of another dataset.
                const bool is_own = is_inside || is_part || naming->names_the_folder ||
                                    named_as_labels_file(name) || split_of(name) != Split::None;
                naming->is_doubtful |= !is_own;
                if (is_own || !naming->is_partial) namings.push_back(*naming);
            }
        } catch (const DataError& error) {
            reason = error.reason();
        }
        const bool is_meant = named_as_labels_file(file.filename().native())
                                  ? split_of_path(root) != Split::Test && (is_inside || is_part)
                                  : is_inside && file.extension() != ".txt";
        if (is_meant && failure.empty())
            failure = fmt::format("{} may have its pictures' labels, but {}", file.string(), reason);
    }
    if (classes.size() > 1) return check_against_classes(reading, namings, classes);
    if (!namings.empty()) return become_table(reading, namings);
    if (!failure.empty() && classes.empty())
        reading.refuse(fmt::format(
            "{}; give it a column of their names, or set source.path to it if it is the data, or {}", failure,
            kWithoutIt));
    if (!failure.empty()) reading.warn(failure);
    if (!near.other_labels.empty())
        reading.warn(fmt::format("{} is left out; labels are read from class folders and from tables",
                                 near.other_labels.front().string()));
}

}  // namespace feedscope
