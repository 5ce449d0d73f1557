#pragma once
#include "feedscope/inspect/view_tiles.h"

// Which of a batch's rows come first.
namespace feedscope {

// Odd puts a spike's odd rows first, and leaves the others in their order. Range puts the widest first.
enum class RowOrder { Odd, Row, Class, Range, File };

// Rows that lack what is sorted by come last. Each tile has a delivery.
void sort_tiles(std::vector<ViewTile>& tiles, RowOrder order);

// The first that holds NaN or Inf, or else the oddest, or else the first with a strip. Empty if there is no
// such row.
std::optional<std::size_t> row_of_interest(std::span<const ViewTile> tiles);

}  // namespace feedscope
