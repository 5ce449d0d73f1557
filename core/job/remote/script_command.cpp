#include "feedscope/remote/script_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "feedscope/base/error.h"

namespace feedscope {
namespace fs = std::filesystem;

std::vector<std::string> split_words(std::string_view text) {
    std::vector<std::string> words;
    bool is_in_word = false;
    char quote = 0;
    for (std::size_t index = 0; index < text.size(); ++index) {
        const char c = text[index];
        const char next = index + 1 < text.size() ? text[index + 1] : '\0';
        const auto is_among = [](char one, std::string_view those) {
            return those.find(one) != std::string_view::npos;
        };
        // A pasted command may have had its lines joined.
        if (quote == 0 && (is_among(c, " \t\r\n") || (c == '\\' && !is_in_word && is_among(next, " \r\n")))) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (c == '\\' && next != '\0' && (quote == 0 || (quote == '"' && is_among(next, "\"\\$`")))) {
            words.back() += text[++index];
        } else if (quote == 0 ? is_among(c, "'\"") : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else if (quote != '\'' && is_among(c, quote == 0 ? "|&;<>$`" : "$`")) {
            throw ConfigError(
                fmt::format("no shell runs this, so {} has no meaning here; write out what it stands for, or "
                            "put it in single quotes",
                            c));
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) throw ConfigError(fmt::format("a {} is not closed", quote));
    return words;
}

bool is_assignment(std::string_view word) {
    return word.find('=') < word.find('/');
}

std::vector<std::string> ScriptCommand::words() const {
    std::vector<std::string> words = split_words(launcher);
    if (words.empty()) throw ConfigError("name the interpreter or launcher, such as python3 or torchrun");
    if (script.empty()) throw ConfigError("name the script to run");
    const bool is_deepspeed =
        std::ranges::any_of(words, [](const fs::path& word) { return word.filename() == "deepspeed"; });
    words.insert(words.end(), {is_deepspeed ? "--module" : "-m", "feedscope"});
    for (const std::string& each : overrides) words.insert(words.end(), {"--set", each});
    if (steps) words.insert(words.end(), {"--steps", std::to_string(*steps)});
    const bool is_whole = script.starts_with('/') || script.starts_with("~/");
    const std::string path = is_whole || !folder.empty() ? script : fs::path(script).filename().string();
    words.push_back(path.starts_with('-') ? "./" + path : path);
    std::ranges::move(split_words(arguments), std::back_inserter(words));
    return words;
}

std::string ScriptCommand::to_string() const {
    std::vector<std::string> all = words();
    for (std::string& word : all) word = word.starts_with("~/") ? shell_path(word) : shell_word(word);
    return fmt::to_string(fmt::join(all, " "));
}

std::string ScriptCommand::working_folder() const {
    const fs::path wanted = folder.empty() ? fs::path(script).parent_path() : fs::path(folder);
    if (wanted.is_absolute() || (!wanted.empty() && *wanted.begin() == "~")) return wanted;
    if (host) return "~" / wanted;
    return !folder.empty() && script.starts_with('/') ? fs::path(script).parent_path() / wanted
                                                      : fs::current_path() / wanted;
}

std::string ScriptCommand::likely_feedscope() const {
    for (const std::string& word : split_words(launcher)) {
        if (word.starts_with('/') || word.starts_with("~/"))
            return fs::path(word).replace_filename("feedscope");
        if (is_assignment(word)) continue;
        return word.find('/') == std::string::npos
                   ? ""
                   : (working_folder() / fs::path(word)).replace_filename("feedscope");
    }
    return "";
}

}  // namespace feedscope
