#include "feedscope/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace feedscope {

Listing without_bars(Listing listing) {
    const auto ends_in_text = [](const ListingRow& row) { return !row.cells.back().text.empty(); };
    while (!listing.rows.empty() && listing.columns.size() > 1 &&
           std::ranges::none_of(listing.rows, ends_in_text)) {
        listing.columns.pop_back();
        for (ListingRow& row : listing.rows) row.cells.pop_back();
    }
    return listing;
}

std::string text_table(const Listing& listing) {
    constexpr std::size_t kMostRows = 64;
    const auto [heading, why_empty, columns, rows] = without_bars(listing);
    std::vector<std::vector<std::string>> lines(1);
    for (const ListingColumn& column : columns) lines.back().push_back(column.title);
    for (const ListingRow& row : std::span(rows).first(std::min(rows.size(), kMostRows))) {
        std::vector<std::string>& line = lines.emplace_back();
        for (const Cell& cell : row.cells) line.push_back(cell.text);
    }
    std::vector<std::size_t> widths(columns.size());
    for (std::vector<std::string>& line : lines) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            // A name is the user's, and must not move the cursor.
            std::ranges::replace_if(
                line[column], [](unsigned char byte) { return byte < ' '; }, '?');
            widths[column] = std::max(widths[column], line[column].size());
        }
    }

    std::string text =
        fmt::format("{}{}:\n", heading.title, heading.caption.empty() ? "" : " (" + heading.caption + ")");
    for (const std::vector<std::string>& line : lines) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            text += columns[column].is_number ? fmt::format("  {:>{}}", line[column], widths[column])
                                              : fmt::format("  {:<{}}", line[column], widths[column]);
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    if (rows.size() > kMostRows)
        text += fmt::format("  and {} more; --json lists them all\n", rows.size() - kMostRows);
    return text;
}

}  // namespace feedscope
