#include <fmt/format.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/window_source.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLongestCharacter = 4;
constexpr UChar32 kByteOrderMark = 0xFEFF;
constexpr UChar32 kCodePoints = 0x110000;

// The character at `at`, which moves past it; negative if it is not UTF-8. CR LF is one line feed.
inline UChar32 next_character(std::span<const std::byte> bytes, std::int64_t& at) {
    const auto* text = reinterpret_cast<const std::uint8_t*>(bytes.data());
    const std::int64_t size = std::ssize(bytes);
    if (text[at] == '\r' && at + 1 < size && text[at + 1] == '\n') ++at;
    UChar32 character = 0;
    U8_NEXT(text, at, size, character);
    return character;
}

// A token is a character's place among the file's distinct characters, in the order of their code points.
class TextSource final : public WindowSource {
public:
    explicit TextSource(const SourceSettings& settings) : WindowSource(settings.path, settings.length) {
        cut_into_windows(scan(), "character");
        while (tokens_.back() < 0) tokens_.pop_back();
        tokens_.shrink_to_fit();
        for (std::int32_t next = 0; std::int32_t & token : tokens_) {
            if (token == 0) token = next++;
        }
    }

    SourceIdentity identity() const override { return {file().name(), version() + ", text"}; }

private:
    // Decoding starts at the last landmark before a window.
    static constexpr std::int64_t kBetweenLandmarks = 512;

    // Marks the characters that occur, sets the landmarks, and returns the number of characters.
    std::int64_t scan() {
        constexpr std::int64_t kPiece = kMiB;
        std::vector<std::byte> memory;
        std::int64_t count = 0;
        std::int64_t line = 1;
        for (std::int64_t offset = 0;;) {
            const std::span<const std::byte> piece =
                file().read({offset, kPiece + kLongestCharacter}, memory);
            if (piece.empty()) return count;
            std::int64_t at = 0;
            while (at < std::min(kPiece, std::ssize(piece))) {
                const std::int64_t start = offset + at;
                const UChar32 character = next_character(piece, at);
                if (character <= 0) refuse(line, start, character);
                if (character == kByteOrderMark && start == 0) continue;
                if (count++ % kBetweenLandmarks == 0) landmarks_.push_back(start);
                tokens_[character] = 0;
                line += character == '\n' ? 1 : 0;
            }
            offset += at;
        }
    }

    [[noreturn]] void refuse(std::int64_t line, std::int64_t byte, UChar32 character) const {
        throw DataError(
            file().name(),
            fmt::format(R"(line {}, byte {} of the file: expected text in UTF-8, found {}; save it as )"
                        R"(UTF-8, or read its bytes with kind = "tokens" and dtype = "uint8")",
                        line, byte, character == 0 ? "a null byte" : "another encoding"));
    }

    bool read_tokens(std::int64_t first, std::span<std::int64_t> out,
                     std::vector<std::byte>& scratch) const override {
        const std::int64_t begin = landmarks_[first / kBetweenLandmarks];
        const std::int64_t next = divide_up(first + std::ssize(out), kBetweenLandmarks);
        const std::int64_t end = next < std::ssize(landmarks_)
                                     ? landmarks_[next]
                                     : landmarks_.back() + kBetweenLandmarks * kLongestCharacter;
        const std::span<const std::byte> bytes = file().read({begin, end - begin}, scratch);
        std::int64_t at = 0;
        for (std::int64_t i = -(first % kBetweenLandmarks); i < std::ssize(out); ++i) {
            const UChar32 character = at < std::ssize(bytes) ? next_character(bytes, at) : -1;
            if (character < 0 || character >= std::ssize(tokens_) || tokens_[character] < 0) return false;
            if (i >= 0) out[i] = tokens_[character];
        }
        return true;
    }

    std::vector<std::int32_t> tokens_ =
        std::vector(kCodePoints, -1);      // by code point; -1 if the file lacks it
    std::vector<std::int64_t> landmarks_;  // offsets in the file
};

bool recognises_text(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return (extension == ".txt" || extension == ".text" || extension == ".md") && !is_folder(path);
}

std::shared_ptr<const SampleReader> open_text(const SourceSettings& settings) {
    return std::make_shared<TextSource>(settings);
}

}  // namespace

const SourceFormat kTextFormat{"text", "a .txt or .md file", recognises_text, open_text};

}  // namespace feedscope
