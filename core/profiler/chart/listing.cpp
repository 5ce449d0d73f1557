#include <algorithm>

#include "feedscope/chart/listing.h"

namespace feedscope {

std::string short_origin(const std::string& origin, const std::string& source_path) {
    for (const std::string& folder : {source_path + '/', source_path.substr(0, source_path.rfind('/') + 1)}) {
        if (folder.size() > 1 && origin.starts_with(folder)) return origin.substr(folder.size());
    }
    return origin;
}

std::vector<Stretch> stacked(std::vector<Stretch> amounts) {
    std::erase_if(amounts, [](const Stretch& part) { return part.to <= 0; });
    double total = 0;
    for (const Stretch& part : amounts) total += part.to;
    for (double reached = 0; Stretch & part : amounts) {
        part.from = reached;
        reached = part.to = reached + part.to / total;
    }
    return amounts;
}

void drop_column(Listing& listing, std::string_view title) {
    const auto place =
        std::ranges::find(listing.columns, title, &ListingColumn::title) - listing.columns.begin();
    if (place == std::ssize(listing.columns)) return;
    listing.columns.erase(listing.columns.begin() + place);
    for (ListingRow& row : listing.rows) {
        if (place < std::ssize(row.cells)) row.cells.erase(row.cells.begin() + place);
    }
}

void set_widths(Listing& listing, std::initializer_list<std::pair<std::string_view, int>> widths) {
    for (const auto& [title, width] : widths) {
        const auto column = std::ranges::find(listing.columns, title, &ListingColumn::title);
        if (column != listing.columns.end()) column->width = width;
    }
}

}  // namespace feedscope
