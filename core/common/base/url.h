#pragma once
#include <string>
#include <string_view>

namespace feedscope {

// True for http://, https:// and s3://, in any letter case.
bool is_url(std::string_view text) noexcept;
// Of a URL whose scheme is in lower case.
inline bool is_in_bucket(std::string_view name) noexcept {
    return name.starts_with("s3://");
}
inline bool is_on_web(std::string_view name) noexcept {
    return is_url(name) && !is_in_bucket(name);
}

// With its scheme in lower case, and no slash at the end. Throws ConfigError if it has a password or a
// query, since settings are recorded.
std::string url_as_setting(std::string_view url);

}  // namespace feedscope
