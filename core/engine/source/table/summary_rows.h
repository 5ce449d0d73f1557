#pragma once
#include <set>

#include "feedscope/source/table/table.h"

namespace feedscope {

// Totals and means, at the end or just below the header; notes at the end; and the header again, as where
// files were joined.
std::set<std::size_t> rows_that_are_no_samples(const Table& table);

}  // namespace feedscope
