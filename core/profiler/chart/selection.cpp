#include "feedscope/chart/selection.h"

#include <fmt/format.h>

#include <vector>

#include "feedscope/base/units.h"

namespace feedscope {

Selection Selection::of_sample(std::int64_t sample, std::optional<std::int64_t> step) {
    Selection selection = step ? of_step(*step) : Selection();
    selection.sample = sample;
    return selection;
}

Selection Selection::of_pick(const PickKey& key, std::optional<std::int64_t> step) {
    Selection selection = of_sample(key.sample, step);
    selection.pick = key;
    return selection;
}

std::optional<std::int64_t> Selection::step() const {
    return steps && steps->first == steps->last ? std::optional(steps->first) : std::nullopt;
}

std::string Selection::to_string() const {
    std::vector<std::string> parts;
    if (steps) {
        parts.push_back(step() ? "step " + format_count(steps->first)
                               : "steps " + format_count(steps->first) + " to " + format_count(steps->last));
    }
    if (pick) {
        parts.push_back("pick " + pick->to_string());
    } else if (sample) {
        parts.push_back(fmt::format("sample {}", *sample));
    } else if (violation) {
        parts.emplace_back("violation");
    }
    if (const Frame* const frame = telling_frame(stack)) parts.push_back(place_of(*frame));
    return fmt::to_string(fmt::join(parts, " › "));
}

}  // namespace feedscope
