#include "feedscope/report/prediction_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/report/json_text.h"

namespace feedscope {
namespace {

constexpr std::string_view kRow = "{:<22} {:>10} {:>8} {:>7}\n";

std::string row(std::string_view title, const Pace& pace) {
    std::vector<std::string> shares;
    shares.reserve(kTiers.size());
    for (const Tier tier : kTiers) shares.push_back(format_percent(pace.served[tier]) + "%");
    return fmt::format(kRow, title, format_figure(pace.picks_per_s), format_percent(pace.wait_share) + "%",
                       fmt::join(shares, " "));
}

// They add up to the epoch.
PerTier<std::int64_t> picks_served(const Prediction& prediction) {
    PerTier<std::int64_t> picks;
    double share = 0;
    for (const Tier tier : kTiers) {
        share += prediction.pace.served[tier];
        picks[tier] = std::llround(share * static_cast<double>(prediction.picks_per_epoch)) - picks.sum();
    }
    return picks;
}

}  // namespace

std::string prediction_text(const Predictor& predictor, const Prediction& prediction) {
    const bool changes = !prediction.changes.empty();
    std::string text =
        fmt::format("{}, {}\n", predictor.info().name,
                    changes ? fmt::format("with {}", fmt::join(prediction.changes, " and ")) : "unchanged");
    text += fmt::format("Predicted for its warm epochs: {}, limited by {}.\n\n", gain_of(prediction, false),
                        prediction.limit);
    std::vector<std::string_view> tiers;
    tiers.reserve(kTiers.size());
    for (const Tier tier : kTiers) tiers.push_back(title_of(tier));
    text += fmt::format(kRow, "", "Samples/s", "Waiting", fmt::join(tiers, " "));
    if (const std::optional<Pace>& measured = predictor.measured()) text += row("Measured", *measured);
    text += row("Predicted, unchanged", predictor.unchanged().pace);
    if (changes) text += row("Predicted, changed", prediction.pace);
    if (predictor.measured())
        text += fmt::format("The measured figures are of {}.\n", predictor.measured_scope());
    text += fmt::format("\nIt would end with {} and a prefetch depth of {}.\n",
                        format_counted(prediction.workers, "worker"), prediction.prefetch);
    if (predictor.why_keep_is_fixed().empty())
        text += fmt::format("The tiers would keep samples {}, and all of them take {}.\n",
                            name_of(prediction.keep), format_bytes(prediction.data_bytes));
    if (!prediction.resolution.empty()) text += prediction.resolution + '\n';
    if (!prediction.assumptions.empty())
        text += fmt::format("\nAssumptions:\n  {}\n", fmt::join(prediction.assumptions, "\n  "));
    return text;
}

std::string prediction_json(const Predictor& predictor, const Prediction& prediction) {
    Json json = prediction.pace;
    Json tiers;
    for (const Tier tier : kKeepingTiers)
        tiers[std::string(name_of(tier))] = {{"budget_bytes", prediction.budget_bytes[tier]},
                                             {"peak_bytes", prediction.used_bytes[tier]}};
    const std::optional<Pace>& measured = predictor.measured();
    json.update({{"served", by_name(kTiers, picks_served(prediction))},
                 {"picks", prediction.picks_per_epoch},
                 {"speedup", prediction.speedup},
                 {"limit", prediction.limit},
                 {"workers", prediction.workers},
                 {"prefetch", prediction.prefetch},
                 {"tiers", tiers},
                 {"keep", name_of(prediction.keep)},
                 {"data_bytes", prediction.data_bytes},
                 {"resolution", or_null(prediction.resolution)},
                 {"changes", prediction.changes},
                 {"assumptions", prediction.assumptions},
                 {"unchanged", predictor.unchanged().pace},
                 {"measured", or_null(measured)}});
    return json_text(json);
}

}  // namespace feedscope
