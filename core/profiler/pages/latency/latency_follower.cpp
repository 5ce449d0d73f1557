#include "feedscope/pages/latency/latency_follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/chart/no_steps.h"
#include "feedscope/history/chunked_scan.h"
#include "feedscope/pages/latency/latency_histogram.h"

namespace feedscope {
namespace {

using Measure = LatencyMeasure;

// Figures that will change again may take one part in so many of the time.
constexpr Nanoseconds kIdleFactor = 50;
constexpr std::int64_t kFirstEpochsListed = 20;
constexpr std::int64_t kLastEpochsListed = 80;

struct MeasureText {
    std::string_view title;
    Ink ink = Ink::Text;
    std::string_view meaning;
};

constexpr EnumArray<Measure, MeasureText, 9> kMeasures{{{
    {"Loop's wait", Ink::Wait, "How long the training loop stood still for each batch."},
    {"Request to ready", Ink::Compute, "From the start of a batch's prefetch until it was ready."},
    {"Read", Ink::Read, "Reading, for each batch, summed over threads."},
    {"Decode", Ink::Decode, "Decoding, for each batch, summed over threads."},
    {"Transform", Ink::Transform, "Transforming, for each batch, summed over threads."},
    {"Collate", Ink::Collate, "Collating, for each batch, summed over threads."},
    {"Transfer", Ink::Transfer, "Copying each batch to the device."},
    {"Sample read", Ink::Read, "Reading one sample from the source. Hits are not timed."},
    {"Sample decode", Ink::Decode, "Decoding one sample from the source. Hits are not timed."},
}}};

constexpr std::string_view kDecodingNotKnown =
    "A DataLoader decodes within __getitem__, so decoding is not known apart.";

constexpr EnumArray<Measure, MeasureText, 9> kWatchedMeasures{{{
    kMeasures[Measure::Wait],
    {"Request to ready", Ink::Compute, "From when a worker began a batch until it was ready."},
    {"__getitem__", Ink::Read, "For each batch, outside any Compose: reading and decoding together."},
    {"Decode: not known", Ink::Decode, kDecodingNotKnown},
    {"Compose", Ink::Transform, "The members of a torchvision Compose, for each batch."},
    {"collate_fn", Ink::Collate, "Collating, for each batch."},
    {"pin_memory", Ink::Transfer, "Copying each batch to pinned memory."},
    {"One __getitem__", Ink::Read, "One sample's whole time in __getitem__, with its transforms."},
    {"One decode: not known", Ink::Decode, kDecodingNotKnown},
}}};

const MeasureText& text_of(Measure measure, const RunInfo& info) {
    return (info.offers().own_stages ? kMeasures : kWatchedMeasures)[measure];
}

bool is_known(Measure measure, const RunInfo& info) {
    return text_of(measure, info).meaning != kDecodingNotKnown;
}

// A packed time is zero, or else a logarithm: from a nanosecond to two hours, within 0.03%.
constexpr double kCodesPerE = 2200;

std::uint16_t packed(double time_ms) {
    if (!(time_ms > 0)) return 0;
    return static_cast<std::uint16_t>(std::clamp(1.5 + std::log(time_ms * 1e6) * kCodesPerE, 1.0, 65535.0));
}

double unpacked(std::uint16_t code) {
    return code == 0 ? 0 : std::exp((code - 1) / kCodesPerE) / 1e6;
}

bool is_per_sample(Measure measure) {
    return measure >= Measure::SampleRead;
}

// Not for the wait or request-to-ready.
Stage stage_of(Measure measure) {
    const Measure first = is_per_sample(measure) ? Measure::SampleRead : Measure::Read;
    return kStages[static_cast<std::size_t>(measure) - static_cast<std::size_t>(first)];
}

ListingRow figures_row(Cell name, const LatencyFigures& figures) {
    const Ink ink = figures.max > 0 ? Ink::Text : Ink::Secondary;
    if (figures.max == 0) name.ink = ink;
    ListingRow row{{std::move(name), {format_short_count(figures.count), Ink::Secondary}}};
    for (const double time_ms : {figures.p50, figures.p90, figures.p99, figures.max})
        row.cells.push_back({figures.count > 0 ? format_figure(time_ms) : "—", ink});
    return row;
}

void title_columns(Listing& listing, std::string first_title) {
    listing.columns = {{std::move(first_title)}};
    for (const char* title : {"Count", "p50", "p90", "p99", "max"})
        listing.columns.push_back({title, 52, true});
}

Selection selection_of_read(const TimedRead& read, std::uint64_t seed) {
    return Selection::of_pick(
        {read.pick.sample, read.pick.repeat, static_cast<std::uint64_t>(read.epoch), seed}, read.step);
}

Listing slowest_items(const SourceReads& reads, std::uint64_t seed) {
    Listing listing{.heading = {"Slowest samples", "ms · each one's slowest call, with its transforms"},
                    .why_empty = "No sample of these steps was timed.",
                    .columns = {{"Pick and file"}, {"__getitem__", 84, true}, {"Step", 76, true}}};
    for (const TimedRead& read : reads.slowest()) {
        const Selection selection = selection_of_read(read, seed);
        listing.rows.push_back({{{selection.pick.value_or(PickKey()).to_string(), Ink::Accent},
                                 {format_figure(read.pick.read_us / 1000.0)},
                                 {format_count(read.step), Ink::Secondary}},
                                Link{selection},
                                read.pick.sample});
    }
    return listing;
}

Listing slowest_samples(const SourceReads& reads, std::uint64_t seed) {
    Listing listing{
        .heading = {"Slowest samples", "ms · each one's slowest read from the source"},
        .why_empty =
            "No sample of these steps was read from the source. Hits, and a resident load, are "
            "not timed by the sample.",
        .columns = {
            {"Pick and file"}, {"Read", 52, true}, {"Decode", 56, true}, {"Why it missed", 104, true}}};
    for (const TimedRead& read : reads.slowest()) {
        const Selection selection = selection_of_read(read, seed);
        listing.rows.push_back(
            {{{selection.pick.value_or(PickKey()).to_string(), Ink::Accent},
              {format_figure(read.pick.read_us / 1000.0)},
              {format_figure(read.pick.decode_us / 1000.0)},
              {.text = std::string(title_of(read.pick.miss)), .note = "step " + format_count(read.step)}},
             Link{selection},
             read.pick.sample});
    }
    return listing;
}

LatencyView empty_view(Measure measure, const std::string& why) {
    return {.measures = {{"Percentiles"}, why},
            .slowest = {{"Slowest samples"}},
            .histogram = {{std::string(kMeasures[measure].title)}, why},
            .by_tier = {{"By tier"}},
            .by_epoch = {{"By epoch"}}};
}

}  // namespace

double LatencyFollower::Step::time_ms(Measure measure) const {
    if (measure == Measure::Wait) return wait_ms;
    return unpacked(measure == Measure::RequestToReady ? latency : work[stage_of(measure)]);
}

LatencyView LatencyFollower::look(const LatencyRequest& request, const Selection& selection) {
    std::string progress;
    double selected_ms = 0;
    {
        const SessionReader reader(session_);
        progress = read_on(reader, request.scope);
        selected_ms = selected_time(reader, request.measure, selection);
    }
    const bool is_final = progress.empty() && (!state_.is_live() || state_.paused);
    const bool was_reading = !view_.progress.empty();
    if (answered_ != request ||
        (!view_is_final_ && (is_final || (was_reading && progress.empty()) || now() >= renew_at_))) {
        const Nanoseconds start = now();
        view_ = describe(request);
        renew_at_ = now() + (now() - start) * kIdleFactor;
        answered_ = request;
        view_is_final_ = is_final;
    }
    view_.progress = progress;
    view_.selected_bar.reset();
    if (selected_ms > 0 && view_.histogram.why_empty.empty())
        view_.selected_bar = LatencyHistogram::stretch_of(selected_ms);
    return view_;
}

std::int64_t LatencyFollower::epoch_of(std::int64_t step) const {
    return std::ranges::partition_point(epochs_, [&](const Epoch& epoch) { return epoch.steps.last < step; })
        ->number;
}

// Returns the progress.
std::string LatencyFollower::read_on(const SessionReader& reader, const std::optional<StepRange>& scope) {
    RunInfo info = reader.info();
    if (info.started_at != info_.started_at)
        *this = LatencyFollower(session_);  // another run has replaced the file
    info_ = std::move(info);
    state_ = reader.state();
    const std::int64_t steps = reader.step_count();
    scan_for_a_moment(info_, steps_read_, steps,
                      [&](std::int64_t first, std::int64_t end) { read_steps(reader, first, end); });
    if (!scope) return scan_progress(steps_read_, steps);

    if (!scoped_ || scoped_->steps != *scope) scoped_ = {*scope, scope->first};
    ScopedReads& scoped = *scoped_;
    const std::int64_t scope_end = std::min(scope->last + 1, std::ssize(steps_));
    scan_for_a_moment(info_, scoped.next, scope_end, [&](std::int64_t first, std::int64_t end) {
        read_picks(reader, first, end, scoped.reads);
    });
    return steps_read_ < steps ? scan_progress(steps_read_, steps)
                               : scan_progress(scoped.next - scope->first, scope_end - scope->first);
}

void LatencyFollower::read_steps(const SessionReader& reader, std::int64_t first, std::int64_t end) {
    view_is_final_ = false;
    for (const StepRecord& record : reader.steps(first, end - first)) {
        const std::int64_t number = std::ssize(steps_);
        if (epochs_.empty() || epochs_.back().number != record.epoch)
            epochs_.push_back({record.epoch, {number}});
        epochs_.back().steps.last = number;
        Step& step = steps_.emplace_back(
            Step{.wait_ms = record.wait_ms, .latency = packed(record.latency_ms), .paused = record.paused});
        for (const Stage stage : kStages) step.work[stage] = packed(record.work_ms[stage]);
        // A batch whose samples were all skipped has been to the source too.
        for (const Tier tier : kTiers) {
            if (record.served[tier] > 0 || record.served.sum() == 0) step.slowest_tier = tier;
        }
    }
    read_picks(reader, first, std::min(end, std::ssize(steps_)), reads_);
}

void LatencyFollower::read_picks(const SessionReader& reader, std::int64_t first, std::int64_t end,
                                 SourceReads& reads) const {
    const auto has_reads = [&](std::int64_t step) {
        return steps_[step].slowest_tier == Tier::Source && !steps_[step].paused;
    };
    while (first < end && !has_reads(first)) ++first;
    while (first < end && !has_reads(end - 1)) --end;
    reader.for_each_picks(first, end, [&](std::int64_t step, const std::vector<PickTrace>& picks) {
        if (has_reads(step)) reads.add(step, epoch_of(step), picks);
    });
}

LatencyView LatencyFollower::describe(const LatencyRequest& request) const {
    const Measure chosen = request.measure;
    if (steps_.empty()) return empty_view(chosen, why_no_steps(info_, state_));
    StepRange steps = request.scope.value_or(StepRange{0, std::ssize(steps_)});
    steps.last = std::min(steps.last, std::ssize(steps_) - 1);
    const SourceReads& reads = request.scope && scoped_ ? scoped_->reads : reads_;

    LatencyView view{
        .measures = {{"Percentiles", info_.offers().own_stages
                                         ? "ms · stages are per batch, summed over threads"
                                         : "ms · stages are per batch"}},
        .slowest = (info_.offers().own_stages ? slowest_samples : slowest_items)(reads, info_.seed),
        .meaning = std::string(text_of(chosen, info_).meaning),
        .by_tier = by_tier(chosen, steps),
        .by_epoch = by_epoch(chosen)};
    for (std::size_t i = 0; i < kMeasures.values.size(); ++i) {
        const auto measure = static_cast<Measure>(i);
        const MeasureText& text = text_of(measure, info_);
        const LatencyFigures figures = !is_known(measure, info_) ? LatencyFigures()
                                       : is_per_sample(measure)  ? reads.times(stage_of(measure)).figures()
                                                                 : figures_of(measure, steps);
        view.measures.rows.push_back(
            figures_row({.text = std::string(text.title), .key = text.ink}, figures));
        view.measures.rows.back().strong = measure == chosen;
        if (measure == chosen) view.histogram = histogram(measure, steps, reads, figures);
        if (measure != Measure::Wait) continue;
        view.scope = format_counted(figures.count, "step");
        if (const std::int64_t paused = steps.last + 1 - steps.first - figures.count; paused > 0)
            view.scope += fmt::format(" · {} left out, prefetched during a pause", format_count(paused));
    }
    title_columns(view.measures, "Measure");
    if (state_.events_lost > 0) view.scope += " · some steps' samples were not recorded";
    return view;
}

LatencyFigures LatencyFollower::figures_of(Measure measure, const StepRange& steps,
                                           std::optional<Tier> tier) const {
    std::vector<double> times_ms;
    times_ms.reserve(std::max<std::int64_t>(steps.last + 1 - steps.first, 0));
    for (std::int64_t number = steps.first; number <= steps.last; ++number) {
        const Step& step = steps_[number];
        if (!step.paused && step.slowest_tier == tier.value_or(step.slowest_tier))
            times_ms.push_back(step.time_ms(measure));
    }
    return LatencyFigures::of(times_ms);
}

Chart LatencyFollower::histogram(Measure measure, const StepRange& steps, const SourceReads& reads,
                                 const LatencyFigures& figures) const {
    const MeasureText& text = text_of(measure, info_);
    if (!is_known(measure, info_)) return {{std::string(text.title)}, std::string(text.meaning)};
    LatencyHistogram bars;
    if (is_per_sample(measure)) {
        for (const ReadTimes::Bin& bin : reads.times(stage_of(measure)).bins()) {
            bars.add(bin.slowest_us / 1000.0, Tier::Source, bin.count,
                     [&] { return selection_of_read(bin.slowest, info_.seed); });
        }
    } else {
        for (std::int64_t number = steps.first; number <= steps.last; ++number) {
            const Step& step = steps_[number];
            if (!step.paused)
                bars.add(step.time_ms(measure), step.slowest_tier, 1,
                         [&] { return Selection::of_step(number); });
        }
    }
    Chart chart;
    if (!bars.empty()) {
        chart = is_per_sample(measure)
                    ? bars.chart(figures, info_.offers().own_stages ? "reads" : "samples", text.ink)
                    : bars.chart(figures, "batches",
                                 info_.offers().own_stages ? std::nullopt : std::optional(text.ink));
    } else if (figures.count > 0) {
        chart.why_empty = "This took no measurable time in these steps.";
    } else {
        chart.why_empty = is_per_sample(measure) ? "No sample of these steps was read from the source."
                                                 : "None of these steps was timed. Choose another scope.";
    }
    chart.heading.title = text.title;
    return chart;
}

Listing LatencyFollower::by_tier(Measure measure, const StepRange& steps) const {
    if (!info_.offers().tiers) return {{"By tier"}, "A DataLoader has no tiers."};
    if (is_per_sample(measure)) return {{"By tier"}, "Only reads from the source are timed by the sample."};
    Listing listing{{"By tier", "ms · batches, by the slowest tier they needed"}};
    for (const Tier tier : kTiers) {
        listing.rows.push_back(figures_row({.text = std::string(title_of(tier)), .key = ink_of(tier)},
                                           figures_of(measure, steps, tier)));
    }
    title_columns(listing, "Tier");
    return listing;
}

Listing LatencyFollower::by_epoch(Measure measure) const {
    Listing listing{{"By epoch", "ms"}};
    if (!is_known(measure, info_)) return listing;
    const std::int64_t count = std::ssize(epochs_);
    for (std::int64_t i = 0; i < count; ++i) {
        if (i == kFirstEpochsListed && i < count - kLastEpochsListed) {
            i = count - kLastEpochsListed;
            listing.heading.caption += fmt::format(" · the first {} and last {} of {}", kFirstEpochsListed,
                                                   kLastEpochsListed, format_count(count));
        }
        const auto& [epoch, steps] = epochs_[i];
        listing.rows.push_back(figures_row(
            {format_count(epoch), Ink::Accent},
            is_per_sample(measure) ? reads_.figures(stage_of(measure), epoch) : figures_of(measure, steps)));
        listing.rows.back().link = {Selection::of_steps(steps.first, steps.last)};
    }
    title_columns(listing, "Epoch");
    return listing;
}

// Zero if the selection has no such time.
double LatencyFollower::selected_time(const SessionReader& reader, Measure measure,
                                      const Selection& selection) const {
    const std::optional<std::int64_t> step = selection.step();
    if (!step || *step >= std::ssize(steps_) || steps_[*step].paused) return 0;
    if (!is_per_sample(measure)) return steps_[*step].time_ms(measure);
    if (!selection.pick) return 0;
    for (const PickTrace& pick : reader.picks(*step)) {
        if (pick.sample == selection.pick->sample && pick.repeat == selection.pick->repeat)
            return (measure == Measure::SampleRead ? pick.read_us : pick.decode_us) / 1000.0;
    }
    return 0;
}

}  // namespace feedscope
