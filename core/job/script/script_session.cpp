#include "feedscope/script/script_session.h"

#include "feedscope/base/units.h"
#include "feedscope/guard/finite_guard.h"
#include "feedscope/record/unfinished_step.h"
#include "feedscope/remote/launch_notes.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

std::function<std::string(std::int64_t)> origins_of(const ArrayLoader* loader) {
    if (loader == nullptr) return {};
    return [loader](std::int64_t sample) { return loader->recipe().reader().origin(sample); };
}

Recorder& started(Recorder& recorder, Nanoseconds begun) {
    recorder.start_clock(begun);
    return recorder;
}

}  // namespace

KeptBatch kept_batch(std::int64_t step, const ArrayBatch& batch, std::span<const std::string> origins) {
    KeptBatch kept = kept_rows(step, batch.keys, origins);
    for (std::size_t field = 0; field < batch.fields.size(); ++field)
        if (batch.fields[field].is_readable)
            kept.fields.push_back(to_block(batch.fields[field]).with_name(batch.names[field]));
    return kept;
}

LoopRecords of_step(LoopRecords records, std::int64_t step, std::int64_t epoch) {
    for (KeptBatch& batch : records.batches) {
        batch.step = step;
        for (KeptRow& row : batch.rows) row.step = step;
    }
    for (StackSample& sample : records.stack_samples) sample.step = step;
    for (ReplayRecord& replay : records.replays) replay.step = step;
    for (Portrait& each : records.portraits)
        std::tie(each.view.step, each.view.key.epoch) = std::pair(step, epoch);
    for (FieldValues& each : records.values) std::tie(each.last_step, each.epoch) = std::pair(step, epoch);
    for (TokenCounts& each : records.tokens) each.epoch = epoch;
    return records;
}

Violation with_evidence(Violation effect, const StridedArray& row) {
    const std::vector<NonFinite> found = find_non_finite(row);
    if (found.empty()) return effect;
    effect.message = found[0].describe(effect.field) + ". " + effect.message;
    effect.element = found[0].element;
    effect.evidence = to_block(row.row(0)).with_name(effect.field);
    effect.thumbnail = png_of(*effect.evidence);
    return effect;
}

ScriptSession::ScriptSession(const std::filesystem::path& file, const RunInfo& info, Nanoseconds begun,
                             std::shared_ptr<ArrayLoader> loader, const std::shared_ptr<PictureStudy>& study)
    : begun_(begun),
      loader_(std::move(loader)),
      recorder_({.keep_steps = info.recorded,
                 .cores = divide_up(info.cpus, info.ranks_on_host),
                 .origin_of = origins_of(loader_.get()),
                 .transform_times =
                     [loader = loader_.get()] {
                         return loader != nullptr ? loader->transform_times()
                                                  : std::vector<TransformRecord>();
                     },
                 .pictures = [study] { return study ? study->take() : PictureRecords(); },
                 .count =
                     [loader = loader_.get()] {
                         return loader != nullptr ? loader->schedule().count_so_far() : DataCount();
                     }}),
      writer_(file, info, started(recorder_, begun), launch_prediction()) {
    if (study) study->begin(loader_->recipe());
    announce_session(file);
}

void ScriptSession::restart_meter() {
    meter_ = {};
    idle_meter_ = {};
    metered_thread_ = std::this_thread::get_id();
}

void ScriptSession::add_step(const StepTiming& timing, Delivery delivery) {
    // Any step of a script may turn out to be its last.
    if (metered_thread_ == std::this_thread::get_id()) meter_.book(delivery.trace.costs, true);
    if (!loader_) idle_meter_.book(delivery.trace.costs);
    // Workers may have begun before the session did.
    delivery.trace.requested = std::max(delivery.trace.requested, begun_);
    delivery.trace.ready = std::max(delivery.trace.ready, begun_);
    for (Span& span : delivery.trace.spans) {
        span.start = std::max(span.start, begun_);
        span.end = std::max(span.end, begun_);
    }
    if (delivery.views && loader_) {
        recorder_.offer_views(std::move(delivery.views));
    } else if (delivery.views) {
        recorder_.offer_views([make = std::move(delivery.views), timing] {
            std::vector<ViewRecord> views = make();
            for (ViewRecord& view : views)
                std::tie(view.step, view.key.epoch) = std::pair(timing.step, timing.epoch);
            return views;
        });
    }
    for (ChecksumRecord record : delivery.checksums) {
        record.step = timing.step;
        record.key.epoch = timing.epoch;
        recorder_.add_checksum([record] { return record; });
    }
    for (ChecksumRow& row : delivery.checksum_rows) {
        row.key.epoch = timing.epoch;
        recorder_.add_checksum([row = std::move(row), at = timing.step] { return record_of(row, at); });
    }
    recorder_.add_step(timing, std::move(delivery.trace));
}

void ScriptSession::add_findings(Findings findings) {
    for (Violation& violation : findings.violations) violation.time_s = recorder_.seconds_at(now());
    recorder_.add_findings(std::move(findings));
}

void ScriptSession::keep_unfinished(std::int64_t step, const ArrayBatch& batch,
                                    std::span<const std::string> origins) {
    record_unfinished_step(recorder_, kept_batch(step, batch, origins));
}

void ScriptSession::finish(RunStatus status, std::string message) {
    if (const auto load = loader_ ? loader_->look_at_card() : std::nullopt) recorder_.add_device_load(*load);
    // A script may catch the interruption, as to save a checkpoint, and then end as usual.
    if (status == RunStatus::Finished && was_launch_interrupted()) {
        status = RunStatus::Stopped;
        message = kStoppedByUser;
    }
    recorder_.end(status, std::move(message));
    writer_.finish();
}

}  // namespace feedscope
