#include "feedscope/predict/setting_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

constexpr std::int64_t kMostWorkersPerCore = 32;
constexpr std::int64_t kDeepest = 64;
constexpr double kWorthOtherPixels = 1.2;

// Room for all the files, where the loader may choose to keep those, and for all the data.
Knob budget_knob(Tier tier, const Predictor& predictor, std::int64_t most) {
    std::vector<std::int64_t> sizes{predictor.data_bytes({})};
    if (tier != Tier::Vram && predictor.pipeline().tiers.keep == Keep::Auto &&
        predictor.pipeline().loader.mode != LoaderMode::Resident && predictor.why_keep_is_fixed().empty())
        sizes.push_back(predictor.data_bytes({"tiers.keep=encoded"}));
    std::ranges::sort(sizes);
    Knob knob{"tiers." + std::string(name_of(tier))};
    for (const std::int64_t size : sizes) {
        const Budget whole = round_budget(size);
        knob.values.push_back((whole.exceeds(most) ? budget_within(most) : whole).to_string());
        if (whole.exceeds(most)) break;
    }
    return knob;
}

Knob workers_knob(const RunInfo& info) {
    const std::int64_t cores = divide_up(info.cpus, info.ranks_on_host);
    Knob knob{"loader.workers"};
    const std::int64_t most = std::max(std::min(kMostWorkersPerCore * cores, kMostWorkersTried), cores);
    for (std::int64_t count = divide_up(cores, 2); count <= most; count = count < cores ? cores : 2 * count)
        knob.values.push_back(std::to_string(count));
    return knob;
}

Knob prefetch_knob(const RunInfo& info, std::int64_t most_bytes) {
    Knob knob{"loader.prefetch", {"1"}};
    for (std::int64_t depth = 2; depth <= kDeepest && depth * info.batch_size * info.row_bytes <= most_bytes;
         depth *= 2)
        knob.values.push_back(std::to_string(depth));
    return knob;
}

}  // namespace

Budget round_budget(std::int64_t bytes) {
    const std::int64_t unit = bytes > 10 * kGiB ? kGiB : kMiB;
    const std::int64_t count = divide_up(bytes, unit);
    std::int64_t step = 1;
    while (count > 100 * step) step *= 10;
    return Budget::bytes(round_up(count, step) * unit);
}

Budget budget_within(std::int64_t bytes) {
    return Budget::bytes(bytes < kMiB ? bytes : bytes / kMiB * kMiB);
}

std::vector<Knob> knobs_for(const Predictor& predictor, const PerTier<std::int64_t>& most_bytes,
                            std::int64_t most_queue_bytes) {
    const RunInfo& info = predictor.info();
    std::vector<Knob> knobs;
    for (const Tier tier : kKeepingTiers) {
        if (most_bytes[tier] > 0 && (tier != Tier::Vram || info.device != "cpu"))
            knobs.push_back(budget_knob(tier, predictor, most_bytes[tier]));
    }
    if (predictor.why_keep_is_fixed().empty())
        knobs.push_back({"tiers.keep", {"auto", "decoded", "encoded"}});
    knobs.push_back({"tiers.policy", {"next-use", "fill"}});
    knobs.push_back(workers_knob(info));
    knobs.push_back(prefetch_knob(info, most_queue_bytes));
    return knobs;
}

std::optional<Prediction> shrinking_gain(const Predictor& predictor, Overrides others) {
    const std::optional<std::int64_t> side = predictor.advisable_side();
    if (!side) return std::nullopt;
    try {
        const double before = predictor.predict(others).speedup;
        others.push_back("source.short_side=" + std::to_string(*side));
        Prediction prediction = predictor.predict(others);
        prediction.speedup /= before;
        return prediction.speedup >= kWorthOtherPixels ? std::optional(std::move(prediction)) : std::nullopt;
    } catch (const ConfigError&) {
        // Such as too small a budget for a resident run.
        return std::nullopt;
    }
}

std::string price_of(const Predictor& predictor, const Prediction& shrunk) {
    if (predictor.pipeline().tiers.keep == Keep::Encoded) return shrunk.resolution;
    return fmt::format("{} The decoded data takes {} in place of {}.", shrunk.resolution,
                       format_bytes(predictor.data_bytes({shrunk.changes.back()})),
                       format_bytes(predictor.data_bytes({})));
}

Prediction best_turn(const Predictor& predictor, const Knob& knob, const Overrides& others) {
    std::vector<Prediction> tried;
    for (const std::string& value : knob.values) {
        Overrides changes = others;
        changes.push_back(knob.key + "=" + value);
        try {
            tried.push_back(predictor.estimate(changes));
        } catch (const ConfigError&) {
            continue;  // such as too small a budget for a resident run
        }
    }
    if (tried.empty()) return predictor.estimate(others);
    const double quickest = std::ranges::max(tried, {}, &Prediction::speedup).speedup;
    return *std::ranges::find_if(
        tried, [&](const Prediction& each) { return each.speedup >= kAboutAsQuick * quickest; });
}

}  // namespace feedscope
