#include "feedscope/pages/overview/overview_curves.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedscope {

void Curve::Bin::merge(const Bin& later) {
    const StepGroup& more = later.group;
    const bool is_worse =
        more.non_finite_losses > 0 || (more.loss && (!group.loss || more.loss->high >= group.loss->high));
    if (group.non_finite_losses == 0 && is_worse) group.worst_loss_step = more.worst_loss_step;
    group.first = std::min(group.first, more.first);
    group.last = std::max(group.last, more.last);
    group.non_finite_losses += more.non_finite_losses;
    if (!more.loss) return;

    finite += later.finite;
    const StepGroup::Loss before = group.loss.value_or(*more.loss);
    group.loss = {std::lerp(before.mean, more.loss->mean,
                            static_cast<double>(later.finite) / static_cast<double>(finite)),
                  std::min(before.low, more.loss->low), std::max(before.high, more.loss->high)};
}

void Curve::put(const Bin& bin) {
    if (const auto [place, is_new] = bins_.try_emplace(bin.group.first / width_, bin); !is_new)
        place->second.merge(bin);
}

void Curve::add(const MetricRecord& point) {
    latest_ = point;
    const std::int64_t step = std::max<std::int64_t>(point.step, 0);
    const std::int64_t first = bins_.empty() ? step : std::min(step, bins_.begin()->second.group.first);
    const std::int64_t last = bins_.empty() ? step : std::max(step, bins_.rbegin()->second.group.last);
    while (last / width_ - first / width_ >= kMostColumns) {
        width_ *= 2;
        for (const auto& [column, bin] : std::exchange(bins_, {})) put(bin);
    }
    Bin bin{{.first = step, .last = step, .worst_loss_step = step}};
    if (std::isfinite(point.value)) {
        bin.group.loss = {point.value, point.value, point.value};
        bin.finite = 1;
    } else {
        bin.group.non_finite_losses = 1;
    }
    put(bin);
}

std::vector<StepGroup> Curve::groups() const {
    std::vector<StepGroup> groups;
    groups.reserve(bins_.size());
    for (const auto& [column, bin] : bins_) groups.push_back(bin.group);
    return groups;
}

void Curves::add(const MetricRecord& point) {
    if (by_name.size() < kMost || by_name.contains(point.name)) return by_name[point.name].add(point);
    has_more = true;
}

}  // namespace feedscope
