#include "feedscope/source/unicode_text.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

std::string normalized(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
    UErrorCode status = U_ZERO_ERROR;
    std::string result;
    icu::StringByteSink sink(&result);
    if (const icu::Normalizer2* normalizer = form(status); normalizer != nullptr)
        normalizer->normalizeUTF8(0, text, sink, nullptr, status);
    if (U_FAILURE(status)) throw Error(std::string("cannot normalise text: ") + u_errorName(status));
    return result;
}

}  // namespace

std::string composed(std::string_view text) {
    return normalized(text, icu::Normalizer2::getNFCInstance);
}

std::string folded(std::string_view text) {
    return normalized(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

}  // namespace feedscope
