#include <fmt/format.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/base/text_reader.h"
#include "feedscope/source/classes.h"
#include "feedscope/source/source_format.h"
#include "feedscope/source/tokens/window_source.h"

namespace feedscope {
namespace {

constexpr std::int64_t kLongestCharacter = 4;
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

// Decoding starts at the last landmark before a window.
constexpr std::int64_t kBetweenLandmarks = 512;

// What one pass over a text finds.
struct TextScan {
    explicit TextScan(const std::string& file) {
        TextReader text(file);
        if (!text.is_utf8())
            throw DataError(file, "expected text in UTF-8, found another encoding; save it as UTF-8");
        std::vector<bool> occurs(kCodePoints);
        std::string piece;
        for (std::int64_t offset = text.start(), at = 0;; offset += at, piece.erase(0, at)) {
            const std::string_view more = text.next();
            piece += more;
            // A line feed may yet follow.
            const std::int64_t end = std::ssize(piece) - (!more.empty() && piece.ends_with('\r') ? 1 : 0);
            for (at = 0; at < end;) {
                if (count++ % kBetweenLandmarks == 0) landmarks.push_back(offset + at);
                occurs[next_character(std::as_bytes(std::span(piece)), at)] = true;
            }
            if (more.empty()) break;
        }
        for (UChar32 character = 0; character < kCodePoints; ++character) {
            if (!occurs[character]) continue;
            code_points.push_back(character);
            icu::UnicodeString(character).toUTF8String(characters.emplace_back());
        }
    }

    std::int64_t count = 0;
    std::vector<std::int64_t> landmarks;  // offsets in the file
    // The distinct ones, in order.
    std::vector<UChar32> code_points;
    std::vector<std::string> characters;
};

// A token is a character's place among the distinct characters of the training text.
class TextSource final : public WindowSource {
public:
    TextSource(Reading& reading, TextScan scan)
        : WindowSource(reading.settings.path, reading.settings.length),
          landmarks_(std::move(scan.landmarks)) {
        cut_into_windows(scan.count, "character");
        const auto read = [&](const std::filesystem::path& split,
                              bool is_certain) -> std::optional<Training> {
            const Training training{TextScan(split).characters};
            // Any two texts share some.
            return is_certain || std::ranges::includes(training.classes, scan.characters)
                       ? std::optional(training)
                       : std::nullopt;
        };
        ClassNumbers numbered =
            number_classes(reading, scan.characters, find_training(reading, reading.settings.path, read));
        tokens_.resize(scan.code_points.back() + 1, -1);
        for (std::size_t i = 0; i < scan.code_points.size(); ++i)
            tokens_[scan.code_points[i]] = static_cast<std::int32_t>(numbered.numbers[i]);
        if (numbered.names != scan.characters)
            numbering_ = fmt::format(" as {}", fmt::join(numbered.numbers, " "));
        characters_ = std::move(numbered.names);
    }

    std::vector<std::string> class_names() const override { return characters_; }
    SourceIdentity identity() const override { return {file().name(), version() + ", text" + numbering_}; }

private:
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

    std::vector<std::int64_t> landmarks_;
    std::vector<std::int32_t> tokens_;  // by code point; -1 if the file lacks it
    std::vector<std::string> characters_;
    std::string numbering_;  // empty if it is the file's own
};

bool recognises_text(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return (extension == ".txt" || extension == ".text" || extension == ".md") && !is_folder(path);
}

std::shared_ptr<SampleReader> open_text(Reading& reading) {
    return std::make_shared<TextSource>(reading, TextScan(reading.settings.path));
}

}  // namespace

const SourceFormat kTextFormat{"text", "a .txt or .md file", recognises_text, open_text};

}  // namespace feedscope
