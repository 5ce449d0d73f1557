#include "feedscope/predict/variant.h"

#include <fmt/format.h>

#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/predict/resolution.h"
#include "feedscope/residency/keep_rule.h"

namespace feedscope {
namespace {

bool has_picture_files(const CostModel& costs) {
    return costs.info.sizes_vary && costs.info.source_kind != "dataset";
}

std::string why_untimed(const CostModel& costs) {
    if (!has_picture_files(costs)) return "no picture files";
    return costs.pictures->is_timed() && costs.loads[Task::Source] ? "" : "no picture was timed";
}

}  // namespace

std::string why_keep_is_fixed(const CostModel& costs) {
    const std::string why = why_untimed(costs);
    return !why.empty() || costs.stored_bytes > 0 ? why : "no stored form";
}

std::string why_side_is_fixed(const CostModel& costs) {
    const std::string why = why_untimed(costs);
    return !why.empty() || scales_any_picture(costs.pipeline) ? why : "no resize comes first";
}

void refuse_unmeasured_pictures(const CostModel& costs, const Pipeline& changed) {
    const auto refuse = [](std::string_view setting, const std::string& why) {
        if (why.empty()) return;
        throw ConfigError(
            fmt::format("the session cannot predict another {} ({}); run it once with that change, and "
                        "predict from that session",
                        setting, why));
    };
    if (changed.tiers.keep == Keep::Encoded && changed.loader.mode == LoaderMode::Resident &&
        has_picture_files(costs))
        throw ConfigError(R"(loader.mode is "resident", which keeps pixels, but tiers.keep is "encoded")");
    if (changed.source.short_side != costs.pipeline.source.short_side)
        refuse("source.short_side", why_side_is_fixed(costs));
    if (changed.tiers.keep != Keep::Auto && changed.tiers.keep != costs.keep && has_picture_files(costs))
        refuse("tiers.keep", why_keep_is_fixed(costs));
}

Keep keep_for(const CostModel& own, const Pipeline& changed, const PerTier<std::int64_t>& budgets) {
    if (!why_keep_is_fixed(own).empty()) return own.keep;
    if (budgets[Tier::Ram] + budgets[Tier::Disk] == 0) return Keep::Decoded;
    if (changed.tiers.keep != Keep::Auto) return changed.tiers.keep;
    const auto has_own_budget = [&](Tier tier) { return budgets[tier] == own.info.budget_bytes[tier]; };
    const Pipeline& before = own.pipeline;
    if (before.tiers.keep == Keep::Auto && changed.source == before.source &&
        changed.loader.mode == before.loader.mode && changed.tiers.vram == before.tiers.vram &&
        has_own_budget(Tier::Ram) && has_own_budget(Tier::Disk))
        return own.keep;
    if (changed.loader.mode == LoaderMode::Resident) return Keep::Decoded;

    const PictureModel::Work then = own.pictures->mean_work(before.source.short_side);
    const PictureModel::Work now = own.pictures->mean_work(changed.source.short_side);
    const bool is_quick = !own.is_remote && own.fetch_time < KeepFacts::kSlowLocalFetch;
    return KeepFacts{.samples = own.info.samples,
                     .decoded_bytes = own.decoded_bytes * now.pixels / then.pixels,
                     .stored_bytes = own.stored_bytes,
                     .budgets = budgets,
                     .fetch = is_quick ? 0 : std::llround(own.fetch_time),
                     .decode = std::llround(own.loads[Task::Source]->cpu * now.whole / then.whole)}
        .choice();
}

std::shared_ptr<const CostModel> variant_of(std::shared_ptr<const CostModel> own, Keep keep,
                                            std::int64_t side) {
    if (keep == own->keep && side == own->pipeline.source.short_side) return own;
    return std::make_shared<const CostModel>(with_pictures(*own, keep, side));
}

}  // namespace feedscope
