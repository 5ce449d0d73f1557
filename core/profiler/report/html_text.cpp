#include "feedscope/report/html_text.h"

#include <fmt/format.h>
#include <openssl/evp.h>

namespace feedscope {

std::string escape_html(std::string_view text) {
    std::string escaped;
    for (const char character : text) {
        switch (character) {
            case '&': escaped += "&amp;"; break;
            case '<': escaped += "&lt;"; break;
            case '>': escaped += "&gt;"; break;
            case '"': escaped += "&quot;"; break;
            case '\'': escaped += "&#39;"; break;
            default: escaped += character;
        }
    }
    return escaped;
}

std::string picture_uri(std::string_view format, std::string_view bytes) {
    std::string base64((bytes.size() + 2) / 3 * 4 + 1, '\0');
    base64.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()),
                                  reinterpret_cast<const unsigned char*>(bytes.data()),
                                  static_cast<int>(bytes.size())));
    return fmt::format("data:image/{};base64,{}", format == "jpeg" || format == "bmp" ? format : "png",
                       base64);
}

std::string css_colour(Ink ink) {
    return fmt::format("var(--{})", kPalette[ink].name);
}

std::string css_palette() {
    std::string light;
    std::string dark;
    for (const Swatch& swatch : kPalette.values) {
        light += fmt::format("--{}:#{:06x};", swatch.name, swatch.light);
        dark += fmt::format("--{}:#{:06x};", swatch.name, swatch.dark);
    }
    return fmt::format(":root{{{}}}\n@media (prefers-color-scheme: dark){{:root{{{}}}}}\n", light, dark);
}

}  // namespace feedscope
