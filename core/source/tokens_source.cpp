#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/token_file.h"
#include "feedscope/source/window_source.h"

namespace feedscope {
namespace {

class TokensSource final : public WindowSource {
public:
    explicit TokensSource(const SourceSettings& settings)
        : WindowSource(settings.path, settings.length),
          format_(TokenFile::of(file(), settings.dtype)),
          likely_dtype_(format_.likely_dtype(file())),
          vocabulary_(settings.vocabulary) {
        cut_into_windows(format_.tokens, "token");
    }

    std::vector<std::string> warnings() const override {
        if (likely_dtype_ == format_.dtype) return {};
        return {fmt::format("{} is read as {}, but its first tokens look like {}; is source.dtype right?",
                            file().name(), name_of(format_.dtype), name_of(likely_dtype_))};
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
    Dtype likely_dtype_;
    AutoCount vocabulary_;
};

bool recognises_tokens(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return (extension == ".bin" || extension == ".tokens") && !is_folder(path);
}

std::shared_ptr<const SampleReader> open_tokens(const SourceSettings& settings) {
    return std::make_shared<TokensSource>(settings);
}

}  // namespace

const SourceFormat kTokensFormat{"tokens", "a .bin or .tokens file of token numbers", recognises_tokens,
                                 open_tokens};

}  // namespace feedscope
