#pragma once
#include <string>

namespace feedscope {

// The text as one word of a command that is shown to be copied; quoted only if it must be.
std::string shell_word(const std::string& text);
// Likewise for a path, which must not be taken for an option. A leading ~/ stays the home folder.
std::string shell_path(const std::string& path);

}  // namespace feedscope
