#include "feedscope/pages/what_if/what_if_knobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "feedscope/base/text.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/pipeline/setting_error.h"
#include "feedscope/predict/resolution.h"

namespace feedscope {
namespace {

constexpr std::string_view kStepTime = "workload.step_ms";
constexpr std::string_view kFixedWorkload = "workload.kind=fixed";
constexpr std::string_view kKeepSetting = "tiers.keep";
constexpr std::string_view kShortSide = "source.short_side";
constexpr auto kSettings = std::to_array<std::string_view>(
    {"tiers.vram", "tiers.ram", "tiers.disk", "tiers.policy", kKeepSetting, kShortSide, "loader.workers",
     "loader.prefetch", "loader.augment", kStepTime});

struct Stop {
    double at = 0;
    std::string value;
};

std::string_view setting_of(std::string_view assignment) {
    return assignment.substr(0, assignment.find('='));
}

Pipeline settings_after(const Predictor& predictor, const Overrides& changes) {
    try {
        return with_overrides(predictor.pipeline(), changes);
    } catch (const SettingError& error) {
        throw ConfigError(error.fault().reason);
    }
}

void lay_out(KnobState& knob, std::vector<Stop> stops, double own, double chosen) {
    std::erase_if(stops, [&](const Stop& stop) { return stop.at == own; });
    const auto own_stop = stops.insert(
        std::partition_point(stops.begin(), stops.end(), [&](const Stop& stop) { return stop.at < own; }),
        {own});
    knob.own_stop = static_cast<int>(own_stop - stops.begin());
    const auto nearest = std::min_element(stops.begin(), stops.end(), [&](const Stop& a, const Stop& b) {
        return std::abs(a.at - chosen) < std::abs(b.at - chosen);
    });
    knob.stop = knob.is_changed ? static_cast<int>(nearest - stops.begin()) : knob.own_stop;
    for (Stop& stop : stops) knob.stops.push_back(std::move(stop.value));
}

std::int64_t data_bytes_after(const Predictor& predictor, Overrides changes) {
    std::erase_if(changes, [](const std::string& each) {
        return setting_of(each) != kKeepSetting && setting_of(each) != kShortSide;
    });
    try {
        return predictor.data_bytes(changes);
    } catch (const ConfigError&) {
        return predictor.data_bytes();  // the forecast says why
    }
}

// Up to what holds all of the data, or else all that there is.
void lay_out_budget(KnobState& knob, const Predictor& predictor, const Overrides& changes, Tier tier,
                    std::int64_t data_bytes) {
    const RunInfo& info = predictor.info();
    const std::int64_t available = info.available_bytes[tier];
    const std::int64_t step = budget_step(std::min(data_bytes, available));
    std::vector<Stop> stops;
    for (std::int64_t at = 0; at <= available && at < data_bytes + step; at += step)
        stops.push_back({static_cast<double>(at), Budget::bytes(at).to_string()});
    const std::int64_t chosen = budget_after(predictor, changes, tier);
    lay_out(knob, stops, static_cast<double>(info.budget_bytes[tier]), static_cast<double>(chosen));
    if (!knob.is_changed && knob.field.text.ends_with('%')) knob.aside = format_bytes(chosen);
    if (tier != Tier::Vram || info.device != "cpu") return;
    knob.is_usable = false;
    knob.aside = "no CUDA device";
}

void fix_if_unmeasured(KnobState& knob, const Predictor& predictor, const std::string& why) {
    knob.is_shown = predictor.info().sizes_vary && predictor.info().source_kind != "dataset";
    knob.is_usable = why.empty();
    if (!knob.is_usable) knob.aside = why;
}

// No shrinking comes last, as the largest side.
void lay_out_side(KnobState& knob, const Predictor& predictor, std::int64_t chosen) {
    const std::int64_t longest = predictor.longest_short_side();
    const auto at = [&](std::int64_t side) {
        return static_cast<double>(side > 0 ? std::min(side, longest) : longest);
    };
    std::vector<Stop> stops;
    for (const std::int64_t side : round_sides(longest)) stops.push_back({at(side), std::to_string(side)});
    stops.push_back({at(0), "0"});
    lay_out(knob, stops, at(predictor.pipeline().source.short_side), at(chosen));
    fix_if_unmeasured(knob, predictor, predictor.why_side_is_fixed());
}

// Every count at first, and then four for each doubling.
std::vector<Stop> counts_up_to(std::int64_t most) {
    std::vector<Stop> stops;
    for (std::uint64_t count = 1; std::cmp_less_equal(count, most);
         count += std::max<std::uint64_t>(std::bit_floor(count) / 4, 1))
        stops.push_back({static_cast<double>(count), std::to_string(count)});
    return stops;
}

void lay_out_auto_count(KnobState& knob, AutoCount own, AutoCount chosen, std::int64_t reached) {
    constexpr std::int64_t kLargest = 1024;
    std::vector<Stop> stops = counts_up_to(std::clamp<std::int64_t>(4 * reached, 64, kLargest));
    stops.insert(stops.begin(), {0, "auto"});
    lay_out(knob, stops, static_cast<double>(own.value_or(0)), static_cast<double>(chosen.value_or(0)));
    if (knob.is_changed || own) return;
    knob.field.count = reached;
    knob.aside = format_count(static_cast<double>(reached)) + " in this run";
}

// Ten for each power of ten, from a tenth of the session's whole step to ten times as much.
void lay_out_step_time(KnobState& knob, const Predictor& predictor, double chosen) {
    constexpr std::array kDecade{1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0};
    constexpr double kLongestMs = 60'000;
    const Pace& pace = predictor.measured() ? *predictor.measured() : predictor.unchanged().pace;
    const RunInfo& info = predictor.info();
    const double period_ms = 1000 * static_cast<double>(info.batch_size) / pace.picks_per_s;
    const double own = info.workload == "fixed"  ? predictor.pipeline().workload.step_ms
                       : info.workload == "none" ? 0
                                                 : period_ms * (1 - pace.wait_share);
    const double least = (own > 0 ? own : period_ms) / 10;
    std::vector<Stop> stops;
    for (int power = 0; power <= 7; ++power) {
        for (const double factor : kDecade) {
            // Rounded once, as the same number is when it is typed.
            const double at = factor * std::pow(10.0, power) / 1000;
            if (at >= least && at <= std::min(10 * period_ms, kLongestMs))
                stops.push_back({at, fmt::to_string(at)});
        }
    }
    lay_out(knob, stops, own, chosen);
    if (info.workload == "fixed") return;
    const std::string own_text = info.workload == "none" ? "no model" : format_figure(own) + " ms";
    knob.field.hint = "Replaces the model with one that waits this long in each step, and uses no core";
    if (knob.is_changed) {
        knob.aside = "was " + own_text;
    } else {
        knob.field.text = own_text;
        knob.aside = info.workload == "none" ? "" : info.workload;
    }
}

}  // namespace

std::vector<FormField> knob_fields(const Pipeline& pipeline) {
    std::vector<FormField> fields(kSettings.size());
    for (const FormSection& section : form_of(pipeline)) {
        for (const FormField& field : section.fields) {
            const std::size_t index = std::ranges::find(kSettings, field.setting) - kSettings.begin();
            if (index == fields.size()) continue;
            fields[index] = field;
            fields[index].applies = true;
        }
    }
    return fields;
}

std::vector<KnobState> knobs_of(const Predictor& predictor, const Overrides& changes) {
    const Pipeline& own = predictor.pipeline();
    const Pipeline chosen = settings_after(predictor, changes);
    const std::vector<FormField> own_fields = knob_fields(own);
    const std::int64_t data_bytes = data_bytes_after(predictor, changes);
    std::vector<KnobState> knobs;
    for (const FormField& field : knob_fields(chosen)) {
        KnobState knob{.field = field, .is_changed = without_change(changes, field.setting) != changes};
        if (knob.is_changed) knob.aside = "was " + own_fields[knobs.size()].text;
        for (const Tier tier : kKeepingTiers) {
            if (field.setting == budget_setting(tier))
                lay_out_budget(knob, predictor, changes, tier, data_bytes);
        }
        if (field.setting == kKeepSetting) {
            if (!knob.is_changed && own.tiers.keep == Keep::Auto)
                knob.aside = fmt::format("chose {}", name_of(predictor.unchanged().keep));
            fix_if_unmeasured(knob, predictor, predictor.why_keep_is_fixed());
        }
        if (field.setting == kShortSide) lay_out_side(knob, predictor, chosen.source.short_side);
        if (field.setting == "loader.workers")
            lay_out_auto_count(knob, own.loader.workers, chosen.loader.workers, predictor.workers());
        if (field.setting == "loader.prefetch")
            lay_out_auto_count(knob, own.loader.prefetch, chosen.loader.prefetch, predictor.info().prefetch);
        if (field.setting == "loader.augment") {
            lay_out(knob, counts_up_to(16), static_cast<double>(own.loader.views()),
                    static_cast<double>(chosen.loader.views()));
        }
        if (field.setting == kStepTime) lay_out_step_time(knob, predictor, chosen.workload.step_ms);
        knobs.push_back(std::move(knob));
    }
    return knobs;
}

Overrides with_change(const Predictor& predictor, Overrides changes, const std::string& assignment) {
    const std::string_view setting = setting_of(assignment);
    Overrides change{assignment};
    if (setting == kStepTime && predictor.info().workload != "fixed")
        change.emplace(change.begin(), kFixedWorkload);
    changes = without_change(std::move(changes), setting);
    if (settings_after(predictor, change) != predictor.pipeline())
        changes.insert(changes.end(), change.begin(), change.end());
    return changes;
}

Overrides without_change(Overrides changes, std::string_view setting) {
    std::erase_if(changes, [&](const std::string& change) {
        return setting_of(change) == setting || (setting == kStepTime && change == kFixedWorkload);
    });
    return changes;
}

Overrides with_toggled(const Predictor& predictor, const Overrides& changes, const std::string& assignment) {
    return std::ranges::count(changes, assignment) > 0 ? without_change(changes, setting_of(assignment))
                                                       : with_change(predictor, changes, assignment);
}

Overrides with_typed(const Predictor& predictor, const Overrides& changes, const std::string& setting,
                     const std::string& typed) {
    if (trimmed(typed).empty()) return without_change(changes, setting);
    std::string assignment = assignments_for(setting, typed, predictor.pipeline(), {}).back();
    // "300 MiB" becomes one word for a shell.
    if (setting.starts_with("tiers.")) std::erase_if(assignment, [](char c) { return c == ' ' || c == '"'; });
    return with_change(predictor, changes, assignment);
}

std::string set_options(const Overrides& changes) {
    return changes.empty() ? "" : fmt::format("--set {}", fmt::join(changes, " --set "));
}

std::string budget_setting(Tier tier) {
    return fmt::format("tiers.{}", name_of(tier));
}

std::int64_t budget_after(const Predictor& predictor, const Overrides& changes, Tier tier) {
    if (without_change(changes, budget_setting(tier)) == changes) return predictor.info().budget_bytes[tier];
    const TierSettings tiers = settings_after(predictor, changes).tiers;
    const Budget budget = tier == Tier::Vram ? tiers.vram : tier == Tier::Ram ? tiers.ram : tiers.disk;
    const std::int64_t available = predictor.info().available_bytes[tier];
    // As in a prediction, a size may be more than the machine had.
    return budget.resolve(budget.exceeds(available) ? std::numeric_limits<std::int64_t>::max() : available);
}

std::int64_t budget_step(std::int64_t bytes) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(divide_up(bytes, 64))));
}

}  // namespace feedscope
