#include "feedscope/source/reading.h"

#include <fmt/format.h>

#include "feedscope/base/error.h"
#include "feedscope/base/text.h"
#include "feedscope/pipeline/source_keys.h"
#include "feedscope/store/remote_store.h"

namespace feedscope {

void Reading::chose(const std::string& key, std::string reason) {
    constexpr std::size_t kLongestList = 300;
    std::string value = source_value(settings, key);
    if (const std::size_t cut = value.find("\", ", kLongestList); cut != std::string::npos)
        value.replace(cut, std::string::npos, "\", …]");
    std::erase_if(notes.choices, [&](const SourceChoice& earlier) { return earlier.key == key; });
    notes.choices.push_back({key, std::move(value), std::move(reason)});
}

void Reading::refuse(const std::string& reason) const {
    throw DataError(settings.path.string(), reason);
}

void Reading::refuse_labels(std::span<const std::string> possible) const {
    refuse(fmt::format(R"(the label may be any of {}; set source.label to one, or to "none")",
                       some_names(possible)));
}

std::string in_quotes(std::string_view cell) {
    const std::string text = cell.find("://") != std::string_view::npos
                                 ? without_url_secrets(shown_name(std::string(cell)))
                                 : std::string(cell);
    constexpr std::size_t kLongest = 60;
    if (text.size() <= kLongest) return fmt::format("{:?}", text);
    std::size_t end = kLongest;
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
    return fmt::format("{:?}…", text.substr(0, end));
}

std::string some_names(std::span<const std::string> names) {
    constexpr std::size_t kMostShown = 12;
    std::string text;
    for (const std::string& name : names.first(std::min(names.size(), kMostShown)))
        text += (text.empty() ? "" : ", ") + in_quotes(name);
    return names.size() > kMostShown ? fmt::format("{} and {} more", text, names.size() - kMostShown) : text;
}

}  // namespace feedscope
