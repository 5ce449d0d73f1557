#include "feedscope/pages/what_if/what_if_panels.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "feedscope/analysis/diagnosis.h"
#include "feedscope/pages/what_if/what_if_knobs.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/verdict/store_limit.h"

namespace feedscope {
namespace {

// A smaller change of pace is within a prediction's error.
constexpr double kLeastChange = 0.02;

constexpr std::string_view kOnlyCold =
    "No warm pace is measured, as this session has only its first epoch: both columns are predicted.";

// One column of the results.
struct Side {
    Pace pace;
    std::int64_t picks_per_epoch = 0;
    std::string limit;
    std::int64_t workers = 0;
    std::int64_t prefetch = 0;
    std::string data;  // as the tiers keep it
};

std::string kept_data(const Prediction& prediction) {
    return fmt::format("{} {}", format_bytes(prediction.data_bytes), name_of(prediction.keep));
}

Side predicted_side(const Prediction& prediction) {
    return {prediction.pace,    prediction.picks_per_epoch, prediction.limit,
            prediction.workers, prediction.prefetch,        kept_data(prediction)};
}

std::string measured_limit(const Verdict& verdict) {
    if (!verdict.store.empty()) return std::string(title_of(store_limit(verdict)));
    for (const Stage stage : kStages) {
        if (verdict.cause == name_of(stage)) return std::string(activity_of(stage));
    }
    return verdict.cause == "none" ? "the model" : "start-up";
}

Side own_side(const Predictor& predictor, const Verdict& verdict) {
    if (!predictor.measured()) return predicted_side(predictor.unchanged());
    return {*predictor.measured(),     predictor.unchanged().picks_per_epoch,
            measured_limit(verdict),   predictor.workers(),
            predictor.info().prefetch, kept_data(predictor.unchanged())};
}

std::string epoch_time(const Side& side) {
    const double seconds = static_cast<double>(side.picks_per_epoch) / side.pace.picks_per_s;
    return seconds < 100 ? format_figure(seconds) + " s" : format_clock(seconds);
}

Cell shares_bar(const Side& side) {
    std::vector<Stretch> shares;
    for (const Tier tier : kTiers) {
        const double share = side.pace.served[tier];
        shares.push_back(
            {0, share, ink_of(tier), fmt::format("{} {}%", title_of(tier), format_percent(share))});
    }
    return {.bar = stacked(shares)};
}

Listing results_of(const Predictor& predictor, const std::vector<Side>& sides) {
    Listing results{
        .heading = {"A warm epoch",
                    predictor.measured() ? "measured in " + predictor.measured_scope() : "none was measured"},
        .columns = {{"", 116},
                    {predictor.measured() ? "Measured" : "Predicted, as run", 0, true},
                    {"Predicted", 0, true}}};
    const auto add = [&](Cell name, auto cell_of) {
        name.ink = Ink::Secondary;
        ListingRow& row = results.rows.emplace_back(ListingRow{{name}});
        for (const Side& side : sides) row.cells.push_back(Cell{cell_of(side)});
    };
    add({"Samples/s"}, [](const Side& side) { return format_figure(side.pace.picks_per_s); });
    results.rows.back().strong = true;
    add({"Time"}, epoch_time);
    add({"Waiting"}, [](const Side& side) { return format_percent(side.pace.wait_share) + "%"; });
    add({"Limited by"}, [](const Side& side) { return side.limit; });
    add({"Workers, depth"},
        [](const Side& side) { return fmt::format("{}, {}", side.workers, side.prefetch); });
    if (predictor.why_keep_is_fixed().empty())
        add({"All the data"}, [](const Side& side) { return side.data; });
    add({"Served by"}, shares_bar);
    for (const Tier tier : kTiers) {
        if (tier == Tier::Vram && predictor.info().device == "cpu") continue;
        add({.text = std::string(title_of(tier)), .key = ink_of(tier)},
            [&](const Side& side) { return format_percent(side.pace.served[tier]) + "%"; });
    }
    return results;
}

HitRatePoint interpolated(const std::vector<HitRatePoint>& points, std::int64_t budget) {
    const auto after = std::partition_point(
        points.begin(), points.end(), [&](const HitRatePoint& point) { return point.budget_bytes < budget; });
    if (after == points.end()) return points.back();
    if (after == points.begin()) return points.front();
    const HitRatePoint& before = *(after - 1);
    const double along = static_cast<double>(budget - before.budget_bytes) /
                         static_cast<double>(after->budget_bytes - before.budget_bytes);
    return {budget, std::lerp(before.tier_share, after->tier_share, along),
            std::lerp(before.hit_rate, after->hit_rate, along)};
}

ChartAxis budget_axis(std::int64_t top) {
    ChartAxis axis{0, static_cast<double>(top)};
    const auto step = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(divide_up(top, 4))));
    axis.ticks = {{0, "no budget"}};
    for (std::int64_t at = step; at <= top; at += step) {
        std::string size = Budget::bytes(at).to_string();
        axis.ticks.push_back(
            {static_cast<double>(at), size.insert(size.find_first_not_of("0123456789"), " ")});
    }
    return axis;
}

std::vector<Mark> budget_marks(const RunInfo& info, Tier tier, double top) {
    const auto own = static_cast<double>(info.budget_bytes[tier]);
    std::vector<Mark> marks{{Mark::Kind::Now, std::min(own, top), own > top ? "this run →" : "this run"}};
    if (const auto available = static_cast<double>(info.available_bytes[tier]); available < top)
        marks.push_back({Mark::Kind::Percentile, available, "all there is"});
    return marks;
}

}  // namespace

Forecast forecast_of(const Predictor& predictor, const Verdict& verdict, const Prediction& prediction) {
    std::vector<std::string> assumptions = prediction.assumptions;
    if (!predictor.measured()) assumptions.emplace(assumptions.begin(), kOnlyCold);
    if (!prediction.resolution.empty()) assumptions.insert(assumptions.begin(), prediction.resolution);
    // Every prediction is anchored to the measured figures, so without a change it is those.
    const Side own = own_side(predictor, verdict);
    Forecast forecast{.headline = "Change a setting to see what it would gain.",
                      .results = results_of(
                          predictor, {own, prediction.changes.empty() ? own : predicted_side(prediction)}),
                      .assumptions = fmt::to_string(fmt::join(assumptions, " "))};
    if (prediction.changes.empty()) return forecast;
    const bool has_model = predictor.info().workload != "none" ||
                           without_change(prediction.changes, "workload.step_ms") != prediction.changes;
    forecast.headline = fmt::format("Predicted: {}.", gain_of(prediction, has_model));
    if (std::abs(prediction.speedup - 1) >= kLeastChange)
        forecast.ink = prediction.speedup > 1 ? Ink::Accent : Ink::Wait;
    return forecast;
}

Forecast refused_forecast(const Predictor& predictor, const Verdict& verdict, const std::string& why) {
    return {"This cannot be predicted.", Ink::Violation,
            results_of(predictor, {own_side(predictor, verdict)}), why};
}

std::string best_change(const Advice& advice) {
    if (advice.gain.empty()) return fmt::format("Best change: {}.", advice.change);
    return fmt::format("Best change: {}. Predicted: {}.", advice.change, advice.gain);
}

std::string remarks_of(const Overview& overview) {
    const Verdict& verdict = overview.verdict;
    std::vector<std::string> remarks;
    if (verdict.headline != verdict.text) remarks.push_back(verdict.text);
    remarks.push_back(verdict.detail);
    // The What if page, which lists them otherwise, has nothing for a DataLoader.
    const std::vector<Advice>& advice = verdict.advice;
    for (std::size_t i = 1; i < advice.size() && !overview.info.offers().what_if; ++i) {
        remarks.push_back(fmt::format("Also: {}{}.", advice[i].change,
                                      advice[i].gain.empty() ? "" : " (predicted: " + advice[i].gain + ")"));
    }
    if (!advice.empty()) remarks.insert(remarks.begin(), advice.front().price);
    remarks.insert(remarks.end(), verdict.notes.begin(), verdict.notes.end());
    if (overview.trial) remarks.push_back(overview.trial->to_string());
    std::erase(remarks, "");
    return fmt::to_string(fmt::join(remarks, "\n"));
}

Listing advice_listing(const Verdict& verdict, const Overrides& changes) {
    Listing listing{.heading = {"Advice", "best first; each is predicted alone"},
                    .why_empty = "No single change is predicted to gain 5%.",
                    .columns = {{}, {"", 52, true}}};
    for (const Advice& advice : verdict.advice) {
        const bool is_set = std::ranges::count(changes, advice.set) > 0;
        listing.rows.push_back(
            {.cells = {{.text = advice.change, .note = advice.gain}, {is_set ? "Undo" : "Set", Ink::Accent}},
             .strong = is_set});
    }
    return listing;
}

Overrides changes_to_hit_rates(Overrides changes, Tier tier) {
    for (const char* setting : {"loader.workers", "loader.prefetch", "workload.step_ms"})
        changes = without_change(std::move(changes), setting);
    return without_change(std::move(changes), budget_setting(tier));
}

HitRateChart hit_rate_chart(const Predictor& predictor, Tier tier, const std::vector<HitRatePoint>& points) {
    const std::int64_t step = budget_step(points.back().budget_bytes);
    const std::int64_t top = std::max(round_up(points.back().budget_bytes, step), step);
    HitRateChart made{{.heading = {std::string(kHitRateTitle)},
                       .x = budget_axis(top),
                       .y = {0, 100, {{0, "0"}, {50, "50%"}, {100, "100%"}}}}};
    Chart& chart = made.chart;
    chart.marks = budget_marks(predictor.info(), tier, chart.x.high);
    Series share{Series::Style::Line, ink_of(tier)};
    Series hits{Series::Style::Line, Ink::Text};
    for (std::int64_t budget = 0; budget <= top; budget += step) {
        const HitRatePoint point = interpolated(points, budget);
        const auto at = static_cast<double>(budget);
        const double reach = static_cast<double>(step) / 2;
        chart.columns.push_back(
            {std::max(at - reach, 0.0), std::min(at + reach, chart.x.high),
             fmt::format("{0} budget: {1}\nHit rate: {2}%\nServed by {0}: {3}%", title_of(tier),
                         budget == 0 ? "off" : format_bytes(budget), format_percent(point.hit_rate),
                         format_percent(point.tier_share))});
        share.values.emplace_back(100 * point.tier_share);
        hits.values.emplace_back(100 * point.hit_rate);
        made.budgets.push_back(budget);
    }
    chart.series = {share};
    if (hits.values.front() == 0.0) return made;
    // Other tiers serve too.
    chart.series = {hits, share};
    chart.heading.legend = {{"all", hits.ink}, {std::string(title_of(tier)), share.ink}};
    return made;
}

}  // namespace feedscope
