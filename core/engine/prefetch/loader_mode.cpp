#include "feedscope/prefetch/loader_mode.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/residency/planner.h"

namespace feedscope {
namespace {

void require_resident(const Recipe& recipe, Tier tier, std::int64_t budget) {
    const SampleReader& reader = recipe.reader();
    PerTier<std::int64_t> budgets;
    budgets[tier] = budget;
    // A rehearsal with the planner itself counts padding exactly as the run will.
    Planner planner(Schedule({.samples = reader.size(), .batch_size = 1}), {budgets, Policy::Fill});
    for (std::int64_t sample = 0; sample < reader.size(); ++sample) {
        try {
            if (planner.place(sample, recipe.layout().bytes_at(reader.extent(sample)), 0, sample).fills())
                continue;
        } catch (const DataError&) {
            if (recipe.on_error() == OnError::Stop) throw;
            continue;
        }
        throw ConfigError(
            fmt::format("loader.mode is \"resident\", but tiers.{} ({}) is full after {} of {}; raise it, or "
                        "use \"streaming\"",
                        name_of(tier), format_bytes(budget), format_count(static_cast<double>(sample)),
                        format_counted(reader.size(), "sample")));
    }
}

}  // namespace

ModeChoice choose_mode(const LoaderSettings& settings, const Recipe& recipe, const Schedule& schedule,
                       DataSize& size, Tier tier, std::int64_t budget) {
    const LoaderMode asked = settings.mode;
    if (asked == LoaderMode::Streaming) return {asked, "loader.mode asks for it"};
    if (asked == LoaderMode::Resident) {
        if (!recipe.reader().store()) {
            require_resident(recipe, tier, budget);
        } else if (Planner::capacity(budget, size.decoded_bytes()) < schedule.samples()) {
            throw ConfigError(fmt::format(
                R"(loader.mode is "resident", but {} does not fit in tiers.{} ({}); raise it, or use "streaming")",
                fmt::format("the data (estimated at {})",
                            format_bytes(size.decoded_bytes() * schedule.samples())),
                name_of(tier), format_bytes(budget)));
        }
        return {asked, "loader.mode asks for it; the data is loaded before the first batch"};
    }
    if (tier == Tier::Ram && recipe.reader().reads_by_batch())
        return {.reason = "a BatchDataSet bypasses the RAM cache"};
    if (budget == 0) return {.reason = fmt::format("tiers.{} has no room", name_of(tier))};

    const std::int64_t samples = schedule.likely_samples();
    const std::string data = size.to_string();
    const std::string room = fmt::format("tiers.{} ({})", name_of(tier), format_bytes(budget));
    if (!size.fits_in(budget)) return {.reason = fmt::format("{} does not fit in {}", data, room)};
    // A rank's share, or a few steps, should not cost a load of everything.
    if (round_up(schedule.likely_picks(), schedule.batch_size()) + schedule.batch_size() <=
        samples * settings.views()) {
        return {.reason = fmt::format(
                    "{} fits in {}, but an epoch takes only part of it, so samples are kept as they are used",
                    data, room)};
    }
    return {LoaderMode::Resident,
            fmt::format("{} fits in {}; it is loaded as the first epoch goes", data, room)};
}

}  // namespace feedscope
