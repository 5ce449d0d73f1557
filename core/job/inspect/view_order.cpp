#include "feedscope/inspect/view_order.h"

#include <string.h>  // strverscmp

#include <algorithm>

namespace feedscope {
namespace {

// Numbers within names go by their values.
bool is_named_before(const std::string& one, const std::string& other) {
    if (one.empty() || other.empty()) return !one.empty();
    return strverscmp(one.c_str(), other.c_str()) < 0;
}

double width_of_range(const ViewTile& tile) {
    return tile.look && tile.look->range ? tile.look->range->greatest - tile.look->range->least : -1;
}

double marked_oddness(const ViewTile& tile) {
    return tile.is_odd() ? tile.oddness : 0;
}

}  // namespace

void sort_tiles(std::vector<ViewTile>& tiles, RowOrder order) {
    std::ranges::stable_sort(tiles, {}, [](const ViewTile& tile) { return tile.delivery->row; });
    switch (order) {
        case RowOrder::Odd: std::ranges::stable_sort(tiles, std::greater(), marked_oddness); break;
        case RowOrder::Row: break;
        case RowOrder::Class: std::ranges::stable_sort(tiles, is_named_before, &ViewTile::label); break;
        case RowOrder::Range: std::ranges::stable_sort(tiles, std::greater(), width_of_range); break;
        case RowOrder::File: std::ranges::stable_sort(tiles, is_named_before, &ViewTile::origin); break;
    }
}

std::optional<std::size_t> row_of_interest(std::span<const ViewTile> tiles) {
    auto row = std::ranges::find_if(tiles, [](const ViewTile& tile) { return !tile.bad_fields.empty(); });
    if (row == tiles.end() && std::ranges::any_of(tiles, &ViewTile::is_odd))
        row = std::ranges::max_element(tiles, {}, marked_oddness);
    if (row == tiles.end())
        row = std::ranges::find_if(tiles, [](const ViewTile& tile) { return !tile.strip.empty(); });
    if (row == tiles.end()) return std::nullopt;
    return row - tiles.begin();
}

}  // namespace feedscope
