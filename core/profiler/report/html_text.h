#pragma once
#include <string>
#include <string_view>

#include "feedscope/chart/palette.h"

namespace feedscope {

// Safe between tags and inside a quoted attribute.
std::string escape_html(std::string_view text);

// A JPEG if `format` is "jpeg", otherwise a PNG, as the source of an <img>.
std::string picture_uri(std::string_view format, std::string_view bytes);

// The CSS colour of an ink, and the rules that define it for light and dark.
std::string css_colour(Ink ink);
std::string css_palette();

}  // namespace feedscope
