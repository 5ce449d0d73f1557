#pragma once
#include "feedscope/source/listed_source.h"
#include "feedscope/source/table/table.h"
#include "feedscope/source/table/table_pictures.h"

// From the cells of the columns that were chosen to samples.
namespace feedscope {

struct ChosenColumns {
    std::vector<PictureColumn> pictures;  // the pictures, and then any masks
    std::vector<std::size_t> features;
    std::optional<std::size_t> label;
    bool has_label_in_path = false;
};

// True if float32 would round one of their whole numbers. Refuses where float64 would too.
bool has_wide_numbers(const Reading& reading, const Table& table, std::span<const std::size_t> features);

// Applies `source.missing`, and refuses an empty cell if it is not set, unless unreadable samples are
// skipped.
SampleList samples_of(Reading& reading, const Table& table, const ChosenColumns& chosen,
                      const std::optional<Training>& training);

// The name of the folder that each lies in.
std::vector<std::string_view> folders_of(std::span<const std::string> paths);

}  // namespace feedscope
