#include "feedscope/loader/loader_sizing.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/residency/planner.h"

namespace feedscope {
namespace {

// Automatic prefetch goes as deep as this much memory allows, within the bounds below.
constexpr std::int64_t kPrefetchBytes = 160 * kMiB;
constexpr std::int64_t kShallowest = 3;
constexpr std::int64_t kDeepestWithFewWorkers = 8;

}  // namespace

LoaderSizing size_loader(const LoaderSettings& settings, const Recipe& recipe, std::int64_t largest_batch) {
    const std::int64_t batch_bytes =
        std::max<std::int64_t>(Shape{largest_batch, recipe.row_bytes()}.element_count(), 1);
    const std::int64_t workers = settings.workers.value_or(usable_cpus());
    const std::int64_t depth = settings.prefetch.value_or(
        std::clamp(kPrefetchBytes / batch_bytes, kShallowest, std::max(kDeepestWithFewWorkers, 2 * workers)));
    if (workers < 1 || depth < 1) {
        throw ConfigError(
            fmt::format("expected workers and prefetch of at least 1, found {} and {}", workers, depth));
    }
    // The caller holds a batch besides those in flight.
    if (const std::int64_t available = available_memory(); batch_bytes > available / (depth + 1)) {
        throw ConfigError(
            fmt::format("{} batches of {} do not fit in the {} of memory that is available; lower "
                        "loader.batch_size or loader.prefetch",
                        depth + 1, format_bytes(batch_bytes), format_bytes(available)));
    }
    // On a GPU, the caller may be two unfinished steps ahead, and one batch is being uploaded.
    return {workers, depth, (depth + 3) * batch_bytes + largest_batch * recipe.sample_bytes()};
}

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

}  // namespace feedscope
