#pragma once
#include <string>
#include <string_view>

// Both take and give UTF-8.
namespace feedscope {

// With each accent joined to its letter (NFC), which macOS stores apart.
std::string composed(std::string_view text);

// Equal for texts that differ only in letter case or in how their accents are stored.
std::string folded(std::string_view text);

}  // namespace feedscope
