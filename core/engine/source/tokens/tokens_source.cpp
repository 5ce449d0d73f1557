#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/tokens/token_file.h"
#include "feedscope/source/tokens/window_source.h"

namespace feedscope {
namespace {

class TokensSource final : public WindowSource {
public:
    TokensSource(const SourceSettings& settings, TokenFile format)
        : WindowSource(settings.path, settings.length), format_(format), vocabulary_(settings.vocabulary) {
        cut_into_windows(format_.tokens, "token");
    }

    SourceIdentity identity() const override {
        return {file().name(), fmt::format("{}, {}, vocabulary {}", version(), name_of(format_.dtype),
                                           vocabulary_.value_or(0))};
    }

private:
    bool read_tokens(std::int64_t first, std::span<std::int64_t> out,
                     std::vector<std::byte>& scratch) const override {
        if (!format_.read(file(), first, out, scratch)) return false;
        const auto stray = std::find_if(out.begin(), out.end(), [&](std::int64_t token) {
            return token < 0 || (vocabulary_ && token >= *vocabulary_);
        });
        if (stray == out.end()) return true;
        throw DataError(
            file().name(),
            fmt::format("token {} of the file is {}, which is {}", first + (stray - out.begin()), *stray,
                        *stray < 0 ? "negative; is source.dtype right?"
                                   : fmt::format("beyond source.vocabulary = {}", *vocabulary_)));
    }

    TokenFile format_;
    AutoCount vocabulary_;
};

bool recognises_tokens(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return (extension == ".bin" || extension == ".tokens") && !is_folder(path);
}

std::shared_ptr<SampleReader> open_tokens(Reading& reading) {
    std::string& dtype = reading.settings.dtype;
    const OpenFile file(reading.settings.path);
    const bool is_open = dtype == "auto";
    TokenFile format = TokenFile::of(file, is_open ? "uint16" : dtype);
    const std::string likely(name_of(format.likely_dtype(file)));
    if (is_open) format = TokenFile::of(file, likely);
    dtype = name_of(format.dtype);
    reading.chose("dtype", format.header_bytes > 0 ? "by its header" : is_open ? "by its first tokens" : "");
    if (dtype != likely)
        reading.warn(fmt::format(
            "it is read as {}, but its first tokens look like {}; is source.dtype right?", dtype, likely));
    return std::make_shared<TokensSource>(reading.settings, format);
}

}  // namespace

const SourceFormat kTokensFormat{"tokens", "a .bin or .tokens file of token numbers", recognises_tokens,
                                 open_tokens};

}  // namespace feedscope
