#include "feedscope/pipeline/toml_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/text.h"

namespace feedscope {
namespace {

void collect_strings(const toml::node& node, std::vector<const toml::node*>& strings) {
    if (node.is_string()) strings.push_back(&node);
    if (const toml::array* array = node.as_array()) {
        for (const toml::node& element : *array) collect_strings(element, strings);
    } else if (const toml::table* table = node.as_table()) {
        for (const auto& [key, value] : *table) collect_strings(value, strings);
    }
}

}  // namespace

TomlText::TomlText(std::string text)
    : text_(std::move(text)),
      lacks_last_break_(!text_.empty() && !text_.ends_with('\n')),
      break_(text_.find("\r\n") == std::string::npos ? "\n" : "\r\n") {
    if (lacks_last_break_) text_ += break_;
    root_ = toml::parse(text_);
}

std::string TomlText::text() const {
    std::string text = text_;
    if (lacks_last_break_ && text.ends_with('\n'))
        text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
    return text;
}

std::string TomlText::spelling(const toml::node& value) const {
    return slice(span_of(value));
}

// The spans do not overlap. New text takes the line breaks that the document has.
void TomlText::apply(std::vector<Splice> splices) {
    std::stable_sort(splices.begin(), splices.end(),
                     [](const Splice& a, const Splice& b) { return a.span.begin < b.span.begin; });
    std::string text;
    std::size_t copied = 0;
    for (const Splice& splice : splices) {
        text += slice({copied, splice.span.begin});
        for (const char each : splice.text) {
            each == '\n' && !text.ends_with('\r') ? text += break_ : text += each;
        }
        copied = splice.span.end;
    }
    text += text_.substr(copied);
    root_ = toml::parse(text);
    text_ = std::move(text);
}

void TomlText::set(const std::string& table, std::string_view key, const std::string& value) {
    if (const toml::node* old = root_.at_path(table)[key].node()) {
        if (!has_header(*old)) return replace(*old, value);
        erase(table, key);
    }
    const std::string assignment = fmt::format("{} = {}", key, value);
    if (const toml::table* keys = root_.at_path(table).as_table()) return add_key(table, *keys, assignment);
    append_table(fmt::format("[{}]\n{}\n", table, assignment));
}

void TomlText::append_table(const std::string& lines) {
    const bool is_parted = text_.empty() || trimmed(text_.substr(line_start(text_.size() - 1))).empty();
    insert(text_.size(), is_parted ? lines : "\n" + lines);
}

void TomlText::replace(const toml::node& old, const std::string& value) {
    const TomlText parsed("value = " + value);
    const toml::array* before = old.as_array();
    const toml::array* after = parsed.root_["value"].as_array();
    std::vector<Splice> splices;
    std::string displaced;
    const auto add = [&](const toml::node& node, const std::string& text) {
        splices.push_back({span_of(node), text});
        displaced += comments_in(span_of(node), node);
    };
    if (before && after && before->size() == after->size()) {
        // A list that keeps its length keeps its layout.
        for (std::size_t i = 0; i < before->size(); ++i) add((*before)[i], parsed.spelling((*after)[i]));
    } else {
        add(old, value);
    }
    const std::size_t line = line_start(span_of(old).begin);
    splices.insert(splices.begin(), {{line, line}, displaced});
    apply(splices);
}

void TomlText::add_key(const std::string& path, const toml::table& table, const std::string& assignment) {
    const toml::node* last = last_value(table);
    const std::size_t begin = span_of(table).begin;
    if (table.is_inline()) {
        return last ? insert(span_of(*last).end, ", " + assignment) : insert(begin + 1, assignment);
    }
    if (last) {
        const std::string prefix = has_header(table) ? "" : path + ".";
        return insert(next_line(span_of(*last).end),
                      indent_at(span_of(*last).begin) + prefix + assignment + "\n");
    }
    // Only the headers of its own tables have named it so far.
    if (!table.empty() && text_.compare(begin, 2, "[[") == 0)
        return append_table(fmt::format("[{}]\n{}\n", path, assignment));
    insert(next_line(begin), indent_at(begin) + assignment + "\n");
}

void TomlText::erase(const std::string& table, std::string_view key) {
    const toml::table* keys = root_.at_path(table).as_table();
    if (!keys || !keys->contains(key)) return;
    const auto found = keys->find(key);
    const toml::node& value = found->second;
    if (has_header(value)) {
        const toml::table& first = *value.as_array()->front().as_table();
        erase_lines(lines_of(first), first);
        return erase(table, key);
    }
    const Span item{offset(found->first.source().begin), span_of(value).end};
    if (keys->is_inline()) return erase_item(item, value);
    erase_lines({line_start(item.begin), next_line(item.end)}, value);
}

bool TomlText::has_comment_after(const toml::node& value) const {
    return text_[skip_spaces(span_of(value).end)] == '#';
}

void TomlText::erase_lines(Span lines, const toml::node& content) {
    const std::string comments = comments_in(lines, content);
    // The blank line that parted a table from the one before goes with it.
    if (comments.empty() && has_header(content) && lines.begin > 0) {
        const Span above{line_start(lines.begin - 1), lines.begin};
        const bool is_followed = lines.end < text_.size() && line_end(lines.end) > skip_spaces(lines.end);
        if (!is_followed && trimmed(slice(above)).empty()) lines.begin = above.begin;
    }
    apply({{lines, comments}});
}

// An item of an inline table or list, with one of the commas beside it.
void TomlText::erase_item(Span item, const toml::node& content) {
    const std::size_t line = line_start(item.begin);
    std::vector<Splice> splices{{{line, line}, comments_in(item, content)}};
    std::size_t next = text_.find_first_not_of(" \t\r\n", item.end);
    while (text_[next] == '#') next = text_.find_first_not_of(" \t\r\n", next_line(next));
    const std::size_t previous = text_.find_last_not_of(" \t", item.begin - 1);

    if (text_[next] == ',' && next == skip_spaces(item.end)) {
        item.end = next + 1;
    } else if (text_[next] == ',') {
        splices.push_back({{next, next + 1}, ""});
    } else if (text_[previous] == ',') {
        splices.push_back({{previous, item.end}, ""});
        return apply(splices);
    }
    item.end = skip_spaces(item.end);
    if (skip_spaces(line) == item.begin && item.end == line_end(item.end)) item = {line, next_line(item.end)};
    splices.push_back({item, ""});
    apply(splices);
}

void TomlText::insert_entry(const std::string& list, std::size_t index,
                            std::span<const std::string> assignments) {
    const toml::array* entries = root_[list].as_array();
    if (entries && !has_header(*entries))
        return insert_inline(*entries, index, fmt::format("{{{}}}", fmt::join(assignments, ", ")));

    const std::string lines = fmt::format("[[{}]]\n{}\n", list, fmt::join(assignments, "\n"));
    if (!entries) return append_table(lines);
    if (index == entries->size()) return insert(lines_of(*entries->back().as_table()).end, "\n" + lines);
    insert(comments_above(span_of((*entries)[index]).begin).begin, lines + "\n");
}

void TomlText::insert_inline(const toml::array& list, std::size_t index, const std::string& entry) {
    if (list.empty()) return insert(span_of(list).begin + 1, entry);
    const bool is_last = index == list.size();
    const Span beside = span_of(list[is_last ? index - 1 : index]);
    if (!has_own_line(beside))
        return is_last ? insert(beside.end, ", " + entry) : insert(beside.begin, entry + ", ");

    const std::string line = indent_at(beside.begin) + entry;
    if (!is_last) return insert(comments_above(beside.begin).begin, line + ",\n");
    if (text_[skip_spaces(beside.end)] == ',') return insert(next_line(beside.end), line + ",\n");
    const std::size_t below = next_line(beside.end);
    apply({{{beside.end, beside.end}, ","}, {{below, below}, line + "\n"}});
}

void TomlText::erase_entry(const std::string& list, std::size_t index) {
    const toml::table& entry = *root_[list][index].as_table();
    entry.is_inline() ? erase_item(span_of(entry), entry) : erase_lines(lines_of(entry), entry);
}

void TomlText::swap_with_next(const std::string& list, std::size_t index) {
    const toml::table& first = *root_[list][index].as_table();
    const toml::table& second = *root_[list][index + 1].as_table();
    const Span a = first.is_inline() ? span_of(first) : lines_of(first);
    const Span b = first.is_inline() ? span_of(second) : lines_of(second);
    std::vector<Splice> splices;
    const auto exchange = [&](Span one, Span other) {
        splices.push_back({one, slice(other)});
        splices.push_back({other, slice(one)});
    };
    const bool are_lines = first.is_inline() && has_own_line(a) && has_own_line(b);
    if (are_lines || !first.is_inline()) exchange(comments_above(a.begin), comments_above(b.begin));
    exchange(a, b);
    if (are_lines) exchange(comment_beside(a), comment_beside(b));
    apply(splices);
}

// The parser counts columns in code points.
std::size_t TomlText::offset(toml::source_position position) const {
    std::size_t at = 0;
    for (toml::source_index line = 1; line < position.line; ++line) at = next_line(at);
    for (toml::source_index column = 1; column < position.column && at < text_.size(); ++column) {
        ++at;
        while ((static_cast<unsigned char>(text_[at]) & 0xC0U) == 0x80U) ++at;
    }
    return at;
}

TomlText::Span TomlText::span_of(const toml::node& node) const {
    return {offset(node.source().begin), offset(node.source().end)};
}

std::size_t TomlText::line_start(std::size_t at) const {
    return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1;
}

std::size_t TomlText::line_end(std::size_t at) const {
    return text_.find_first_of("\r\n", at);
}

std::string TomlText::indent_at(std::size_t at) const {
    return slice({line_start(at), skip_spaces(line_start(at))});
}

// True of a table, or a list of tables, that is written under [its name].
bool TomlText::has_header(const toml::node& node) const {
    if (node.is_array_of_tables()) return has_header(node.as_array()->front());
    return node.is_table() && text_[offset(node.source().begin)] == '[';
}

const toml::node* TomlText::last_value(const toml::table& table) const {
    const toml::node* last = nullptr;
    for (const auto& [key, value] : table) {
        if (!has_header(value) && (!last || last->source().end < value.source().end)) last = &value;
    }
    return last;
}

bool TomlText::has_own_line(Span item) const {
    const std::size_t after = text_.find_first_not_of(" \t,", item.end);
    return skip_spaces(line_start(item.begin)) == item.begin &&
           (text_[after] == '#' || after == line_end(after));
}

// From its header to its last value.
TomlText::Span TomlText::lines_of(const toml::table& table) const {
    const std::size_t header = offset(table.source().begin);
    const toml::node* last = last_value(table);
    return {line_start(header), next_line(last ? span_of(*last).end : header)};
}

// The whole lines of comment just above. Those that open the file are about the file.
TomlText::Span TomlText::comments_above(std::size_t at) const {
    Span lines{line_start(at), line_start(at)};
    while (lines.begin > 0 && text_[skip_spaces(line_start(lines.begin - 1))] == '#')
        lines.begin = line_start(lines.begin - 1);
    return lines.begin == 0 ? Span{lines.end, lines.end} : lines;
}

// The rest of the line after an item and its comma.
TomlText::Span TomlText::comment_beside(Span item) const {
    const std::size_t next = skip_spaces(item.end);
    return {text_[next] == ',' ? next + 1 : item.end, line_end(item.end)};
}

// Each on a line of its own. A # within one of `content`'s strings begins none.
std::string TomlText::comments_in(Span span, const toml::node& content) const {
    std::vector<const toml::node*> strings;
    collect_strings(content, strings);
    std::string comments;
    for (std::size_t at = text_.find('#', span.begin); at < span.end; at = text_.find('#', at + 1)) {
        const auto holds_it = [&](const toml::node* string) {
            return span_of(*string).begin <= at && at < span_of(*string).end;
        };
        if (std::any_of(strings.begin(), strings.end(), holds_it)) continue;
        comments += indent_at(span.begin) + slice({at, line_end(at)}) + "\n";
        at = line_end(at);
    }
    return comments;
}

}  // namespace feedscope
