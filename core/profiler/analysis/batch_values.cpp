#include "feedscope/analysis/batch_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

bool is_measured(const FieldValues& values) {
    return values.count > 0 && std::isfinite(values.min) && std::isfinite(values.max) &&
           std::isfinite(values.mean) && std::isfinite(values.std);
}

// Counts that a damaged session gives must not overflow.
void add_count(std::int64_t& sum, std::int64_t more) {
    if (__builtin_add_overflow(sum, more, &sum)) sum = INT64_MAX;
}

std::vector<FieldFigures> field_figures(const std::vector<FieldValues>& windows) {
    std::vector<FieldFigures> fields;
    std::map<std::string_view, std::size_t> places;
    for (const FieldValues& window : windows) {
        if (!is_measured(window)) continue;
        const auto [place, is_new] = places.try_emplace(window.name, fields.size());
        if (is_new) {
            fields.push_back({window, {window}});
            continue;
        }
        FieldFigures& field = fields[place->second];
        merge(field.run, window);
        field.epochs.back().epoch == window.epoch ? merge(field.epochs.back(), window)
                                                  : field.epochs.push_back(window);
    }
    return fields;
}

std::optional<double> ratio_of(double part, double whole) {
    return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

TokenFigures token_figures(std::span<const TokenCounts> counts,
                           const std::map<std::int64_t, double>& seconds) {
    TokenCounts all{.epoch = counts.front().epoch};
    double timed_tokens = 0;
    double timed_seconds = 0;
    double masked_positions = 0;
    for (const TokenCounts& each : counts) {
        for (const auto count : {&TokenCounts::rows, &TokenCounts::positions, &TokenCounts::label_positions,
                                 &TokenCounts::targets, &TokenCounts::rows_without_targets})
            add_count(all.*count, each.*count);
        if (each.padding) {
            add_count(all.padding ? *all.padding : all.padding.emplace(), *each.padding);
            masked_positions += static_cast<double>(each.positions);
        }
        if (const auto timed = seconds.find(each.epoch); timed != seconds.end()) {
            timed_tokens +=
                static_cast<double>(each.positions) - static_cast<double>(each.padding.value_or(0));
            timed_seconds += timed->second;
        }
    }
    return {all, ratio_of(timed_tokens, timed_seconds),
            ratio_of(static_cast<double>(all.padding.value_or(0)), masked_positions),
            ratio_of(static_cast<double>(all.targets), static_cast<double>(all.label_positions))};
}

std::string share_or_unknown(const std::optional<double>& share) {
    return share ? format_percent(*share) + "%" : "not known";
}

std::string mean_and_std(const FieldValues& values) {
    return fmt::format("{}, {}", format_wide_figure(values.mean), format_wide_figure(values.std));
}

ListingRow token_row(const std::string& title, const TokenFigures& tokens) {
    const TokenCounts& counts = tokens.counts;
    return {
        {{title},
         {tokens.per_s ? format_count(*tokens.per_s) : "not known"},
         {share_or_unknown(tokens.padding_share)},
         {share_or_unknown(tokens.target_share)},
         {tokens.target_share ? format_count(counts.rows_without_targets) + " of " + format_count(counts.rows)
                              : "not known"}}};
}

}  // namespace

void merge(FieldValues& values, const FieldValues& later) {
    const double weight = static_cast<double>(later.count) /
                          (static_cast<double>(values.count) + static_cast<double>(later.count));
    values.std = std::hypot(std::sqrt(1 - weight) * values.std, std::sqrt(weight) * later.std,
                            std::sqrt(weight * (1 - weight)) * (later.mean - values.mean));
    values.mean = std::lerp(values.mean, later.mean, weight);
    values.min = std::min(values.min, later.min);
    values.max = std::max(values.max, later.max);
    add_count(values.count, later.count);
    values.is_sampled |= later.is_sampled;
    values.last_step = later.last_step;
    if ((" " + values.dtype + ",").find(" " + later.dtype + ",") == std::string::npos)
        values.dtype += ", " + later.dtype;
}

BatchValues batch_values(const SessionReader& session, std::span<const EpochRecord> epochs) {
    BatchValues values{field_figures(session.field_values())};
    const std::vector<TokenCounts> counts = session.token_counts();
    if (counts.empty()) return values;
    std::map<std::int64_t, double> seconds;
    for (const EpochRecord& epoch : epochs) seconds[epoch.epoch] = epoch.seconds;
    values.tokens = token_figures(counts, seconds);
    for (const TokenCounts& each : counts)
        values.tokens_by_epoch.push_back(token_figures({&each, 1}, seconds));
    return values;
}

std::string range_of(const FieldValues& values) {
    const auto bound = [](double value) {
        return value == std::round(value) && std::abs(value) < 1e9 ? format_count(value)
                                                                   : format_wide_figure(value);
    };
    return bound(values.min) + " to " + bound(values.max);
}

Listing fields_listing(const BatchValues& values) {
    Listing listing{{"Values", "over the run"},
                    "No values were measured.",
                    {{"Field"}, {"dtype", 64}, {"Range", 126, true}, {"Mean", 70, true}, {"Std", 70, true}}};
    const std::vector<FieldFigures>& fields = values.fields;
    const bool has_epochs =
        std::ranges::any_of(fields, [](const auto& each) { return each.epochs.size() > 1; });
    if (std::ranges::any_of(fields, [](const auto& each) { return each.run.is_sampled; }))
        listing.heading.caption += "; * from a sample of them, so the range may be wider";
    if (has_epochs) {
        listing.columns.push_back({"First epoch: mean, std", 136, true});
        listing.columns.push_back({"Last epoch", 126, true});
    }
    for (const auto& [run, epochs] : fields) {
        ListingRow row{{{run.name + (run.is_sampled ? " *" : "")},
                        {run.dtype},
                        {range_of(run)},
                        {format_wide_figure(run.mean)},
                        {format_wide_figure(run.std)}}};
        if (has_epochs)
            row.cells.insert(row.cells.end(),
                             {{mean_and_std(epochs.front())}, {mean_and_std(epochs.back())}});
        listing.rows.push_back(std::move(row));
    }
    return listing;
}

Listing tokens_listing(const BatchValues& values) {
    Listing listing{.heading = {"Tokens"},
                    .columns = {{"Scope"},
                                {"Tokens/s", 84, true},
                                {"Padding", 84, true},
                                {"In the loss", 84, true},
                                {"Rows with nothing to learn", 180, true}}};
    if (!values.tokens) return listing;
    listing.heading.caption = values.tokens->padding_share
                                  ? "tokens/s leaves padding out"
                                  : "nothing marks padding, so every position counts";
    listing.rows.push_back(token_row("whole run", *values.tokens));
    if (const std::vector<TokenFigures>& epochs = values.tokens_by_epoch; epochs.size() > 1) {
        for (const TokenFigures* each : {&epochs.front(), &epochs.back()})
            listing.rows.push_back(token_row(fmt::format("epoch {}", each->counts.epoch), *each));
    }
    return listing;
}

Listing brief_values_listing(const BatchValues& values) {
    Listing listing{.heading = {"Values", values.tokens ? "and tokens, over the run" : "each field's range"},
                    .columns = {{}, {"", 126, true}}};
    const auto add = [&](const std::string& name, const std::string& figure) {
        listing.rows.push_back({{{name, Ink::Secondary}, {figure}}, Link{{}, PageId::Data}});
    };
    if (const std::optional<TokenFigures>& tokens = values.tokens) {
        if (tokens->per_s) add("tokens/s", format_count(*tokens->per_s));
        if (tokens->padding_share) add("padding", share_or_unknown(tokens->padding_share));
        if (tokens->target_share) add("in the loss", share_or_unknown(tokens->target_share));
    }
    for (const FieldFigures& field : values.fields)
        add(field.run.name + " · " + field.run.dtype, range_of(field.run));
    return listing;
}

}  // namespace feedscope
