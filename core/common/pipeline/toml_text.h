#pragma once
#include <toml++/toml.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Internal to this folder.
namespace feedscope {

// TOML that is changed by splicing it at the parser's source positions, so that every other byte stays, and
// every comment. Values are given as TOML. A change makes earlier references into root() dangle.
// Whatever would leave the text invalid throws toml::parse_error.
class TomlText {
public:
    explicit TomlText(std::string text);

    std::string text() const;
    const toml::table& root() const { return root_; }
    std::string spelling(const toml::node& value) const;

    // `table` is a path such as "loader" or "transform[2]". A table at the top is added if it is missing.
    void set(const std::string& table, std::string_view key, const std::string& value);
    void erase(const std::string& table, std::string_view key);
    bool has_comment_after(const toml::node& value) const;

    // These are about a list of tables at the top, be it [[list]] or list = [{...}].
    // Each of `assignments` is "key = value".
    void insert_entry(const std::string& list, std::size_t index, std::span<const std::string> assignments);
    void erase_entry(const std::string& list, std::size_t index);
    // The comments above and beside an entry go with it.
    void swap_with_next(const std::string& list, std::size_t index);

private:
    struct Span {
        std::size_t begin = 0;
        std::size_t end = 0;
    };
    struct Splice {
        Span span;
        std::string text;
    };

    void apply(std::vector<Splice> splices);
    void insert(std::size_t at, const std::string& text) { apply({{{at, at}, text}}); }
    void append_table(const std::string& lines);
    void replace(const toml::node& old, const std::string& value);
    void add_key(const std::string& path, const toml::table& table, const std::string& assignment);
    void insert_inline(const toml::array& list, std::size_t index, const std::string& entry);
    void erase_lines(Span lines, const toml::node& content);
    void erase_item(Span item, const toml::node& content);

    std::size_t offset(toml::source_position position) const;
    Span span_of(const toml::node& node) const;
    std::string slice(Span span) const { return text_.substr(span.begin, span.end - span.begin); }
    std::size_t line_start(std::size_t at) const;
    std::size_t line_end(std::size_t at) const;  // before its line break
    std::size_t next_line(std::size_t at) const { return text_.find('\n', at) + 1; }
    std::size_t skip_spaces(std::size_t at) const { return text_.find_first_not_of(" \t", at); }
    std::string indent_at(std::size_t at) const;
    bool has_header(const toml::node& node) const;
    const toml::node* last_value(const toml::table& table) const;
    bool has_own_line(Span item) const;
    Span lines_of(const toml::table& table) const;
    Span comments_above(std::size_t at) const;
    Span comment_beside(Span item) const;
    std::string comments_in(Span span, const toml::node& content) const;

    std::string text_;  // ends with a line break
    bool lacks_last_break_;
    std::string break_;
    toml::table root_;
};

}  // namespace feedscope
