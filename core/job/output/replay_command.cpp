#include "feedscope/output/replay_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"

namespace feedscope {
namespace {

std::string shell_word(std::string path) {
    constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    if (path.starts_with('-')) path.insert(0, "./");
    if (path.find_first_not_of(kPlain) == std::string::npos) return path;
    // What a terminal would act on, or a clipboard would change, is spelled out.
    const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
    const bool spells_bytes = std::ranges::any_of(path, is_control) || for_terminal(path) != path ||
                              with_bytes_as_characters(path) != path;
    std::string word = spells_bytes ? "$'" : "'";
    for (const char c : path) {
        if (spells_bytes && kPlain.find(c) == std::string_view::npos) {
            word += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        } else {
            word += c == '\'' ? "'\\''" : std::string(1, c);
        }
    }
    return word + '\'';
}

}  // namespace

std::string replay_command(const std::filesystem::path& session, const RunInfo& run, std::int64_t step) {
    const bool names_script = !run.script.empty() && run.script != "script";
    return fmt::format("python -m feedscope --replay {} --step {} {}", shell_word(session), step,
                       names_script ? shell_word(run.script) : "SCRIPT");
}

}  // namespace feedscope
