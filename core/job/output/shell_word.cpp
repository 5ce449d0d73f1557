#include "feedscope/output/shell_word.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"

namespace feedscope {

std::string shell_word(const std::string& text) {
    constexpr std::string_view kPlain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=,:+@%";
    if (!text.empty() && text.find_first_not_of(kPlain) == std::string::npos) return text;
    // What a terminal would act on, or a clipboard would change, is spelled out.
    const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
    const bool spells_bytes = std::ranges::any_of(text, is_control) || for_terminal(text) != text ||
                              with_bytes_as_characters(text) != text;
    std::string word = spells_bytes ? "$'" : "'";
    for (const char c : text) {
        if (spells_bytes && kPlain.find(c) == std::string_view::npos) {
            word += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        } else {
            word += c == '\'' ? "'\\''" : std::string(1, c);
        }
    }
    return word + '\'';
}

std::string shell_path(const std::string& path) {
    if (path.starts_with("~/") && path.size() > 2) return "~/" + shell_word(path.substr(2));
    return shell_word(path.starts_with('-') ? "./" + path : path);
}

}  // namespace feedscope
