#include "feedscope/remote/ssh_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"

namespace feedscope {
namespace {

constexpr std::string_view kScheme = "ssh://";

// ssh's config may hand a user and a host to a shell, as a ProxyCommand's %r and %h.
bool is_plain_name(std::string_view name, std::string_view marks) {
    return !name.empty() && name.front() != '-' && std::ranges::all_of(name, [&](unsigned char c) {
        return (c < 0x80 && std::isalnum(c) != 0) ||
               marks.find(static_cast<char>(c)) != std::string_view::npos;
    });
}

}  // namespace

Host Host::parse(std::string_view text) {
    text = trimmed(text);
    const std::size_t at = text.rfind('@');
    const std::string_view user = text.substr(0, at + 1);
    std::string_view name = text.substr(at + 1);
    Host host;
    // scp's HOST: has no port.
    if (name.ends_with(':')) name.remove_suffix(1);
    bool is_right = true;
    if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos && !name.ends_with(']')) {
        const char* end = name.data() + name.size();
        is_right = std::from_chars(&name[colon] + 1, end, host.port).ptr == end && host.port > 0 &&
                   host.port < 1 << 16;
        name = name.substr(0, colon);
    }
    const bool is_ipv6 = name.starts_with('[') && name.ends_with(']');
    if (is_ipv6) name = name.substr(1, name.size() - 2);
    if (user.find(':') != std::string_view::npos)
        throw ConfigError("an ssh name takes no password; use a key, or let ssh ask for it");
    if (!is_right || !is_plain_name(name, is_ipv6 ? ":." : "._-") ||
        (!user.empty() && (user == "@" || !is_plain_name(user, "._-@")))) {
        throw ConfigError(fmt::format(
            "expected [USER@]HOST[:PORT], in letters, digits, dots, dashes and underscores, found \"{}\"",
            text));
    }
    host.destination = fmt::format("{}{}", user, name);
    return host;
}

std::string Host::to_string() const {
    std::string text = destination;
    if (text.find(':') != std::string::npos) text.insert(text.rfind('@') + 1, "[").append("]");
    return port == 0 ? text : fmt::format("{}:{}", text, port);
}

bool SshName::is_one(std::string_view text) {
    return lower_case(trimmed(text).substr(0, kScheme.size())) == kScheme;
}

SshName SshName::parse(std::string_view text) {
    if (!is_one(text))
        throw ConfigError(fmt::format("expected ssh://[USER@]HOST[:PORT]/PATH, found \"{}\"", text));
    text = trimmed(text).substr(kScheme.size());
    const std::size_t slash = std::min(text.find('/'), text.size());
    const std::string_view path = text.substr(slash);
    const bool is_from_home = path == "/~" || path.starts_with("/~/");
    return {Host::parse(text.substr(0, slash)),
            std::string(path.substr(is_from_home || path == "/" ? 1 : 0))};
}

std::string SshName::to_string() const {
    return fmt::format("{}{}{}{}", kScheme, host.to_string(), path.starts_with('~') ? "/" : "", path);
}

}  // namespace feedscope
