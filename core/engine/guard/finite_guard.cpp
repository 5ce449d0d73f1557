#include "feedscope/guard/finite_guard.h"

#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/block/value_at.h"
#include "feedscope/guard/position.h"
#include "feedscope/guard/screening.h"

namespace feedscope {

std::string NonFinite::describe(const std::string& field) const {
    const std::string first = fmt::format("{} in {}{}", format_figure(value), field, position);
    return count == 1 ? first
                      : fmt::format("{}, the first of {} values that are not finite", first,
                                    format_count(static_cast<double>(count)));
}

bool has_non_finite(const StridedArray& array) {
    if (!is_floating(array.type.dtype)) return false;
    // The order of the elements does not matter, so a channels-last array is read as it lies.
    const StridedArray dense = array.has_gaps() ? row_major_copy(array) : array;
    ScanRow scan = scan_of(dense);
    scan_on_host(scan);
    return scan.has_bad;
}

std::vector<NonFinite> find_non_finite(const StridedArray& rows) {
    std::vector<NonFinite> found;
    for (std::int64_t row = 0; row < rows.row_count(); ++row) {
        if (!has_non_finite(rows.row(row))) continue;
        const StridedArray values = row_major(rows.row(row));
        NonFinite first{row};
        for (std::int64_t element = 0; element < values.type.shape.element_count(); ++element) {
            const auto value = value_at<double>(values.type.dtype, values.memory.get(), element);
            if (!std::isfinite(value) && first.count++ == 0)
                first = {row, element, value, 1, position_in(values.type.shape, element)};
        }
        if (first.count > 0) found.push_back(std::move(first));
    }
    return found;
}

}  // namespace feedscope
