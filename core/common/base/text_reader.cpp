#include "feedscope/base/text_reader.h"

#include <fmt/format.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <vector>

#include "feedscope/base/error.h"
#include "feedscope/base/files.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr std::int64_t kPiece = 64 * kKiB;

}  // namespace

struct TextReader::State {
    void fill() {
        file->read(bytes.data(), kPiece);
        if (file->bad()) throw DataError(name, "cannot read it: " + system_reason());
        unread = {bytes.data(), static_cast<std::size_t>(file->gcount())};
    }

    std::string name;
    std::unique_ptr<std::istream> file;
    std::vector<char> bytes = std::vector<char>(kPiece);
    std::vector<char> text = std::vector<char>(5 * kPiece);  // no encoding grows more than fourfold
    std::string_view unread;
    std::int32_t mark_bytes = 0;
    std::int64_t line = 1;
    icu::LocalUConverterPointer from;
    icu::LocalUConverterPointer to;
    std::array<UChar, 1024> pivot{};
    UChar* pivot_source = pivot.data();
    UChar* pivot_target = pivot.data();
};

TextReader::TextReader(const std::string& file) : state_(std::make_unique<State>()) {
    state_->name = file;
    state_->file = std::make_unique<std::ifstream>(file, std::ios::binary);
    if (!*state_->file) throw DataError(file, "cannot open it: " + system_reason());
    find_encoding();
}

TextReader::TextReader(const std::string& file, std::string bytes) : state_(std::make_unique<State>()) {
    state_->name = file;
    state_->file = std::make_unique<std::istringstream>(std::move(bytes));
    find_encoding();
}

void TextReader::find_encoding() {
    State& state = *state_;
    state.fill();
    UErrorCode status = U_ZERO_ERROR;
    const char* marked = ucnv_detectUnicodeSignature(
        state.unread.data(), static_cast<std::int32_t>(state.unread.size()), &state.mark_bytes, &status);
    state.unread.remove_prefix(state.mark_bytes);
    state.from.adoptInstead(ucnv_open(marked != nullptr ? marked : "UTF-8", &status));
    state.to.adoptInstead(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(state.from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    if (U_FAILURE(status))
        throw DataError(state.name, std::string("cannot decode it: ") + u_errorName(status));
}

TextReader::~TextReader() = default;

std::string_view TextReader::next() {
    State& state = *state_;
    if (state.unread.empty()) state.fill();
    const char* source = state.unread.data();
    char* target = state.text.data();
    UErrorCode status = U_ZERO_ERROR;
    ucnv_convertEx(state.to.getAlias(), state.from.getAlias(), &target, target + state.text.size(), &source,
                   source + state.unread.size(), state.pivot.data(), &state.pivot_source, &state.pivot_target,
                   state.pivot.data() + state.pivot.size(), 0, static_cast<UBool>(state.file->eof()),
                   &status);
    state.unread = {};

    const std::string_view piece(state.text.data(), target);
    const std::string_view sound = piece.substr(0, piece.find('\0'));
    state.line += std::ranges::count(sound, '\n');
    if (U_SUCCESS(status) && sound.size() == piece.size()) return piece;
    throw DataError(state.name,
                    fmt::format("line {}: expected text in UTF-8, found {}; save it as UTF-8", state.line,
                                U_SUCCESS(status) ? "a null byte" : "another encoding"));
}

bool TextReader::is_utf8() const noexcept {
    return ucnv_getType(state_->from.getAlias()) == UCNV_UTF8;
}

std::int64_t TextReader::start() const noexcept {
    return state_->mark_bytes;
}

std::string read_text(const std::string& file) {
    TextReader reader(file);
    std::string text;
    for (std::string_view piece; !(piece = reader.next()).empty();) text += piece;
    return text;
}

}  // namespace feedscope
