#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace feedscope {

// The one place where a user's file becomes text. It is UTF-8, unless a byte order mark says otherwise.
// Every failure is a DataError that names the file, and for another encoding the line.
class TextReader {
public:
    explicit TextReader(const std::string& file);
    // Of a file whose bytes have been fetched.
    TextReader(const std::string& file, std::string bytes);
    TextReader(const TextReader&) = delete;
    TextReader& operator=(const TextReader&) = delete;
    ~TextReader();

    // Whole characters in UTF-8, without the mark, valid until the next call. Empty at the end.
    std::string_view next();

    // If so, the text is the file's own bytes from start() on.
    bool is_utf8() const noexcept;
    std::int64_t start() const noexcept;

private:
    struct State;
    void find_encoding();

    std::unique_ptr<State> state_;
};

std::string read_text(const std::string& file);

}  // namespace feedscope
