#include "feedscope/record/recorder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "feedscope/base/machine.h"
#include "feedscope/base/suspension.h"
#include "feedscope/trace/blame.h"
#include "feedscope/trace/slowest_reads.h"

namespace feedscope {
namespace {

template <class Item>
void append(std::vector<Item>& to, std::vector<Item>& more) {
    std::move(more.begin(), more.end(), std::back_inserter(to));
}

// What took as long as a suspension, in a step that met one, is not what that work costs.
void forget_suspension(BatchTrace& trace) {
    for (Cost& cost : trace.costs.values) {
        if (cost.asleep + cost.queued > kShortestSuspension) cost.asleep = cost.queued = 0;
    }
    for (PickTrace& pick : trace.picks) {
        if (1000 * pick.source_us() > kShortestSuspension) pick.read_us = pick.decode_us = 0;
    }
}

}  // namespace

StepRecord Recorder::summarize(const StepTiming& timing, const BatchTrace& trace) const {
    StepRecord record{.step = timing.step,
                      .epoch = timing.epoch,
                      .start_s = seconds_at(timing.asked),
                      .wait_ms = to_ms(timing.wait),
                      .compute_ms = to_ms(timing.compute),
                      .loss = timing.loss,
                      .paused = timing.paused,
                      .requested_s = seconds_at(trace.requested),
                      .latency_ms = to_ms(trace.ready - trace.requested),
                      .queue_depth = trace.ready_when_asked,
                      .sync_ms = to_ms(timing.sync),
                      .phases = timing.phases};
    if (const Cost& calibration = trace.costs[Task::Calibration]; calibration.count > 0)
        record.calibration_ns = calibration.cpu / calibration.count;
    for (const PickTrace& pick : trace.picks) ++record.served[pick.served];
    for (const Span& span : trace.spans) {
        for (const Stage stage : kStages) record.work_ms[stage] += to_ms(span.work[stage]);
    }
    return record;
}

void Recorder::name_slowest_reads(const std::vector<PickTrace>& picks,
                                  std::vector<SampleOrigin>& origins) const {
    if (!options_.origin_of) return;
    for (const std::int64_t sample : slowest_reads(picks))
        origins.push_back({sample, options_.origin_of(sample)});
}

void Recorder::note_first_batch(const PerTier<std::int64_t>& used_bytes) {
    const std::lock_guard lock(mutex_);
    mail_.used_at_first_batch = used_bytes;
}

void Recorder::add_step(const StepTiming& timing, BatchTrace trace) {
    StepRecord record = summarize(timing, trace);
    const PerStage<double> blame = blame_for(trace, timing.wait, options_.cores);
    record.held_by = *std::ranges::max_element(kStages, {}, [&](Stage stage) { return blame[stage]; });
    trace.costs[Task::Step] += {.count = 1, .asleep = timing.compute};
    if (timing.paused && end_of_suspension() > trace.requested) forget_suspension(trace);
    for (Violation& violation : trace.violations) {
        violation.step = timing.step;
        violation.epoch = timing.epoch;
        violation.time_s = record.start_s;
    }
    for (Decision& decision : trace.decisions) decision.step = timing.step;
    const std::lock_guard lock(mutex_);

    mail_.findings.take_from(trace);
    const bool overflows = mail_.picks >= options_.backlog_picks;
    record.details_lost = overflows;
    if (overflows) state_.events_lost += std::ssize(trace.picks) + std::ssize(trace.spans);
    if (overflows || !options_.keep_steps) {
        trace.picks = std::vector<PickTrace>();
        trace.spans = std::vector<Span>();
    }
    if (!options_.keep_steps) trace.moves = std::vector<Move>();
    mail_.picks += std::ssize(trace.picks);
    mail_.steps.push_back({record, timing.wall, blame, std::move(trace)});
}

void Recorder::add_findings(Findings findings) {
    const std::lock_guard lock(mutex_);
    mail_.findings.take_from(findings);
}

void Recorder::add_device_load(const DeviceLoad& load) {
    const std::lock_guard lock(mutex_);
    mail_.device = load;
}

void Recorder::add_loop_records(LoopRecords records) {
    const std::lock_guard lock(mutex_);
    append(mail_.loop.metrics, records.metrics);
    append(mail_.loop.pauses, records.pauses);
    append(mail_.loop.transforms, records.transforms);
    append(mail_.loop.memory, records.memory);
    append(mail_.loop.batches, records.batches);
    append(mail_.loop.identities, records.identities);
    append(mail_.loop.problems, records.problems);
    append(mail_.loop.stack_samples, records.stack_samples);
    append(mail_.loop.portraits, records.portraits);
    append(mail_.loop.values, records.values);
    append(mail_.loop.tokens, records.tokens);
    append(mail_.loop.replays, records.replays);
    append(mail_.loop.generator_states, records.generator_states);
    if (records.stall) mail_.loop.stall = std::move(records.stall);
    if (records.amendment) mail_.loop.amendment = std::move(records.amendment);
}

void Recorder::offer_views(ViewMaker maker) {
    const std::lock_guard lock(mutex_);
    mail_.views = std::move(maker);
}

void Recorder::add_checksum(ChecksumMaker maker) {
    const std::lock_guard lock(mutex_);
    mail_.checksums.push_back(std::move(maker));
}

void Recorder::set_paused(bool paused) {
    const std::lock_guard lock(mutex_);
    state_.paused = paused;
}

void Recorder::end(RunStatus status, std::string message) {
    const std::lock_guard lock(mutex_);
    state_ = {status, false, std::move(message), seconds_at(now()), state_.events_lost};
}

Recording Recorder::drain() {
    std::unique_lock lock(mutex_);
    Mail mail = std::exchange(mail_, {});
    mail_.steps.reserve(mail.steps.size() + mail.steps.size() / 4);
    if (state_.status == RunStatus::Running) state_.elapsed_s = seconds_at(now());
    Recording recording{.state = state_, .findings = std::move(mail.findings), .loop = std::move(mail.loop)};
    lock.unlock();

    if (mail.used_at_first_batch)
        recording.occupancy = {recording.state.elapsed_s, 0, *mail.used_at_first_batch, process_memory()};
    if (mail.views) recording.views = mail.views();
    for (const ChecksumMaker& make : mail.checksums) recording.checksums.push_back(make());
    for (std::size_t i = 0; i < mail.steps.size(); ++i) {
        auto& [record, wall, blame, trace] = mail.steps[i];
        if (record.epoch != totals_.epoch()) totals_ = EpochTotals(record.epoch);
        totals_.add(record, to_seconds(wall), blame, trace);
        recording.most_workers = std::max(recording.most_workers, trace.workers);
        recording.deepest_prefetch = std::max(recording.deepest_prefetch, trace.prefetch);
        const bool is_latest = i + 1 == mail.steps.size();
        if (is_latest || mail.steps[i + 1].record.epoch != record.epoch)
            recording.epochs.push_back(totals_.record());
        if (trace.device) device_ = recording.device = trace.device;
        if (is_latest) {
            recording.occupancy = {
                .time_s = recording.state.elapsed_s,
                .step = record.step,
                .used_bytes = trace.used_bytes,
                .process_bytes = process_memory(),
                .device_bytes = device_ ? std::optional(device_->used_bytes) : std::nullopt,
                .device_use = device_ ? device_->use : std::nullopt,
                .pinned_bytes = trace.pinned_bytes};
        }

        append(recording.skipped, trace.skipped);
        append(recording.origins, trace.origins);

        for (Span& span : trace.spans) {
            span.start -= origin_;
            span.end -= origin_;
        }
        if (record.served[Tier::Source] > 0) name_slowest_reads(trace.picks, recording.origins);
        // The first step's is mostly that of opening the data, which rates leave out.
        if ((options_.keep_steps || record.step == 0) && trace.traffic.value_or(Traffic()) != Traffic())
            recording.traffic.push_back({record.step, *trace.traffic});
        if (options_.keep_steps)
            recording.steps.push_back(
                {record, std::move(trace.picks), std::move(trace.spans), std::move(trace.moves)});
    }
    if (mail.device) recording.device = mail.device;
    if (options_.pictures) recording.pictures = options_.pictures();
    if (options_.count) recording.count = options_.count();
    for (TransformRecord& times :
         options_.transform_times ? options_.transform_times() : std::vector<TransformRecord>()) {
        for (const EpochRecord& epoch : recording.epochs) {
            times.epoch = epoch.epoch;
            recording.loop.transforms.push_back(times);
        }
    }
    return recording;
}

}  // namespace feedscope
