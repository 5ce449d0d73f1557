#include "feedscope/guard/label_guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>

#include "feedscope/guard/elements.h"

namespace feedscope {

std::int64_t LabelGuard::end_of_range() const noexcept {
    return classes_ > 0 ? classes_ : std::numeric_limits<std::int64_t>::max();
}

at::Tensor LabelGuard::screen(const at::Tensor& rows) const {
    const at::Tensor flat = rows.to(at::kLong).reshape({rows.size(0), -1});
    const at::Tensor outside = flat.lt(0).logical_or_(flat.ge(end_of_range()));
    if (!is_mask_) return outside.any();
    const at::Tensor counted = flat.ne(kIgnored);
    return outside.logical_and_(counted).any().logical_or_(counted.any(1).all().logical_not_());
}

std::vector<BadLabel> LabelGuard::find(const at::Tensor& rows, const std::string& field) const {
    std::vector<BadLabel> found;
    const at::Tensor dense = rows.cpu().to(at::kLong).contiguous();
    const Shape shape(rows.sizes().slice(1).vec());
    const auto is_ignored = [&](std::int64_t label) { return is_mask_ && label == kIgnored; };
    const auto is_outside = [&](std::int64_t label) {
        return (label < 0 || label >= end_of_range()) && !is_ignored(label);
    };
    const std::span all(dense.const_data_ptr<std::int64_t>(), dense.numel());
    for (std::int64_t row = 0; row < rows.size(0) && !all.empty(); ++row) {
        const auto labels = all.subspan(row * shape.element_count(), shape.element_count());
        if (const auto outside = std::find_if(labels.begin(), labels.end(), is_outside);
            outside != labels.end()) {
            const std::int64_t element = outside - labels.begin();
            const std::string range = classes_ > 0 ? fmt::format("the classes go from 0 to {}", classes_ - 1)
                                                   : "classes start at 0";
            found.push_back(
                {row, element,
                 fmt::format("{}{} is {}, but {}", field, position_in(shape, element), *outside, range)});
        } else if (is_ignored(labels.front()) && std::all_of(labels.begin(), labels.end(), is_ignored)) {
            found.push_back(
                {row, std::nullopt, fmt::format("All of {} is {}, which a loss ignores", field, kIgnored)});
        }
    }
    return found;
}

}  // namespace feedscope
