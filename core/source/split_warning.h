#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace feedscope {

// For a folder named as validation or test data, a warning for each training folder beside it whose class
// folders differ from `classes`, which are in byte order: the two then number their classes differently.
std::vector<std::string> split_warnings(const std::filesystem::path& folder,
                                        const std::vector<std::string>& classes);

}  // namespace feedscope
