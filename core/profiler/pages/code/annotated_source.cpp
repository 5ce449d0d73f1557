#include "feedscope/pages/code/annotated_source.h"

#include <algorithm>

#include "feedscope/session/source_file.h"

namespace feedscope {
namespace {

// A line that calls itself counts once.
bool is_called_by_its_line(const CallTree::Node& node) {
    for (const CallTree::Node* outer = node.outer; outer != nullptr; outer = outer->outer) {
        if (is_same_line(outer->frame, node.frame)) return true;
    }
    return false;
}

std::map<std::int64_t, SourceLine> sampled_lines(const CallTree& tree, const StackTime& time,
                                                 const std::string& file) {
    std::map<std::int64_t, SourceLine> lines;
    for (const auto& [id, ms] : tree.totals(time)) {
        const CallTree::Node& node = *tree.find(id);
        if (node.frame.file != file || ms.sum() <= 0 || is_called_by_its_line(node)) continue;
        SourceLine& line =
            lines.try_emplace(node.frame.line, SourceLine{node.frame.line, "in " + node.frame.function})
                .first->second;
        line.running_share += ms.running / time.all.sum();
        line.asleep_share += ms.asleep / time.all.sum();
    }
    return lines;
}

// They end where Python's do: at "\n", "\r\n" or "\r".
std::vector<SourceLine> numbered_lines(std::string_view text) {
    constexpr std::size_t kLongestLine = 1000;
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::vector<SourceLine> lines;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
        lines.push_back({std::ssize(lines) + 1, std::string(text.substr(0, std::min(end, kLongestLine))) +
                                                    (end > kLongestLine ? "…" : "")});
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    }
    return lines;
}

std::string why_not_shown(const std::optional<SourceFile>& file, std::uint32_t recorded) {
    if (!file) return "This file cannot be read on this machine, and a session holds no source code.";
    if (recorded == 0)
        return "The text is not shown: the file was changed or out of reach during the run, so what ran is "
               "not "
               "known.";
    return file->checksum == recorded ? "" : "The text is not shown: this file has changed since the run.";
}

}  // namespace

AnnotatedSource annotated_source(const CallTree& tree, const StackTime& time, const Frame& chosen) {
    const auto stored = std::ranges::find_if(
        tree.nodes(), [&](const auto& each) { return each.second.frame.file == chosen.file; });
    const std::optional<SourceFile> file = read_source_file(chosen.file);
    const std::string place = place_of({chosen.file});
    AnnotatedSource source{
        .heading = {place.substr(0, place.rfind(':')), "a line's share includes what it calls"},
        .path = chosen.file,
        .why_no_text = why_not_shown(file, stored == tree.nodes().end() ? 0 : stored->second.file_checksum)};
    std::map<std::int64_t, SourceLine> sampled = sampled_lines(tree, time, chosen.file);
    if (!file || !source.why_no_text.empty()) {
        sampled.try_emplace(chosen.line, SourceLine{chosen.line, "in " + chosen.function});
        for (auto& [number, line] : sampled) source.lines.push_back(std::move(line));
        return source;
    }
    source.lines = numbered_lines(file->text);
    for (const auto& [number, line] : sampled) {
        if (number < 1 || number > std::ssize(source.lines)) continue;
        source.lines[number - 1].running_share = line.running_share;
        source.lines[number - 1].asleep_share = line.asleep_share;
    }
    return source;
}

}  // namespace feedscope
