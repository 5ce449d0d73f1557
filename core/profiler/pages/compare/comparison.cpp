#include "feedscope/pages/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/analysis/script_trial.h"
#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/units.h"
#include "feedscope/history/warm_epochs.h"
#include "feedscope/pages/compare/comparison_charts.h"
#include "feedscope/pages/compare/run_settings.h"
#include "feedscope/pages/overview/overview.h"

namespace feedscope {
namespace {

using Sides = std::array<Comparison::Side, 2>;

// Between a DataLoader and a pipeline, the settings that both have go by the pipeline's names, and the rest
// of the pipeline counts as far as it is about loading.
SettingList settings_of(const RunInfo& info, const RunInfo& other) {
    if (info.offers().pipeline == other.offers().pipeline) return run_settings(info);
    SettingList settings{{"loader", info.offers().pipeline ? "Feedscope" : "DataLoader"}};
    for (auto& [name, value] : pipeline_settings(info)) {
        const bool is_shared =
            name == "loader.batch_size" || name == "loader.shuffle" || name == "loader.drop_last";
        const bool is_about_loading = name == "loader.workers" || name == "loader.prefetch" ||
                                      name.starts_with("tiers.") || name.starts_with("transform.");
        if (is_shared || (is_about_loading && info.offers().pipeline)) settings.emplace_back(name, value);
    }
    for (auto& [name, value] : dataloader_settings(info)) {
        if (name != "batch_size" && name != "drop_last") settings.emplace_back(name, value);
    }
    return settings;
}

std::vector<Contrast> changed_settings(const Sides& sides) {
    std::vector<Contrast> settings;
    for (const std::size_t side : {0, 1}) {
        for (const auto& [name, value] :
             settings_of(sides[side].summary.info, sides[1 - side].summary.info)) {
            const auto known = std::ranges::find(settings, name, &Contrast::name);
            (known != settings.end() ? *known : settings.emplace_back(Contrast{name})).values[side] = value;
        }
    }
    std::erase_if(settings, [](const Contrast& each) { return each.values[0] == each.values[1]; });
    return settings;
}

// A line that was mended may no longer show in any stack, but its file may still be as it ran.
std::vector<std::string> edited_files(const Sides& sides) {
    std::array code{code_checksums(SessionReader(sides[0].session)),
                    code_checksums(SessionReader(sides[1].session))};
    const std::size_t later = sides[1].summary.info.started_at >= sides[0].summary.info.started_at ? 1 : 0;
    if (const RunInfo& info = sides[later].summary.info;
        info.host == host_name() && info.script == sides[1 - later].summary.info.script)
        code[later].merge(code_checksums_now(code[1 - later], info.started_at));
    return edited_between(code[0], code[1]);
}

bool has_watched(const Sides& sides) {
    return !sides[0].summary.info.offers().tiers || !sides[1].summary.info.offers().tiers;
}

std::string points_between(double from_share, double to_share) {
    // Adding zero turns a negative zero into a plain one.
    return fmt::format("{:+.1f} pts", std::round(1000 * (to_share - from_share)) / 10 + 0.0);
}

std::vector<Contrast> figures_of(const Sides& sides) {
    std::vector<Contrast> figures;
    const WarmPace& a = sides[0].warm;
    const WarmPace& b = sides[1].warm;
    const auto add = [&](std::string name, auto value_of, std::string change = "") {
        figures.push_back(
            {std::move(name),
             {value_of(sides[0].summary, sides[0].warm), value_of(sides[1].summary, sides[1].warm)},
             std::move(change)});
    };
    add("Epochs compared", [](auto& /*run*/, auto& warm) {
        const std::string scope = warm.scope();
        return scope.substr(scope.find(' ') + 1);
    });
    add(
        "Throughput, samples/s",
        [](auto& /*run*/, auto& warm) { return format_figure(warm.pace.picks_per_s); },
        fmt::format("{:+.0f}%", 100 * (b.pace.picks_per_s / a.pace.picks_per_s - 1)));
    add(
        "Waiting share", [](auto& /*run*/, auto& warm) { return format_percent(warm.pace.wait_share) + "%"; },
        points_between(a.pace.wait_share, b.pace.wait_share));
    add(
        "Hit rate",
        [](auto& run, auto& warm) {
            return !run.info.offers().tiers ? "" : format_percent(warm.hit_rate()) + "%";
        },
        has_watched(sides) ? "" : points_between(a.hit_rate(), b.hit_rate()));
    add("Latest p99 wait", [](auto& run, auto& /*warm*/) {
        return format_figure(judged_epoch(run.epochs)->wait_p99_ms) + " ms";
    });
    // A run that trained for longer would win, so it is the latest epoch that both reached.
    const std::int64_t shared_epoch = std::min(a.epochs.back().epoch, b.epochs.back().epoch);
    add(fmt::format("Loss in epoch {}", shared_epoch), [&](auto& run, auto& /*warm*/) {
        std::optional<double> loss;
        for (const EpochRecord& epoch : run.epochs) {
            if (epoch.epoch == shared_epoch) loss = epoch.loss;
        }
        return loss ? format_wide_figure(*loss) : "";
    });
    add("Limited by", [](auto& run, auto& /*warm*/) { return cause_title(run.verdict.cause); });
    add("Mode", [](auto& run, auto& /*warm*/) { return standing_decision(run.decisions, "mode").choice; });
    for (const Tier tier : kKeepingTiers) {
        add(fmt::format("{} at its peak", title_of(tier)), [&](auto& run, auto& /*warm*/) {
            return run.info.budget_bytes[tier] == 0 ? "" : format_bytes(run.peak_bytes[tier]);
        });
    }
    add("Violations",
        [](auto& run, auto& /*warm*/) { return format_count(static_cast<double>(run.violations.size())); });
    std::erase_if(figures,
                  [](const Contrast& each) { return each.values[0].empty() && each.values[1].empty(); });
    return figures;
}

std::vector<std::string> warnings_of(const Sides& sides) {
    std::vector<std::string> warnings;
    const auto contrast = [&](std::string_view what, auto describe) {
        const std::string a = describe(sides[0].summary.info);
        const std::string b = describe(sides[1].summary.info);
        if (a != b) warnings.push_back(fmt::format("The {}: A had {}, and B {}.", what, a, b));
    };
    contrast("machines differ", [](const RunInfo& info) {
        return fmt::format("{} ({}, {})", info.host, info.cpu_model, format_counted(info.cpus, "core"));
    });
    contrast("devices differ",
             [](const RunInfo& info) { return fmt::format("{} ({})", info.device, info.device_model); });
    contrast("data differs", [](const RunInfo& info) {
        return fmt::format("{} of {}",
                           info.is_uncounted() ? "uncounted samples" : format_counted(info.samples, "sample"),
                           info.source_path.empty() ? info.source_kind : info.source_path);
    });
    contrast("versions differ",
             [](const RunInfo& info) { return versions_text(info.feedscope_version, info.torch_version); });

    const WarmPace& a = sides[0].warm;
    const WarmPace& b = sides[1].warm;
    if (a.is_cold != b.is_cold) {
        warnings.push_back(fmt::format(
            "The caches' warmth differs: {} has only its first epoch, which {}, and the "
            "other's first is left out.",
            a.is_cold ? "A" : "B", has_watched(sides) ? "includes starting up" : "fills the tiers"));
    } else if (a.is_cold && has_watched(sides)) {
        warnings.emplace_back(
            "Both have only a first epoch, so start-up and the caches' warmth at the start count.");
    } else if (a.is_cold) {
        warnings.push_back(fmt::format(
            "Both have only a first epoch, so the caches' warmth at the start counts: tiers served {}% "
            "of A's samples and {}% of B's.",
            format_percent(a.hit_rate()), format_percent(b.hit_rate())));
    }
    for (const std::size_t side : {0, 1}) {
        const RunState& state = sides[side].summary.state;
        if (state.is_live()) {
            warnings.push_back(fmt::format("{} is still running, so its figures will change.", "AB"[side]));
        } else if (state.status != RunStatus::Finished) {
            warnings.push_back(fmt::format("{} did not finish: {}.", "AB"[side], state.message));
        }
    }
    if (sides[0].summary.info.device == "emulated" && sides[1].summary.info.device == "emulated")
        warnings.emplace_back("Both ran on the emulated device, whose timings say nothing about a GPU.");
    return warnings;
}

std::string drift_warning(const Comparison& comparison) {
    constexpr double kNotable = 0.02;
    if (!comparison.levelled || std::abs(comparison.levelled->speedup / comparison.speedup - 1) < kNotable)
        return {};
    const auto& [speedup, interval, core_speed] = *comparison.levelled;
    return fmt::format(
        "The cores themselves were {} {} during B. Allowing for that, B runs at {} times the pace of A ({} "
        "to {}).",
        rough_percent(std::abs(core_speed - 1)), core_speed < 1 ? "slower" : "quicker",
        format_figure(speedup), format_figure(interval.low), format_figure(interval.high));
}

// Within so wide an interval, no difference is not the only likely truth.
bool leaves_it_open(const Comparison& comparison) {
    constexpr double kAsFast = 1.1;
    const std::optional<Interval>& interval = comparison.interval;
    return interval && !comparison.exceeds_noise() &&
           (interval->high > kAsFast || interval->low < 1 / kAsFast);
}

std::string verdict_of(const Comparison& comparison) {
    const std::string pace =
        fmt::format("B runs at {} times the pace of A", format_figure(comparison.speedup));
    if (!comparison.interval) return pace + "; the runs are too short to tell that from noise.";
    if (leaves_it_open(comparison)) {
        return fmt::format(
            "Cannot tell which is faster: B runs at {} to {} times the pace of A, at 95%. Longer or steadier "
            "runs would narrow that.",
            format_figure(comparison.interval->low), format_figure(comparison.interval->high));
    }
    return fmt::format("{} ({} to {} at 95%), which is {}.", pace, format_figure(comparison.interval->low),
                       format_figure(comparison.interval->high),
                       !comparison.exceeds_noise() ? "within the noise"
                       : comparison.speedup > 1    ? "faster beyond the noise"
                                                   : "slower beyond the noise");
}

std::string headline_of(const Comparison& comparison) {
    if (!comparison.interval) return "The runs are too short to tell apart.";
    if (leaves_it_open(comparison)) return "Cannot tell which is faster.";
    if (!comparison.exceeds_noise()) return "B is as fast as A, within the noise.";
    const double speedup = comparison.speedup;
    if (speedup >= 2) return fmt::format("B is {} times as fast as A.", format_figure(speedup));
    const double percent = 100 * std::abs(speedup - 1);
    return fmt::format("B is {:.{}f}% {} than A.", percent, percent < 10 || percent > 99 ? 1 : 0,
                       speedup > 1 ? "faster" : "slower");
}

std::vector<ListingRow> rows_of(const std::vector<Contrast>& contrasts) {
    const auto cell = [](const std::string& value) {
        return value.empty() ? Cell{"—", Ink::Secondary} : Cell{value};
    };
    std::vector<ListingRow> rows;
    rows.reserve(contrasts.size());
    for (const auto& [name, values, change] : contrasts)
        rows.push_back({{{name}, cell(values[0]), cell(values[1]), {change, Ink::Secondary}}});
    return rows;
}

}  // namespace

Ink verdict_ink(const Comparison& comparison) {
    return !comparison.exceeds_noise() ? Ink::Compute : comparison.speedup > 1 ? Ink::Accent : Ink::Wait;
}

Listing settings_listing(const Comparison& comparison) {
    return {{"Changed settings"},
            "The settings are the same.",
            {{"Setting"}, {"A"}, {"B"}},
            rows_of(comparison.changed_settings)};
}

Listing figures_listing(const Comparison& comparison) {
    return {.heading = {"Results"},
            .columns = {{"Figure"}, {"A", 76, true}, {"B", 76, true}, {"Change", 78, true}},
            .rows = rows_of(comparison.figures)};
}

Comparison::Side ComparisonFollower::Run::read(const std::filesystem::path& session,
                                               const std::stop_token& stop) {
    constexpr std::int64_t kStepsAtOnce = 16384;
    Comparison::Side side{absolute(session)};
    std::int64_t end = 0;
    {
        const SessionReader reader(session);
        side.summary = summarize(reader);
        end = reader.step_count();
    }
    // The charts need a length for an epoch, which a dataset may not have.
    if (side.summary.info.steps_per_epoch == 0)
        side.summary.info.steps_per_epoch = longest_epoch(side.summary.epochs);
    if (file != session || started_at != side.summary.info.started_at)
        *this = {session, side.summary.info.started_at};

    // A reader for each look, so that a live session's log can be shortened in between.
    for (std::int64_t next = steps.empty() ? 0 : steps.back().step + 1;
         next < end && !stop.stop_requested();) {
        const std::int64_t count = std::min(end - next, kStepsAtOnce);
        for (const StepRecord& step : SessionReader(session).steps(next, count)) {
            steps.push_back({step.step, step.start_s, static_cast<float>(step.wait_ms),
                             static_cast<float>(step.compute_ms), static_cast<float>(step.loss.value_or(NAN)),
                             static_cast<std::int32_t>(step.served.sum()),
                             static_cast<std::int32_t>(step.served.sum() - step.served[Tier::Source]),
                             step.paused, static_cast<float>(step.calibration_ns)});
        }
        next = std::max(next + count, steps.empty() ? 0 : steps.back().step + 1);
    }
    side.warm = warm_pace(side.summary, steps);
    if (side.warm.epochs.empty())
        throw SessionError(session.string() + " has no measured step, so there is nothing to compare");
    return side;
}

std::optional<Comparison> ComparisonFollower::refresh(const Files& files, const std::filesystem::path& open,
                                                      const std::stop_token& stop) {
    if (runs_[0].file == files[1] || runs_[1].file == files[0]) std::swap(runs_[0], runs_[1]);
    Comparison comparison{{runs_[0].read(files[0], stop), runs_[1].read(files[1], stop)}};
    if (stop.stop_requested()) return std::nullopt;
    const Sides& sides = comparison.sides;
    comparison.speedup = sides[1].warm.pace.picks_per_s / sides[0].warm.pace.picks_per_s;
    comparison.interval = speedup_interval(sides[0].warm, sides[1].warm);
    if (sides[0].summary.info.cpu_model == sides[1].summary.info.cpu_model)
        comparison.levelled = levelled_speedup(sides[0].warm, sides[1].warm);
    if (auto& interval = comparison.interval; interval && comparison.levelled) {
        const Interval& levelled = comparison.levelled->interval;
        interval = {std::min(interval->low, levelled.low), std::max(interval->high, levelled.high)};
    }
    comparison.headline = headline_of(comparison);
    comparison.verdict = verdict_of(comparison);
    if (!comparison.exceeds_noise() && comparison.levelled && comparison.is_slower_by(0)) {
        comparison.verdict += fmt::format(
            " With the cores' drift taken out, B is {} slower, beyond the noise; --fail-slower judges that "
            "figure.",
            rough_percent(1 - comparison.levelled->speedup));
    }
    comparison.changed_settings = changed_settings(sides);
    comparison.figures = figures_of(sides);
    comparison.warnings = warnings_of(sides);
    if (const std::vector<std::string> edited = edited_files(sides); !edited.empty()) {
        if (!comparison.changed_settings.empty()) {
            comparison.warnings.push_back(
                fmt::format("The code differs too, in {}, so the settings alone may not explain the result.",
                            fmt::join(edited, ", ")));
        }
        const bool is_b_later = sides[1].summary.info.started_at >= sides[0].summary.info.started_at;
        for (const std::string& name : edited)
            comparison.changed_settings.push_back(
                {name, {is_b_later ? "" : "edited", is_b_later ? "edited" : ""}});
    }
    if (std::string drift = drift_warning(comparison); !drift.empty())
        comparison.warnings.push_back(std::move(drift));
    comparison.charts = comparison_charts({{{sides[0].summary.info, runs_[0].steps, files[0] == open},
                                            {sides[1].summary.info, runs_[1].steps, files[1] == open}}});
    return comparison;
}

Comparison compare_sessions(const std::filesystem::path& a, const std::filesystem::path& b) {
    return ComparisonFollower().refresh({a, b}).value_or(Comparison());
}

}  // namespace feedscope
