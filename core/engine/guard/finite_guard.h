#pragma once
#include <string>
#include <vector>

#include "feedscope/block/strided_array.h"

// The "finite" guard's close check, of readable arrays on the host.
namespace feedscope {

// The first element of a row that is not finite.
struct NonFinite {
    std::int64_t row = 0;
    std::int64_t element = 0;  // flat, within the row
    double value = 0;
    std::int64_t count = 0;  // of such elements in the row
    std::string position;    // "[2, 17, 90]"; empty in a scalar row

    // "NaN in image[2, 17, 90], the first of 4 values that are not finite"
    std::string describe(const std::string& field) const;
};

// False for whole numbers.
bool has_non_finite(const StridedArray& array);

// One entry for each row along dimension 0 that holds a NaN or an infinity.
std::vector<NonFinite> find_non_finite(const StridedArray& rows);

}  // namespace feedscope
