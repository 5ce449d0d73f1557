#pragma once
#include "feedscope/source/reading.h"

namespace feedscope {

// For data that no source reads: throws DataError with the way to read it, if it is of a known format.
void refuse_known_data(const std::filesystem::path& path);

// For a folder that "auto" took as `kind`, but in which files of another kind lie too. They may hold the
// labels, so it is refused unless it has some.
void check_for_other_data(Reading& reading, const std::filesystem::path& folder, std::string_view kind,
                          bool has_labels);

// The one file of these, or the one for training, which becomes the source's path. Refuses any other choice.
void choose_file(Reading& reading, const std::vector<std::string>& names);

}  // namespace feedscope
