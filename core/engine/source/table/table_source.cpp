#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedscope/base/error.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/files/other_data.h"
#include "feedscope/source/images/mask_files.h"
#include "feedscope/source/images/picture_files.h"
#include "feedscope/source/images/picture_survey.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/table/table_columns.h"
#include "feedscope/source/table/table_values.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

bool holds_masks(const Table& table, const PictureColumn& column) {
    const std::optional<PictureLook> look = look_of(PictureFiles::at(column.paths), 0);
    return named_as_masks(table.columns[column.column].name) ||
           named_as_masks(folders_of(std::span(column.paths).first(1))[0]) ||
           (look && look->is_flat() && !look->is_lossy);
}

// The pictures, and then any masks.
std::vector<PictureColumn> choose_pictures(Reading& reading, Table& table) {
    const bool is_asked = !reading.settings.pictures.empty() || !reading.settings.columns.empty();
    std::vector<PictureColumn> found = find_picture_columns(reading, table);
    if (found.empty()) return found;
    const TableColumn& first = table.columns[found[0].column];
    if (!is_asked && first.holds == Holds::Numbers &&
        std::ranges::count(table.columns, Holds::Numbers, &TableColumn::holds) > 3) {
        reading.refuse(fmt::format(
            R"({} may name the pictures in {}; set source.pictures to that folder to read them, or )"
            "source.columns to the numbers that you want",
            table.describe(found[0].column), reading.settings.pictures.string()));
    }
    if (found.size() == 2 && holds_masks(table, found[0]) && !holds_masks(table, found[1]))
        std::swap(found[0], found[1]);
    if (found.size() == 1 || (found.size() == 2 && holds_masks(table, found[1]))) return found;
    reading.refuse(fmt::format(
        "{} and {} both name pictures, and a sample has one, with a mask at most; set source.columns = [{}]",
        table.describe(found[0].column), table.describe(found[1].column), in_quotes(first.name)));
}

// As in a list of cat/1.jpg and dog/2.jpg.
bool has_classes_in_paths(const PictureColumn& pictures, const std::optional<Training>& training) {
    const std::vector<std::string_view> all = folders_of(pictures.paths);
    std::set folders(all.begin(), all.end());
    folders.erase("");
    if (training && !training->classes.empty())
        return training->label.empty() &&
               std::ranges::any_of(training->classes,
                                   [&](const std::string& name) { return folders.contains(name); });
    return folders.size() > 1 && std::ranges::none_of(folders, [](std::string_view name) {
               return split_of(name) != Split::None || named_as_pictures(name) || has_word(name, {"part"});
           });
}

std::vector<std::size_t> columns_of(const std::vector<PictureColumn>& pictures) {
    std::vector<std::size_t> columns(pictures.size());
    std::ranges::transform(pictures, columns.begin(), &PictureColumn::column);
    return columns;
}

// Tables of different things may well have the same header.
bool has_labels_of(const Table& table, const Training& training) {
    const std::optional<std::size_t> label = table.find(training.label);
    if (!label) return false;
    const Training own = LabelCells(table.columns[*label].cells()).as_training();
    return own.classes.empty() ? training.classes.empty() : are_related(own.classes, training.classes, false);
}

// Its pictures need not be there.
std::optional<Training> read_training(const Reading& reading, const Table& own,
                                      const ChosenColumns& own_chosen, const fs::path& split,
                                      bool is_certain) {
    Reading other{{.path = split, .header = reading.settings.header}, true};
    const std::vector<std::string> own_names = own.names();
    const Table first = Table::read(other, 100);
    const bool is_alike = own.header_line > 0
                              ? are_related(own_names, first.names(), false) &&
                                    (is_certain || own_names.size() == first.columns.size())
                              : first.header_line == 0 && first.columns.size() == own_names.size();
    if (!is_alike && !(is_certain && own.header_line > 0 && are_related(first.names(), own_names, false)))
        return std::nullopt;

    const Table table = Table::read(other);
    if (!reading.wants_label() || table.find(reading.settings.label))
        other.settings.label = reading.settings.label;
    std::vector<std::size_t> pictures;
    for (const PictureColumn& each : own_chosen.pictures) {
        if (const std::optional<std::size_t> column = table.find(own_names[each.column]))
            pictures.push_back(*column);
    }
    const std::optional<std::size_t> label = choose_label(other, table, pictures, {});
    Training training;
    if (label) {
        training = LabelCells(table.of_whole_rows(table.columns[*label].cells())).as_training();
        training.label = table.columns[*label].name;
        if (!is_certain && !has_labels_of(own, training)) return std::nullopt;
    } else if (pictures.size() == 1) {
        std::set<std::string> folders;
        for (std::size_t row = 0; row < table.size(); ++row) {
            const fs::path folder = fs::path(with_slashes(table.columns[pictures[0]][row])).parent_path();
            if (folder.has_filename()) folders.insert(folder.filename());
        }
        if (folders.size() > 1) training.classes.assign(folders.begin(), folders.end());
    }
    if (!own_chosen.pictures.empty()) return training == Training() ? std::nullopt : std::optional(training);
    other.settings.columns = reading.settings.columns;
    const std::vector<std::size_t> features = choose_features(other, table, {}, label, {});
    training.columns = other.settings.columns;
    training.has_wide_numbers = has_wide_numbers(other, table, features);
    return training;
}

void note_unlisted(Reading& reading, const SampleList& list) {
    const std::set<std::string_view> listed(list.pictures.begin(), list.pictures.end());
    std::vector<std::string> others = pictures_below(reading.settings.pictures);
    std::erase_if(others, [&](const std::string& path) { return listed.contains(path); });
    if (others.empty() || !list.masks.empty()) return;
    reading.note(fmt::format("left out, for having no row: {}, such as {}",
                             format_counted(std::ssize(others), "picture"), others.front()));
}

std::vector<std::string> tables_in(const fs::path& folder) {
    std::vector<std::string> names = names_in(folder);
    std::erase_if(names, [](const std::string& name) {
        return kind_by_name(name) != "table" || has_word(name, {"submission"});
    });
    return names;
}

// Not prose: lines of numbers, or of pictures' names.
bool is_list(const fs::path& path) {
    constexpr std::int64_t kLookedAt = 200;
    try {
        if (std::ranges::count(open_text(path)->next(), '\n') < 2) return false;
        Reading reading{{.path = path}};
        Table table = Table::read(reading, kLookedAt);
        const auto count = [&](Holds holds) {
            return std::ranges::count(table.columns, holds, &TableColumn::holds);
        };
        if (10 * table.faults.size() > table.size()) return false;
        if (count(Holds::Pictures) > 0 ||
            (count(Holds::Numbers) > 1 && count(Holds::Numbers) >= count(Holds::Text)))
            return true;
        return table.columns[0][0].find(' ') == std::string_view::npos &&
               !find_picture_columns(reading, table).empty();
    } catch (const DataError&) {
        return false;
    }
}

bool recognises_table(const fs::path& path) {
    if (is_folder(path)) return !tables_in(path).empty();
    const std::string extension = extension_of(path.native());
    return kind_by_name(path.native()) == "table" ||
           ((extension == ".txt" || extension == ".data" || extension == ".lst") && is_list(path));
}

std::shared_ptr<SampleReader> open_table(Reading& reading) {
    SourceSettings& settings = reading.settings;
    if (is_folder(settings.path)) choose_file(reading, tables_in(settings.path));
    const std::string file = file_version(settings.path);
    Table table = Table::read(reading);
    ChosenColumns chosen{choose_pictures(reading, table)};
    const std::optional<Training> training =
        find_training(reading, settings.path, [&](const fs::path& split, bool is_certain) {
            return read_training(reading, table, chosen, split, is_certain);
        });
    const std::vector<std::size_t> pictures = columns_of(chosen.pictures);
    chosen.label = choose_label(reading, table, pictures, training);
    chosen.has_label_in_path =
        settings.label.empty() && pictures.size() == 1 && has_classes_in_paths(chosen.pictures[0], training);
    if (settings.label.empty())
        reading.note(chosen.has_label_in_path ? "the labels are the pictures' folders"
                                              : "no column is a label");
    chosen.features = choose_features(reading, table, pictures, chosen.label, training);

    SampleList list = samples_of(reading, table, chosen, training);
    if (!settings.masks.empty() && pictures.size() != 1)
        throw ConfigError("source.masks needs a table with one column of pictures");
    if (!settings.masks.empty())
        add_masks(reading, settings.pictures.empty() ? settings.path.parent_path() : settings.pictures, list);
    if (!settings.pictures.empty()) note_unlisted(reading, list);
    list.version =
        fmt::format(", {}, header {}, label {:?}{}, columns {:?}, missing {}, {}", file, table.header_line,
                    settings.label, list.labels ? list.labels->field().type.to_string() : "",
                    fmt::join(settings.columns, " "), settings.missing, list.feature_type.to_string());
    return open_list(reading, std::move(list));
}

}  // namespace

const SourceFormat kTableFormat{"table", "a .csv, .tsv or .jsonl file, or a list in .txt", recognises_table,
                                open_table};

}  // namespace feedscope
