#pragma once
#include <unordered_map>

#include "feedscope/source/files/data_names.h"
#include "feedscope/source/table/table.h"

// Which files a table's names or ids stand for.
namespace feedscope {

// A path as Windows writes it has backslashes.
std::string with_slashes(std::string_view cell);

// The pictures in a folder and below it, by name.
class PictureIndex {
public:
    // Of a folder that the user gave.
    static PictureIndex within(const std::filesystem::path& folder);
    // Of those near a table. The folder may be a home, so it looks only a few levels down.
    static PictureIndex around(const std::filesystem::path& table);

    std::size_t size() const noexcept { return paths_.size(); }
    // Those that end as the cell does, with or without an extension. Masks and other splits give way.
    std::vector<std::string> find(std::string_view cell, Split split) const;

private:
    PictureIndex(const std::filesystem::path& root, std::vector<std::string> paths);

    std::size_t root_parts_;
    std::vector<std::string> paths_;
    std::unordered_multimap<std::string, std::size_t> places_;  // by stem, and by folder/stem
};

// Those that hold picture names, or failing that may hold ids.
std::vector<std::size_t> possible_picture_columns(const Table& table);

struct PictureColumn {
    std::size_t column = 0;
    std::vector<std::string> paths;  // by row; empty where the cell is, or is no path on this machine
    std::vector<bool> is_elsewhere;  // by row, than in `source.pictures`
};

// The columns that name pictures. Sets `source.pictures` if they are not where the table says. Refuses where
// they cannot be found or told apart. If the header names a picture too, reads the table again without one.
std::vector<PictureColumn> find_picture_columns(Reading& reading, Table& table);

}  // namespace feedscope
