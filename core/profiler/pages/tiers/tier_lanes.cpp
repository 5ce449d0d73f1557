#include "feedscope/pages/tiers/tier_lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"

namespace feedscope {
namespace {

constexpr int kMostLaneColumns = 300;
constexpr std::int64_t kMostEpochLines = 24;
// A tier that uses less than this part of its budget is scaled to what it uses.
constexpr std::int64_t kFarBelowBudget = 8;

struct Lowering {
    std::int64_t step = 0;
    std::int64_t bytes = 0;
    std::string reason;
};

// A decision states the budget to three digits, and may only confirm it.
std::vector<Lowering> lowerings_of(const OccupancyFacts& run, Tier tier) {
    std::vector<Lowering> lowerings;
    std::int64_t bytes = run.info.budget_bytes[tier];
    for (const Decision& decision : run.decisions) {
        if (decision.topic != name_of(tier) || decision.choice == format_bytes(bytes)) continue;
        std::string size = decision.choice;
        std::erase(size, ',');
        if (const std::optional<Budget> budget = Budget::parse(size)) {
            bytes = budget->resolve(bytes);
            lowerings.push_back({std::min(decision.step, run.clock.last_step()), bytes, decision.reason});
        }
    }
    return lowerings;
}

// The lanes' common frame: columns that begin where steps do, and the epochs.
class LaneMaker {
public:
    explicit LaneMaker(const OccupancyFacts& run) : run_(run), clock_(run.clock) {
        const double end = clock_.end_s();
        // A live axis grows in jumps, so that the picture stands still in between.
        const double jump = round_step(std::max(end / 5, 1.0));
        frame_.x = time_axis(run.state.is_live() ? std::ceil(end / jump) * jump : end, 10);
        for (int i = 0; i < kMostLaneColumns; ++i) {
            const std::int64_t step = i == 0 ? 0 : clock_.step_at(frame_.x.high * i / kMostLaneColumns);
            if (!steps_.empty() && step <= steps_.back().first) continue;
            if (!steps_.empty()) steps_.back().last = step - 1;
            steps_.push_back({step, clock_.last_step()});
        }
        for (const auto& [first, last] : steps_) {
            const double from = clock_.start_of(first);
            frame_.columns.push_back(
                {from, clock_.start_of(last + 1),
                 fmt::format("At {} s, step {}\n", format_figure(from), format_count(first))});
            if (run.info.recorded) frame_.columns.back().link = {Selection::of_step(first)};
        }
        mark_epochs();
    }

    OccupancyLane tier_lane(Tier tier) const {
        OccupancyLane lane{std::string(title_of(tier)), ink_of(tier)};
        const bool emulated = tier == Tier::Vram && run_.info.device == "emulated";
        if (emulated) lane.title += ", emulated";
        const auto used = [tier](const OccupancyRecord& record) { return record.used_bytes[tier]; };
        const std::int64_t first_budget = run_.info.budget_bytes[tier];
        const std::int64_t peak = most(clock_.occupancy, used);
        const std::vector<Lowering> lowerings = lowerings_of(run_, tier);
        if (first_budget == 0) {
            lane.chart.why_empty = tier == Tier::Vram && run_.info.device == "cpu" ? "no CUDA device" : "off";
            if (std::ranges::count(run_.decisions, name_of(tier), &Decision::topic) > 0 &&
                !run_.info.offers().schedule)
                lane.chart.why_empty = "off, to leave the card to your model; see tiers.vram";
        } else if (peak == 0 && lowerings.empty()) {
            lane.chart.why_empty = fmt::format("holds nothing of its {}", format_bytes(first_budget));
        }
        if (const std::int64_t bytes = run_.info.download_bytes;
            tier == Tier::Disk && bytes > 0 && !lane.is_plotted())
            lane.chart.why_empty =
                format_bytes(bytes) + " set aside for downloads, whose samples count as Source";
        if (!lane.is_plotted()) return lane;

        const auto budget_at = [&](std::int64_t step) {
            std::int64_t bytes = first_budget;
            for (const Lowering& lowering : lowerings) bytes = lowering.step <= step ? lowering.bytes : bytes;
            return bytes;
        };
        const auto usage = [&](const StepRange& steps) {
            return format_bytes(most(clock_.records_of(steps), used)) + " of " +
                   format_bytes(budget_at(steps.first));
        };
        const bool shows_budget = peak == 0 || peak * kFarBelowBudget >= budget_at(clock_.last_step());
        lane.chart = bytes_chart(lane.title, ink_of(tier), shows_budget ? std::max(first_budget, peak) : peak,
                                 used, usage);
        lane.figures = {usage({run_.step, run_.step})};
        if (run_.samples) lane.figures.push_back(format_counted((*run_.samples)[tier], "sample"));
        if (shows_budget) {
            Series& limit = lane.chart.series.emplace_back(Series{Series::Style::Limit, Ink::Text});
            for (const StepRange& steps : steps_) limit.values.emplace_back(budget_at(steps.first));
        }
        for (const Lowering& lowering : lowerings) lane.chart.marks.push_back(note_of(lowering, lane.chart));
        if (!shows_budget && lowerings.empty()) {
            lane.chart.marks.push_back(
                {.kind = Mark::Kind::Note, .x = frame_.x.high, .label = "the budget is far above the scale"});
        }
        return lane;
    }

    OccupancyLane pinned_lane() const {
        const std::int64_t budget = run_.info.pinned_budget_bytes;
        const auto used = [](const OccupancyRecord& record) { return record.pinned_bytes; };
        const auto usage = [&](const StepRange& steps) {
            return format_bytes(most(clock_.records_of(steps), used)) + " of " + format_bytes(budget);
        };
        const std::int64_t peak = most(clock_.occupancy, used);
        const bool shows_budget = peak * kFarBelowBudget >= budget;
        OccupancyLane lane{
            .title = "Pinned memory",
            .figures = {usage({run_.step, run_.step})},
            .chart = bytes_chart("Pinned memory", Ink::Transfer, shows_budget ? budget : peak, used, usage)};
        if (shows_budget) {
            lane.chart.series.emplace_back(Series{Series::Style::Limit, Ink::Text})
                .values.assign(steps_.size(), static_cast<double>(budget));
        }
        return lane;
    }

    OccupancyLane process_lane() const {
        const auto used = [](const OccupancyRecord& record) { return record.process_bytes; };
        const auto usage = [&](const StepRange& steps) {
            return format_bytes(most(clock_.records_of(steps), used));
        };
        return {
            .title = "Process memory",
            .figures = {usage({run_.step, run_.step})},
            .chart = bytes_chart("Process memory", Ink::Compute, most(clock_.occupancy, used), used, usage)};
    }

    OccupancyLane gpu_lane() const {
        OccupancyLane lane{"GPU use"};
        if (!mean_use(clock_.occupancy)) {
            lane.chart.why_empty = run_.info.device == "cpu"        ? "no CUDA device"
                                   : run_.info.device == "emulated" ? "not measured on the emulated device"
                                                                    : "not available from the driver";
            return lane;
        }
        const auto text = [](std::optional<double> use) {
            return use ? fmt::format("{:.0f}% busy", *use * 100) : "not measured";
        };
        lane.chart = frame_;
        lane.chart.heading.title = lane.title;
        lane.chart.y = {0, 1, {{0, "0"}, {1, "100%"}}};
        Series& series = lane.chart.series.emplace_back(Series{Series::Style::Area, Ink::Compute});
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            series.values.push_back(mean_use(clock_.records_of(steps_[i])));
            lane.chart.columns[i].hover += "GPU " + text(series.values.back());
        }
        lane.figures = {text(mean_use(clock_.records_of({run_.step, run_.step})))};
        return lane;
    }

private:
    template <class Bytes>
    static std::int64_t most(std::span<const OccupancyRecord> records, Bytes bytes_of) {
        std::int64_t bytes = 0;
        for (const OccupancyRecord& record : records) bytes = std::max(bytes, bytes_of(record));
        return bytes;
    }

    static std::optional<double> mean_use(std::span<const OccupancyRecord> records) {
        double sum = 0;
        double count = 0;
        for (const OccupancyRecord& record : records) {
            sum += record.device_use.value_or(0);
            count += record.device_use ? 1 : 0;
        }
        return count > 0 ? std::optional(sum / count) : std::nullopt;
    }

    template <class Bytes, class Usage>
    Chart bytes_chart(const std::string& title, Ink ink, std::int64_t top, Bytes bytes_of,
                      Usage usage) const {
        Chart chart = frame_;
        chart.heading.title = title;
        const auto high = static_cast<double>(std::max<std::int64_t>(top, 1));
        chart.y = {0, high, {{0, ""}, {high, format_bytes(top)}}};
        Series& series = chart.series.emplace_back(Series{Series::Style::Area, ink});
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            series.values.emplace_back(most(clock_.records_of(steps_[i]), bytes_of));
            chart.columns[i].hover += title + ": " + usage(steps_[i]);
        }
        return chart;
    }

    Mark note_of(const Lowering& lowering, const Chart& chart) const {
        const std::string text = fmt::format("Lowered to {} at step {}: {}", format_bytes(lowering.bytes),
                                             format_count(lowering.step), lowering.reason);
        return {Mark::Kind::Note,
                clock_.start_of(lowering.step),
                text,
                text,
                Link{run_.info.recorded ? Selection::of_step(lowering.step) : Selection()},
                std::min(static_cast<double>(lowering.bytes), chart.y.high)};
    }

    void mark_epochs() {
        const auto stride = std::llround(
            round_step(std::max(1.0, static_cast<double>(run_.epochs.size()) / kMostEpochLines)));
        for (const EpochRecord& epoch : run_.epochs) {
            if ((epoch.epoch - run_.epochs.front().epoch) % stride == 0)
                frame_.marks.push_back({Mark::Kind::Epoch, clock_.start_of(epoch.first_step),
                                        "Epoch " + format_count(epoch.epoch)});
        }
    }

    const OccupancyFacts& run_;
    const StepClock& clock_;
    Chart frame_;
    std::vector<StepRange> steps_;  // of each column
};

}  // namespace

double StepClock::start_of(std::int64_t step) const {
    if (step <= 0) return 0;
    if (step < std::ssize(starts_s)) return starts_s[step];
    const auto later =
        std::partition_point(occupancy.begin(), occupancy.end(),
                             [&](const OccupancyRecord& record) { return record.step < step; });
    return std::max(later == occupancy.begin() ? 0 : std::prev(later)->time_s,
                    starts_s.empty() ? 0 : starts_s.back());
}

std::int64_t StepClock::step_at(double time_s) const {
    const auto begun = std::upper_bound(starts_s.begin(), starts_s.end(), time_s) - starts_s.begin();
    const std::int64_t known = std::max<std::int64_t>(begun - 1, 0);
    if (begun < std::ssize(starts_s)) return known;
    const auto later =
        std::partition_point(occupancy.begin(), occupancy.end(),
                             [&](const OccupancyRecord& record) { return record.time_s <= time_s; });
    return std::min(std::max(known, later == occupancy.begin() ? 0 : std::prev(later)->step + 1),
                    last_step());
}

std::span<const OccupancyRecord> StepClock::records_of(const StepRange& steps) const {
    const auto first =
        std::partition_point(occupancy.begin(), std::prev(occupancy.end()),
                             [&](const OccupancyRecord& record) { return record.step < steps.first; });
    return {first,
            std::partition_point(std::next(first), occupancy.end(),
                                 [&](const OccupancyRecord& record) { return record.step <= steps.last; })};
}

std::vector<OccupancyLane> occupancy_lanes(const OccupancyFacts& run) {
    const LaneMaker maker(run);
    std::vector lanes{maker.tier_lane(Tier::Vram), maker.tier_lane(Tier::Ram), maker.tier_lane(Tier::Disk),
                      maker.process_lane(), maker.gpu_lane()};
    if (run.info.pinned_budget_bytes > 0) lanes.push_back(maker.pinned_lane());
    Chart* above = nullptr;
    for (OccupancyLane& lane : lanes) {
        if (!lane.is_plotted()) continue;
        if (above != nullptr) {
            above->x.ticks.clear();
            for (Mark& mark : lane.chart.marks) {
                if (mark.divides()) mark.label.clear();
            }
        }
        above = &lane.chart;
    }
    return lanes;
}

}  // namespace feedscope
