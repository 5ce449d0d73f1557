#pragma once
#include <string>
#include <string_view>

namespace feedscope {

// True for http://, https:// and s3://, in any letter case.
bool is_url(std::string_view text) noexcept;

// With its scheme in lower case, and no slash at the end. Throws ConfigError if it has a password or a
// query, since settings are recorded.
std::string url_as_setting(std::string_view url);

}  // namespace feedscope
