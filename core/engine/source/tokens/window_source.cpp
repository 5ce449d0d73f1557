#include "feedscope/source/tokens/window_source.h"

#include <fmt/format.h>

#include <cstring>

#include "feedscope/base/error.h"

namespace feedscope {

WindowSource::WindowSource(const std::string& file, std::int64_t length)
    : file_(file), version_(fmt::format("{}, length {}", file_version(file), length)), length_(length) {
    if (length < 1) throw ConfigError(fmt::format("source.length: expected at least 1, found {}", length));
    for (const char* name : {"input", "target"}) layout_.fields.push_back({name, {Dtype::Int64, {length}}});
}

void WindowSource::cut_into_windows(std::int64_t tokens, std::string_view noun) {
    if (tokens <= length_) {
        throw DataError(
            file_.name(),
            fmt::format("a window of source.length = {} and its target take {}, and the file has {}", length_,
                        format_counted(length_ + 1, noun), format_count(static_cast<double>(tokens))));
    }
    size_ = (tokens - 1) / length_;
}

std::string WindowSource::origin(std::int64_t index) const {
    return fmt::format("{}[{}]", file_.name(), index);
}

void WindowSource::read(std::int64_t index, SampleBuffer& buffer) const {
    auto* const input = reinterpret_cast<std::int64_t*>(buffer.reserve(layout_.bytes_at({})));
    try {
        if (!read_tokens(index * length_, std::span(input, length_ + 1), buffer.encoded))
            throw DataError(file_.name(), "the file has changed since it was opened");
    } catch (const DataError& error) {
        throw DataError(origin(index), error.reason());
    }
    std::memmove(input + length_, input + 1, length_ * sizeof *input);
    buffer.extent = {};
    buffer.decode_time = 0;
}

}  // namespace feedscope
