#pragma once
#include "feedscope/pages/overview/overview.h"
#include "feedscope/predict/what_if.h"

// The words and figures of the What if page, but for its knobs and its record.
namespace feedscope {

struct Forecast {
    std::string headline;
    Ink ink = Ink::Compute;
    Listing results;  // the prediction beside what was measured
    std::string assumptions;
};

// `verdict` is that of the predictor's session.
Forecast forecast_of(const Predictor& predictor, const Verdict& verdict, const Prediction& prediction);
// For changes that the predictor has refused.
Forecast refused_forecast(const Predictor& predictor, const Verdict& verdict, const std::string& why);

// The Overview's lines under its verdict: the best change, and all else that there is to say.
std::string best_change(const Advice& advice);
std::string remarks_of(const Overview& overview);

// A row for each of the verdict's advice, marked if it is among the changes.
Listing advice_listing(const Verdict& verdict, const Overrides& changes);

// Those of the changes that a tier's hit rates depend on.
Overrides changes_to_hit_rates(Overrides changes, Tier tier);

inline constexpr std::string_view kHitRateTitle = "Predicted hit rate";

struct HitRateChart {
    Chart chart;
    std::vector<std::int64_t> budgets;  // one for each column
};

// `points` are the predictor's hit_rates() for the tier.
HitRateChart hit_rate_chart(const Predictor& predictor, Tier tier, const std::vector<HitRatePoint>& points);

}  // namespace feedscope
