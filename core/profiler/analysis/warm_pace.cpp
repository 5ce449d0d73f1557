#include "feedscope/analysis/warm_pace.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace feedscope {
namespace {

// Neighbouring steps are not independent: prefetch moves time between them, and a busy machine slows many
// in a row. So the error comes from a few long stretches.
constexpr std::int64_t kMostStretches = 10;
constexpr std::int64_t kFewestStretches = 3;

// Student's t at 97.5%, from 2 degrees of freedom on; beyond the last it errs on the wide side.
double quantile_for(std::int64_t degrees) {
    constexpr std::array kQuantiles{4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    return kQuantiles[std::min<std::int64_t>(degrees - 2, kQuantiles.size() - 1)];
}

void add(PaceStretch& stretch, double seconds, double picks) {
    stretch.seconds += seconds;
    stretch.picks += picks;
}

void add_calibration(PaceStretch& stretch, const PacedStep& step) {
    stretch.calibration_sum += step.calibration_ns;
    stretch.calibrations += step.calibration_ns > 0 ? 1 : 0;
}

std::vector<PaceStretch> stretches_of_steps(std::span<const PacedStep> steps, const Summary& summary,
                                            const WarmPace& pace) {
    // The run's first wait is start-up.
    const std::int64_t first = std::max<std::int64_t>(pace.epochs.front().first_step, 1);
    const std::int64_t end = pace.epochs.back().first_step + pace.epochs.back().steps;
    const std::int64_t count =
        std::min((end - first) / std::max<std::int64_t>(summary.info.prefetch, 1), kMostStretches);
    if (count < kFewestStretches) return {};

    std::vector<PaceStretch> stretches(count);
    const PacedStep* before = nullptr;
    for (const PacedStep& step : steps) {
        if (step.step < first) continue;
        // A step lasts until the next is asked for, unless a pause lies between them.
        if (before != nullptr && !before->paused && !step.paused && before->step < end) {
            PaceStretch& stretch = stretches[(before->step - first) * count / (end - first)];
            // A script's pauses mark no step.
            add(stretch, summary.info.has_own_loop() ? before->seconds() : step.start_s - before->start_s,
                before->picks);
            add_calibration(stretch, *before);
        }
        before = &step;
    }
    std::erase_if(stretches, [](const PaceStretch& stretch) { return stretch.picks == 0; });
    return stretches;
}

// Of seconds over picks, as for any ratio of sums.
double relative_error_of(const std::vector<PaceStretch>& stretches) {
    PaceStretch whole;
    for (const PaceStretch& stretch : stretches) add(whole, stretch.seconds, stretch.picks);
    double squares = 0;
    for (const PaceStretch& stretch : stretches)
        squares += std::pow(stretch.seconds / whole.seconds - stretch.picks / whole.picks, 2);
    const auto count = static_cast<double>(stretches.size());
    return std::sqrt(squares * count / (count - 1));
}

// Sums of products about their means, where x is a stretch's calibration and y its time for a pick.
struct Scatter {
    std::int64_t count = 0;
    double mean_x = 0;
    double mean_y = 0;
    double xx = 0;
    double xy = 0;
    double yy = 0;
};

Scatter scatter_of(const std::vector<PaceStretch>& stretches) {
    Scatter sums;
    for (const PaceStretch& stretch : stretches) {
        if (stretch.calibrations == 0) continue;
        const double x = std::log(stretch.calibration_sum / stretch.calibrations) - sums.mean_x;
        const double y = std::log(stretch.seconds / stretch.picks) - sums.mean_y;
        const auto count = static_cast<double>(++sums.count);
        sums.mean_x += x / count;
        sums.mean_y += y / count;
        sums.xx += x * x * (count - 1) / count;
        sums.xy += x * y * (count - 1) / count;
        sums.yy += y * y * (count - 1) / count;
    }
    return sums;
}

}  // namespace

WarmPace warm_pace(const Summary& summary, std::span<const PacedStep> steps) {
    WarmPace pace{run_figures(summary.epochs)};
    if (pace.epochs.empty()) return pace;

    std::vector<PaceStretch> stretches(std::min<std::size_t>(pace.epochs.size(), kMostStretches));
    const auto stretch_of = [&](std::size_t index) -> PaceStretch& {
        return stretches[index * stretches.size() / pace.epochs.size()];
    };
    for (const PacedStep& step : steps) {
        const std::int64_t index =
            std::ranges::upper_bound(pace.epochs, step.step, {}, &EpochRecord::first_step) -
            pace.epochs.begin() - 1;
        if (index >= 0 && step.step < pace.epochs[index].first_step + pace.epochs[index].steps)
            add_calibration(stretch_of(index), step);
    }
    for (std::size_t index = 0; const EpochRecord& epoch : pace.epochs) {
        const auto picks = static_cast<double>(epoch.picks());
        add(stretch_of(index++), picks / epoch.picks_per_s, picks);
    }
    // Whole epochs are better where there are enough, since a pattern that each repeats is no noise.
    pace.stretches =
        std::ssize(stretches) < kFewestStretches ? stretches_of_steps(steps, summary, pace) : stretches;
    return pace;
}

std::optional<Interval> speedup_interval(const WarmPace& first, const WarmPace& second) {
    const std::int64_t stretches = std::min(std::ssize(first.stretches), std::ssize(second.stretches));
    if (stretches < kFewestStretches) return std::nullopt;
    const double spread =
        std::exp(quantile_for(stretches - 1) *
                 std::hypot(relative_error_of(first.stretches), relative_error_of(second.stretches)));
    const double speedup = second.pace.picks_per_s / first.pace.picks_per_s;
    return Interval{speedup / spread, speedup * spread};
}

// An analysis of covariance, of the logarithms of a pick's time and of the calibration's.
std::optional<LevelledSpeedup> levelled_speedup(const WarmPace& first, const WarmPace& second) {
    // A pace that sleeping sets has a slope of 0, and one that computing sets about 1.
    constexpr double kUsualSlope = 0.6;
    constexpr double kSlopeDoubt = 0.6;
    const Scatter a = scatter_of(first.stretches);
    const Scatter b = scatter_of(second.stretches);
    if (std::min(a.count, b.count) < kFewestStretches) return std::nullopt;
    const double xx = a.xx + b.xx;
    const double xy = a.xy + b.xy;
    const std::int64_t degrees = a.count + b.count - 3;
    const double unexplained = a.yy + b.yy - (xx > 0 ? xy * xy / xx : 0);
    const double variance = std::max(unexplained / static_cast<double>(degrees), 1e-12);

    const double precision = xx / variance + 1 / (kSlopeDoubt * kSlopeDoubt);
    const double slope =
        std::max((xy / variance + kUsualSlope / (kSlopeDoubt * kSlopeDoubt)) / precision, 0.0);
    const double slowing = b.mean_x - a.mean_x;
    const double error = std::sqrt(variance / static_cast<double>(a.count) +
                                   variance / static_cast<double>(b.count) + slowing * slowing / precision);
    const double speedup = second.pace.picks_per_s / first.pace.picks_per_s * std::exp(slope * slowing);
    const double spread = std::exp(quantile_for(degrees) * error);
    return LevelledSpeedup{speedup, {speedup / spread, speedup * spread}, std::exp(-slowing)};
}

}  // namespace feedscope
