#pragma once
#include <functional>
#include <optional>

#include "feedscope/source/reading.h"

// Which number each class gets: its place in `source.classes`, or else the one that it has in training, or
// else its place in byte order.
namespace feedscope {

// What another split has to agree with.
struct Training {
    std::vector<std::string> classes;  // none if its labels are numbers
    std::int64_t class_count = 0;
    bool has_measures = false;  // its labels are not all whole
    std::string label;          // its column
    std::vector<std::string> columns;
    bool has_wide_numbers = false;

    bool is_inferred = false;  // and not named by `source.classes`

    bool operator==(const Training&) const = default;
};

// Gives nothing for data that is no split of this dataset. `is_certain` where the user named it, or this one
// is named as validation or test data.
using TrainingReader =
    std::function<std::optional<Training>(const std::filesystem::path& split, bool is_certain)>;

// From `source.classes`, or from the file or folder beside `own` that is named as training data. Empty if
// there is neither. Refuses where several disagree.
std::optional<Training> find_training(Reading& reading, const std::filesystem::path& own,
                                      const TrainingReader& read);

// The files or folders of its own kind that may be its training split.
std::vector<std::filesystem::path> training_candidates(const std::filesystem::path& own);

// Where training is class folders and this split is a table or shards, or the other way round, it has the
// numbers of `own` classes. Refuses if `training` numbers them otherwise.
std::optional<Training> or_of_another_kind(Reading& reading, std::span<const std::string> own,
                                           std::optional<Training> training);

// For a TrainingReader: whether the two have enough names in common to be of one dataset.
bool are_related(std::span<const std::string> own, std::span<const std::string> trained, bool is_certain);

struct ClassNumbers {
    std::vector<std::string> names;     // by number
    std::vector<std::int64_t> numbers;  // of each name that was asked for
};

// `own` has no name twice. Those that training lacks follow its classes; one that a list lacks is refused.
ClassNumbers number_classes(Reading& reading, std::span<const std::string> own,
                            const std::optional<Training>& training);

// Equal for names that were probably meant to be one, as "cat" and "Cat." are.
std::string gist_of(std::string_view name);

}  // namespace feedscope
