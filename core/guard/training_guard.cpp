#include "feedscope/guard/training_guard.h"

#include <ATen/ops/isfinite.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

std::string position_of(std::int64_t element, at::IntArrayRef shape) {
    std::vector<std::int64_t> indices(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis])
        indices[axis] = element % shape[axis];
    return shape.empty() ? "" : fmt::format("[{}]", fmt::join(indices, ", "));
}

}  // namespace

std::string NonFinite::describe(const std::string& field) const {
    const std::string first = fmt::format("{} in {}{}", format_figure(value), field, position);
    return count == 1 ? first
                      : fmt::format("{}, the first of {} values that are not finite", first,
                                    format_count(static_cast<double>(count)));
}

at::Tensor TrainingGuard::screen(const at::Tensor& values) {
    return values.detach().sum(values.scalar_type() == at::kDouble ? at::kDouble : at::kFloat);
}

std::vector<NonFinite> TrainingGuard::find(const at::Tensor& rows) {
    std::vector<NonFinite> found;
    if (rows.numel() == 0) return found;
    const at::Tensor flat = rows.detach().reshape({rows.size(0), -1}).cpu();
    const at::Tensor finite = at::isfinite(flat).contiguous();
    for (std::int64_t row = 0; row < flat.size(0); ++row) {
        const std::span flags(finite.const_data_ptr<bool>() + row * flat.size(1), flat.size(1));
        const std::int64_t element = std::find(flags.begin(), flags.end(), false) - flags.begin();
        if (element == flat.size(1)) continue;
        found.push_back({row, element, flat[row][element].item<double>(),
                         std::count(flags.begin(), flags.end(), false),
                         position_of(element, rows.sizes().slice(1))});
    }
    return found;
}

}  // namespace feedscope
