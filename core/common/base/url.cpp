#include "feedscope/base/url.h"

#include <strings.h>

#include <algorithm>
#include <array>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"

namespace feedscope {

bool is_url(std::string_view text) noexcept {
    constexpr auto kSchemes = std::to_array<std::string_view>({"http://", "https://", "s3://"});
    return std::ranges::any_of(kSchemes, [&](std::string_view scheme) {
        return text.size() >= scheme.size() && ::strncasecmp(text.data(), scheme.data(), scheme.size()) == 0;
    });
}

std::string url_as_setting(std::string_view url) {
    const std::string shown = without_url_secrets(url);
    if (shown != url) {
        throw ConfigError(
            shown +
            ": settings are recorded, so a URL in them may have neither a password nor a query; "
            "put a login in ~/.netrc or the AWS variables, and signed URLs in a manifest");
    }
    const std::size_t host = url.find("//") + 2;
    while (url.size() > host && url.ends_with('/')) url.remove_suffix(1);
    if (url.size() == host) throw ConfigError(shown + ": expected a host or a bucket after the slashes");
    return lower_case(url.substr(0, host)) + std::string(url.substr(host));
}

}  // namespace feedscope
