#pragma once
#include <string>

#include "feedscope/chart/listing.h"

namespace feedscope {

// Without its last columns, as far as they have no text, as with bars.
Listing without_bars(Listing listing);

// For a terminal: its heading, and its text in aligned columns. A long one is cut short, and says so.
std::string text_table(const Listing& listing);

}  // namespace feedscope
