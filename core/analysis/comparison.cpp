#include "feedscope/analysis/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "feedscope/analysis/comparison_charts.h"
#include "feedscope/analysis/overview.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"

namespace feedscope {
namespace {

using Sides = std::array<Comparison::Side, 2>;

// A session's pipeline is as to_toml() writes it: a line for each table and each key. Reading it as text
// serves those of any release, and those of a C++ dataset, which name no source.
std::vector<Contrast> changed_settings(const Sides& sides) {
    std::vector<Contrast> settings;
    for (const std::size_t side : {0, 1}) {
        std::istringstream lines(sides[side].summary.info.pipeline);
        std::string table;
        int steps = 0;
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with('['))
                table = line == "[[transform]]" ? fmt::format("transform.{}", steps++)
                                                : line.substr(1, line.size() - 2);
            const std::size_t equals = line.find(" = ");
            if (equals == std::string::npos) continue;
            const std::string name = table + "." + line.substr(0, equals);
            const auto known = std::find_if(settings.begin(), settings.end(),
                                            [&](const Contrast& each) { return each.name == name; });
            (known != settings.end() ? *known : settings.emplace_back(Contrast{name})).values[side] =
                line.substr(equals + 3);
        }
    }
    std::erase_if(settings, [](const Contrast& each) { return each.values[0] == each.values[1]; });
    return settings;
}

std::string epochs_counted(const WarmPace& pace) {
    if (pace.epochs.size() == 1) return std::to_string(pace.epochs.front().epoch);
    return fmt::format("{} to {}", pace.epochs.front().epoch, pace.epochs.back().epoch);
}

std::vector<Contrast> figures_of(const Sides& sides) {
    std::vector<Contrast> figures;
    const auto add = [&](std::string name, auto value_of) {
        figures.push_back(
            {std::move(name),
             {value_of(sides[0].summary, sides[0].pace), value_of(sides[1].summary, sides[1].pace)}});
    };
    add("Epochs compared", [](auto& /*run*/, auto& pace) { return epochs_counted(pace); });
    add("Throughput, picks/s", [](auto& /*run*/, auto& pace) { return format_figure(pace.picks_per_s); });
    add("Waiting share", [](auto& /*run*/, auto& pace) { return format_percent(pace.wait_share) + "%"; });
    add("Hit rate", [](auto& /*run*/, auto& pace) { return format_percent(pace.hit_rate) + "%"; });
    add("Last epoch's wait, p99",
        [](auto& /*run*/, auto& pace) { return format_figure(pace.epochs.back().wait_p99_ms) + " ms"; });
    add("Last epoch's loss", [](auto& /*run*/, auto& pace) {
        const std::optional<double> loss = pace.epochs.back().loss;
        return loss ? format_wide_figure(*loss) : "";
    });
    add("Limited by", [](auto& run, auto& /*pace*/) {
        return run.verdict.cause == "none" ? "the model" : run.verdict.cause;
    });
    add("Mode", [](auto& run, auto& /*pace*/) { return standing_decision(run.decisions, "mode").choice; });
    for (const Tier tier : kKeepingTiers) {
        add(fmt::format("{} at its peak", title_of(tier)), [&](auto& run, auto& /*pace*/) {
            return run.info.budget_bytes[tier] == 0 ? "" : format_bytes(run.peak_bytes[tier]);
        });
    }
    add("Violations",
        [](auto& run, auto& /*pace*/) { return format_count(static_cast<double>(run.violations.size())); });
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
        return fmt::format("{} of {}", format_counted(info.samples, "sample"),
                           info.source_path.empty() ? info.source_kind : info.source_path);
    });
    contrast("versions differ", [](const RunInfo& info) {
        return fmt::format("Feedscope {} with LibTorch {}", info.feedscope_version, info.torch_version);
    });

    const WarmPace& a = sides[0].pace;
    const WarmPace& b = sides[1].pace;
    if (a.is_cold() != b.is_cold()) {
        warnings.push_back(fmt::format(
            "The caches' warmth differs: {} has only its first epoch, which fills the tiers, and the "
            "other's first is left out.",
            a.is_cold() ? "A" : "B"));
    } else if (a.is_cold()) {
        warnings.push_back(fmt::format(
            "Both have only a first epoch, so the caches' warmth at the start counts: tiers served {}% "
            "of A's picks and {}% of B's.",
            format_percent(a.hit_rate), format_percent(b.hit_rate)));
    }
    for (const std::size_t side : {0, 1}) {
        const RunStatus status = sides[side].summary.state.status;
        if (status != RunStatus::Finished)
            warnings.push_back(
                fmt::format("{} did not finish; its status is {}.", "AB"[side], name_of(status)));
    }
    return warnings;
}

std::string verdict_of(const Comparison& comparison) {
    const std::string pace =
        fmt::format("B runs at {} times the pace of A", format_figure(comparison.speedup));
    if (!comparison.interval) return pace + "; the runs are too short to tell that from noise.";
    return fmt::format("{} ({} to {} at 95%), which is {}.", pace, format_figure(comparison.interval->low),
                       format_figure(comparison.interval->high),
                       !comparison.exceeds_noise() ? "within the noise"
                       : comparison.speedup > 1    ? "faster beyond the noise"
                                                   : "slower beyond the noise");
}

}  // namespace

Comparison compare_sessions(const std::filesystem::path& a, const std::filesystem::path& b) {
    const SessionReader reader_a(a);
    const SessionReader reader_b(b);
    const auto side_of = [](const std::filesystem::path& file, const SessionReader& reader) {
        Comparison::Side side{absolute(file), summarize(reader)};
        side.pace = warm_pace(reader, side.summary);
        if (side.pace.epochs.empty())
            throw SessionError(file.string() + " has no measured step, so there is nothing to compare");
        return side;
    };
    Comparison comparison{{side_of(a, reader_a), side_of(b, reader_b)}};
    const Sides& sides = comparison.sides;
    comparison.speedup = sides[1].pace.picks_per_s / sides[0].pace.picks_per_s;
    comparison.interval = speedup_interval(sides[0].pace, sides[1].pace);
    comparison.verdict = verdict_of(comparison);
    comparison.changed_settings = changed_settings(sides);
    comparison.figures = figures_of(sides);
    comparison.warnings = warnings_of(sides);
    comparison.charts = comparison_charts(reader_a, reader_b);
    return comparison;
}

}  // namespace feedscope
