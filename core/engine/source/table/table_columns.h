#pragma once
#include "feedscope/source/classes.h"
#include "feedscope/source/table/table.h"

// Which of a table's columns is the label, and which are features.
namespace feedscope {

// `pictures` are the columns that name pictures or masks. Sets `source.label`.
std::optional<std::size_t> choose_label(Reading& reading, const Table& table,
                                        std::span<const std::size_t> pictures,
                                        const std::optional<Training>& training);

// In the order of `source.columns`, or else of the training split, or else of the file. Sets
// `source.columns`.
std::vector<std::size_t> choose_features(Reading& reading, const Table& table,
                                         std::span<const std::size_t> pictures,
                                         std::optional<std::size_t> label,
                                         const std::optional<Training>& training);

// Each value of one goes with one value of the other.
bool correspond(std::span<const std::string_view> one, std::span<const std::string_view> other);

}  // namespace feedscope
