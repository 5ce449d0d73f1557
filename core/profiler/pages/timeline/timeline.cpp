#include "feedscope/pages/timeline/timeline.h"

#include <algorithm>
#include <cmath>

#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace {

constexpr std::int64_t kStepsPerCheckpoint = 64;
constexpr std::int64_t kStepsAtOnce = 4096;
constexpr Nanoseconds kMoment = 120'000'000;
constexpr std::size_t kMostEpochMarks = 40;
// Detail is read this much finer than it is drawn, so that zooming in has something to show.
constexpr double kSpareDetail = 4;

// The whole run is kept in this many grains; with many lanes in fewer, to bound its memory.
double grains_kept(const LanePlan& plan) {
    return std::clamp(64'000.0 / plan.count(), 1024.0, 8192.0);
}

void check_times(const StepRecord& step) {
    constexpr double kBeyondAnyRun = 1e12;
    bool sound = step.step >= 0;
    for (const double time : {step.start_s, step.requested_s, step.wait_ms, step.compute_ms, step.latency_ms})
        sound &= std::abs(time) < kBeyondAnyRun;
    if (!sound) throw SessionError("the times of step " + std::to_string(step.step) + " are damaged");
}

// Visits the steps from `first` on with their spans and traffic, and returns false if there were none before
// `end`.
template <class Visit>
bool look_at_steps(const SessionReader& reader, std::int64_t first, std::int64_t end, Visit visit) {
    const std::vector<StepRecord> steps =
        reader.steps(first, std::clamp<std::int64_t>(end - first, 0, kStepsAtOnce));
    if (steps.empty()) return false;
    std::for_each(steps.begin(), steps.end(), check_times);
    auto next = steps.begin();
    const std::vector<StepTraffic> traffic = reader.traffic(first, steps.back().step + 1);
    const auto traffic_of = [&](const StepRecord& step) {
        const auto found = std::ranges::lower_bound(traffic, step.step, {}, &StepTraffic::step);
        return found != traffic.end() && found->step == step.step ? &found->traffic : nullptr;
    };
    reader.for_each_spans(
        first, steps.back().step + 1, [&](std::int64_t number, const std::vector<Span>& spans) {
            for (; next != steps.end() && next->step <= number; ++next)
                visit(*next, next->step == number ? std::span(spans) : std::span<const Span>(),
                      traffic_of(*next));
        });
    for (; next != steps.end(); ++next) visit(*next, std::span<const Span>(), traffic_of(*next));
    return true;
}

void mark_epoch(Timeline& timeline, const StepRecord& step) {
    timeline.next_epoch = step.epoch + 1;
    if (timeline.epochs.size() == kMostEpochMarks) {
        for (std::size_t i = 1; i < kMostEpochMarks / 2; ++i) timeline.epochs[i] = timeline.epochs[2 * i];
        timeline.epochs.resize(kMostEpochMarks / 2);
        timeline.epoch_stride *= 2;
    }
    if (step.epoch % timeline.epoch_stride != 0) return;
    timeline.epochs.push_back({Mark::Kind::Epoch, step.start_s, "Epoch " + format_count(step.epoch)});
}

void add_step(Timeline& timeline, const StepRecord& step, std::span<const Span> spans,
              const Traffic* traffic) {
    Tracks& tracks = timeline.tracks;
    if (!timeline.has_steps() || step.step >= timeline.checkpoints.back().step + kStepsPerCheckpoint)
        timeline.checkpoints.push_back({step.step, tracks.end(), step.requested_s});
    if (step.epoch >= timeline.next_epoch) mark_epoch(timeline, step);
    timeline.longest_waits.offer(step);
    if (traffic != nullptr)
        timeline.most_in_flight = std::max(timeline.most_in_flight, traffic->most_in_flight);
    tracks.add(step, spans, roles_of(spans, step, timeline.info), traffic);
    if (const double finest = tracks.end() / grains_kept(timeline.plan); tracks.grain() < finest)
        tracks.coarsen(grain_for(finest));
}

void read_violations(const SessionReader& reader, Timeline& timeline) {
    const double grain = timeline.tracks.grain();
    timeline.violations = folded(timeline.violations, grain);
    for (const Violation& violation : reader.violations(timeline.violations_read)) {
        ++timeline.violations_read;
        if (std::isfinite(violation.time_s))
            fold_into(timeline.violations, Piece::of(violation.step, {violation.time_s, violation.time_s}),
                      grain);
    }
}

Timeline begun(const RunInfo& info, const LanePlan& plan) {
    return {.info = info, .plan = plan, .tracks = Tracks(plan, grain_for(0), {})};
}

void fill_cells(Lane& lane, double grain) {
    for (std::size_t i = 0; i < lane.size(); ++i) {
        if (!lane[i].is_fold()) continue;
        TimeRange& time = lane[i].time;
        const double cell = std::floor(time.from / grain) * grain;
        time.from = std::min(time.from, i == 0 ? cell : std::max(cell, lane[i - 1].time.to));
        time.to =
            std::max(time.to, i + 1 == lane.size() ? time.to : std::min(cell + grain, lane[i + 1].time.from));
    }
}

}  // namespace

Tracks::Tracks(const LanePlan& plan, double grain, const Checkpoint& start)
    : plan_(plan),
      lanes_(plan.count()),
      grain_(grain),
      next_step_(start.step),
      start_(start.loop_free_at),
      loop_free_at_(start_),
      last_ready_(start_),
      last_fed_(start_) {}

void Tracks::add(const StepRecord& step, std::span<const Span> spans, std::span<const SpanRole> roles,
                 const Traffic* traffic) {
    const StepTimes times(step, loop_free_at_);
    const auto place = [&](int lane, const Piece& piece) { fold_into(lanes_[lane], piece, grain_); };
    place(plan_.request_of(step.step),
          Piece::of(step.step, {times.requested, times.delivered}, times.delivered - times.ready));
    place(plan_.loop(), Piece::of(step.step, {times.asked, times.ended}, times.fed - times.asked));
    for (std::size_t i = 0; i < spans.size(); ++i) {
        Piece piece = Piece::of(step.step, {to_seconds(spans[i].start), to_seconds(spans[i].end)});
        for (const Stage stage : kStages)
            piece.work[stage] = static_cast<float>(to_seconds(spans[i].work[stage]));
        piece.role = roles[i];
        place(plan_.lane_of(spans[i].worker), piece);
    }
    if (const double from = std::exchange(last_fed_, times.fed); traffic != nullptr && plan_.has_store) {
        Piece piece = Piece::of(step.step, {from, times.fed});
        piece.fetches = {static_cast<float>(traffic->requests), static_cast<float>(traffic->retries),
                         static_cast<float>(traffic->bytes),
                         static_cast<float>(to_seconds(traffic->awaiting)),
                         static_cast<std::int32_t>(traffic->most_in_flight)};
        place(plan_.store(), piece);
    }
    // Batches are delivered in order, so one counts as queued only once all before it are ready.
    advance_queue(std::max(times.ready, last_ready_));
    queue_.push_back({step.step, times.delivered});
    loop_free_at_ = times.ended;
    next_step_ = step.step + 1;
}

void Tracks::advance_queue(double until) {
    for (double time = last_ready_; !queue_.empty(); queue_.pop_front()) {
        const auto [step, delivered] = queue_.front();
        if (const TimeRange level{time, std::min(delivered, until)}; level.length() > 0) {
            fold_into(lanes_[plan_.queue()], Piece::of(step, level, level.length() * queue_.size()), grain_);
            time = level.to;
        }
        if (delivered > until) break;
    }
    last_ready_ = until;
}

void Tracks::finish() {
    if (!queue_.empty()) advance_queue(std::max(queue_.back().delivered, last_ready_));
    ended_ = true;
}

void Tracks::coarsen(double grain) {
    grain_ = grain;
    for (Lane& lane : lanes_) lane = folded(lane, grain);
}

void LongestWaits::offer(const StepRecord& step) {
    if (step.paused || (steps_.size() == kKept && step.wait_ms <= steps_.back().wait_ms)) return;
    steps_.insert(std::partition_point(steps_.begin(), steps_.end(),
                                       [&](const StepRecord& kept) { return kept.wait_ms >= step.wait_ms; }),
                  step);
    steps_.resize(std::min(steps_.size(), kKept));
}

const Checkpoint& Timeline::checkpoint_for(std::int64_t step) const {
    return *(std::partition_point(checkpoints.begin() + 1, checkpoints.end(),
                                  [&](const Checkpoint& checkpoint) { return checkpoint.step <= step; }) -
             1);
}

const PauseRecord* Timeline::pause_at(double time) const {
    const auto found = std::ranges::find_if(pauses, [&](const PauseRecord& pause) {
        return pause.start_s <= time && time < pause.start_s + pause.seconds;
    });
    return found == pauses.end() ? nullptr : &*found;
}

Timeline read_on(const std::filesystem::path& session, const Timeline* before) {
    const SessionReader reader(session);
    const RunInfo info = reader.info();
    const LanePlan plan(info, reader.has_traffic());
    const bool goes_on = before && before->info.started_at == info.started_at && before->plan == plan;
    Timeline timeline = goes_on ? *before : begun(info, plan);
    timeline.info = info;
    timeline.state = reader.state();
    timeline.stored_steps = reader.step_count();

    const auto add = [&](const StepRecord& step, std::span<const Span> spans, const Traffic* traffic) {
        add_step(timeline, step, spans, traffic);
    };
    const Nanoseconds deadline = now() + kMoment;
    while (look_at_steps(reader, timeline.tracks.next_step(), timeline.stored_steps, add) &&
           now() < deadline) {
    }
    if (!timeline.is_caught_up()) return timeline;
    if (timeline.state.status == RunStatus::Finished) timeline.tracks.finish();
    read_violations(reader, timeline);
    std::ranges::move(reader.pauses(std::ssize(timeline.pauses)), std::back_inserter(timeline.pauses));
    return timeline;
}

Tracks read_detail(const std::filesystem::path& session, const Timeline& timeline, const TimeRange& window,
                   double grain, const Tracks* before, const std::stop_token& stop) {
    const TimeRange wanted = window.widened(1);
    const std::vector<Checkpoint>& checkpoints = timeline.checkpoints;
    const auto first =
        std::partition_point(checkpoints.begin() + 1, checkpoints.end(),
                             [&](const Checkpoint& at) { return at.loop_free_at <= wanted.from; }) -
        1;
    const auto last = std::partition_point(first, checkpoints.end(),
                                           [&](const Checkpoint& at) { return at.requested <= wanted.to; });
    const std::int64_t end = last == checkpoints.end() ? timeline.tracks.next_step() : last->step + 1;

    const bool goes_on = before && before->grain() == grain / kSpareDetail &&
                         before->next_step() >= first->step &&
                         before->complete().from <= first->loop_free_at &&
                         before->complete().from >= first->loop_free_at - 4 * window.length();
    Tracks tracks = goes_on ? *before : Tracks(timeline.plan, grain / kSpareDetail, *first);
    const auto add = [&](const StepRecord& step, std::span<const Span> spans, const Traffic* traffic) {
        tracks.add(step, spans, roles_of(spans, step, timeline.info), traffic);
    };
    while (!stop.stop_requested() && look_at_steps(SessionReader(session), tracks.next_step(), end, add)) {
    }
    if (timeline.state.status == RunStatus::Finished && tracks.next_step() >= timeline.stored_steps)
        tracks.finish();
    return tracks;
}

bool TimelineData::lacks_detail(const TimeRange& window, double grain) const {
    if (whole->tracks.grain() <= grain) return false;
    if (!detail || detail->grain() > grain) return true;
    const TimeRange wanted = window.widened(0.25);
    const TimeRange held = detail->complete();
    return held.from > std::max(wanted.from, 0.0) ||
           (held.to < wanted.to && detail->next_step() < whole->tracks.next_step());
}

Lane TimelineData::pieces(int lane, const TimeRange& window, double grain) const {
    // Whole multiples of the grain, so that a fold stays the same while it is panned out of view.
    const TimeRange range{std::floor(window.from / grain - 1) * grain, std::ceil(window.to / grain) * grain};
    const std::span<const Piece> coarse = overlapping(whole->tracks.lane(lane), range);
    Lane pieces;
    if (!detail || whole->tracks.grain() <= std::max(grain, detail->grain())) {
        pieces = folded(coarse, grain);
    } else {
        TimeRange fine = detail->complete();
        if (detail->next_step() >= whole->tracks.next_step()) fine.to = std::max(fine.to, detail->end());
        for (const Piece& piece : coarse) {
            if (piece.time.to < fine.from)
                fold_into(pieces, piece, grain);
            else if (piece.time.from < fine.from && piece.is_fold())
                fold_into(pieces, piece.cut_to({piece.time.from, fine.from}), grain);
        }
        for (const Piece& piece : overlapping(detail->lane(lane), range)) {
            if (piece.time.to >= fine.from && piece.time.from <= fine.to) fold_into(pieces, piece, grain);
        }
        for (const Piece& piece : coarse) {
            if (piece.time.from > fine.to)
                fold_into(pieces, piece, grain);
            else if (piece.time.to > fine.to && piece.is_fold())
                fold_into(pieces, piece.cut_to({fine.to, piece.time.to}), grain);
        }
    }
    fill_cells(pieces, grain);
    return pieces;
}

}  // namespace feedscope
