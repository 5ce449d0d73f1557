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

struct Stretch {
    double seconds = 0;
    double picks = 0;

    void add(const Stretch& more) { *this = {seconds + more.seconds, picks + more.picks}; }
};

std::vector<Stretch> stretches_of_steps(std::span<const PacedStep> steps, const Summary& summary,
                                        const WarmPace& pace) {
    std::int64_t first = 0;
    std::int64_t end = 0;
    for (const EpochRecord& epoch : summary.epochs) {
        if (epoch.epoch < pace.epochs.front().epoch) first += epoch.steps;
        end += epoch.steps;
    }
    // The run's first wait is start-up.
    first = std::max<std::int64_t>(first, 1);
    const std::int64_t count =
        std::min((end - first) / std::max<std::int64_t>(summary.info.prefetch, 1), kMostStretches);
    if (count < kFewestStretches) return {};

    std::vector<Stretch> stretches(count);
    const PacedStep* before = nullptr;
    for (const PacedStep& step : steps) {
        if (step.step < first) continue;
        // A step lasts until the next is asked for, unless a pause lies between them.
        if (before != nullptr && !before->paused && !step.paused && before->step < end) {
            stretches[(before->step - first) * count / (end - first)].add(
                {step.start_s - before->start_s, static_cast<double>(before->picks)});
        }
        before = &step;
    }
    std::erase_if(stretches, [](const Stretch& stretch) { return stretch.picks == 0; });
    return stretches;
}

// Of seconds over picks, as for any ratio of sums.
double relative_error_of(const std::vector<Stretch>& stretches) {
    Stretch whole;
    for (const Stretch& stretch : stretches) whole.add(stretch);
    double squares = 0;
    for (const Stretch& stretch : stretches)
        squares += std::pow(stretch.seconds / whole.seconds - stretch.picks / whole.picks, 2);
    const auto count = static_cast<double>(stretches.size());
    return std::sqrt(squares * count / (count - 1));
}

}  // namespace

WarmPace warm_pace(const Summary& summary, std::span<const PacedStep> steps) {
    WarmPace pace{summary.epochs};
    std::erase_if(pace.epochs, [](const EpochRecord& epoch) { return epoch.picks_per_s <= 0; });
    if (pace.epochs.size() > 1 && pace.is_cold()) pace.epochs.erase(pace.epochs.begin());
    if (pace.epochs.empty()) return pace;

    // An unfinished epoch joins the one before: as a stretch of its own, a few steps would narrow the
    // interval.
    const bool ends_early = pace.epochs.size() > 1 && pace.epochs.back().steps < summary.info.steps_per_epoch;
    const std::size_t whole_epochs = pace.epochs.size() - (ends_early ? 1 : 0);
    std::vector<Stretch> stretches(std::min<std::size_t>(whole_epochs, kMostStretches));
    Stretch whole;
    for (std::size_t index = 0; index < pace.epochs.size(); ++index) {
        const EpochRecord& epoch = pace.epochs[index];
        const auto picks = static_cast<double>(epoch.picks());
        const double seconds = picks / epoch.picks_per_s;
        stretches[std::min(index, whole_epochs - 1) * stretches.size() / whole_epochs].add({seconds, picks});
        whole.add({seconds, picks});
        pace.wait_share += epoch.wait_share * seconds;
        pace.hit_rate += hit_rate(epoch) * picks;
    }
    pace.picks_per_s = whole.picks / whole.seconds;
    pace.wait_share /= whole.seconds;
    pace.hit_rate /= whole.picks;

    // Whole epochs are better where there are enough, since a pattern that each repeats is no noise.
    if (std::ssize(stretches) < kFewestStretches) stretches = stretches_of_steps(steps, summary, pace);
    pace.stretches = std::ssize(stretches);
    if (pace.stretches >= kFewestStretches) pace.relative_error = relative_error_of(stretches);
    return pace;
}

std::optional<Interval> speedup_interval(const WarmPace& first, const WarmPace& second) {
    // Student's t at 97.5%, from 2 degrees of freedom on. The lesser of the two runs' degrees errs on the
    // wide side.
    constexpr std::array kQuantiles{4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    const std::int64_t stretches = std::min({first.stretches, second.stretches, kMostStretches});
    if (stretches < kFewestStretches) return std::nullopt;
    const double spread = std::exp(kQuantiles[stretches - kFewestStretches] *
                                   std::hypot(first.relative_error, second.relative_error));
    const double speedup = second.picks_per_s / first.picks_per_s;
    return Interval{speedup / spread, speedup * spread};
}

}  // namespace feedscope
