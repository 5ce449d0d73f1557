#pragma once
#include <optional>
#include <string>
#include <vector>

#include "feedscope/block/strided_array.h"

namespace feedscope {

struct BadLabel {
    std::int64_t row = 0;
    std::optional<std::int64_t> element;  // flat, within the row
    std::string message;
};

// The "labels" guard's close check, for what turns a loss to NaN from finite inputs: at most one for each of
// the rows, which are whole numbers on the host. `classes` is 0 where no model has a range for the field.
std::vector<BadLabel> find_bad_labels(const StridedArray& rows, const std::string& field,
                                      std::int64_t classes, bool is_mask);

}  // namespace feedscope
