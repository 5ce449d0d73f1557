#include "feedscope/guard/label_guard.h"

#include <fmt/format.h>

#include "feedscope/block/value_at.h"
#include "feedscope/guard/position.h"
#include "feedscope/guard/screening.h"

namespace feedscope {

std::vector<BadLabel> find_bad_labels(const StridedArray& rows, const std::string& field,
                                      std::int64_t classes, bool is_mask) {
    std::vector<BadLabel> found;
    for (std::int64_t row = 0; row < rows.row_count() && rows.type.bytes() > 0; ++row) {
        const StridedArray labels = row_major(rows.row(row));
        const auto label_at = [&](std::int64_t element) {
            return value_at<std::int64_t>(labels.type.dtype, labels.memory.get(), element);
        };
        ScanRow scan = scan_of(labels, classes, is_mask);
        scan_on_host(scan);
        if (scan.has_bad) {
            std::int64_t element = 0;
            while (!scan.is_outside(label_at(element))) ++element;
            found.push_back(
                {row, element,
                 fmt::format("{}{} is {}, but the classes go from 0 to {}", field,
                             position_in(labels.type.shape, element), label_at(element), classes - 1)});
        } else if (is_mask && !scan.has_counted) {
            found.push_back({row, std::nullopt,
                             fmt::format("All of {} is {}, which a loss ignores", field, label_at(0))});
        }
    }
    return found;
}

}  // namespace feedscope
