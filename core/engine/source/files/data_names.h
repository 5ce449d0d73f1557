#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What the names of files, folders, columns and arrays say by common use.
namespace feedscope {

// In lower case and with its dot, but without a URL's query; empty if there is none.
std::string extension_of(std::string_view name);

// In lower case. They end at anything but a letter, and before a capital: "trainLabels_2" has two.
std::vector<std::string> words_of(std::string_view name);
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

enum class Split { None, Training, Validation, Test };

Split split_of(std::string_view name);
// By the last of its three last parts that names one.
Split split_of_path(const std::filesystem::path& path);
// False only if both name a split, and not the same.
bool may_share_split(Split one, Split other) noexcept;
// Its other words, joined by "_": "x" for "X_train".
std::string without_split(std::string_view name);

// If these are a dataset's splits, those for training: the one called just that, if there is one. A train is
// a class in many datasets, so one name alone does not make splits.
std::vector<std::string> training_splits_among(std::span<const std::string> names);

bool named_as_masks(std::string_view name);
bool named_as_pictures(std::string_view folder);
// As a dataset's pictures or one of its splits, and not as a dataset.
bool is_named_as_part(const std::filesystem::path& folder);
bool named_as_id(std::string_view column);

// The places of the names that say "label", the plainest first.
std::vector<std::size_t> named_as_labels(std::span<const std::string> names);

// "table", "arrays" or "shards"; empty for any other file.
std::string_view kind_by_name(std::string_view file);

}  // namespace feedscope
