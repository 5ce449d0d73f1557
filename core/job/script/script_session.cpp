#include "feedscope/script/script_session.h"

#include "feedscope/base/units.h"
#include "feedscope/guard/finite_guard.h"
#include "feedscope/record/unfinished_step.h"
#include "feedscope/run/view_records.h"

namespace feedscope {
namespace {

constexpr std::size_t kMostBadRows = 16;

std::function<std::string(std::int64_t)> origins_of(const ArrayLoader* loader) {
    if (loader == nullptr) return {};
    return [loader](std::int64_t sample) { return loader->recipe().reader().origin(sample); };
}

Recorder& started(Recorder& recorder, Nanoseconds begun) {
    recorder.start_clock(begun);
    return recorder;
}

std::vector<Violation> bad_rows(const Violation& effect, const ArrayBatch& batch,
                                std::span<const std::string> origins) {
    std::vector<Violation> violations;
    for (std::size_t field = 0; field < batch.fields.size(); ++field) {
        const StridedArray& rows = batch.fields[field];
        if (!rows.is_readable || rows.type.shape.is_scalar() || rows.row_count() != std::ssize(batch.keys))
            continue;
        for (const NonFinite& found : find_non_finite(rows)) {
            if (violations.size() == kMostBadRows) return violations;
            Violation& violation = violations.emplace_back(effect);
            violation.context = "batch";
            violation.field = batch.names[field];
            violation.message = found.describe(violation.field) + ". " + effect.message;
            violation.key = batch.keys[found.row];
            violation.origin = origins[found.row];
            violation.element = found.element;
            violation.evidence = to_block(rows.row(found.row)).with_name(violation.field);
            violation.thumbnail = png_of(*violation.evidence);
        }
    }
    return violations;
}

KeptBatch kept_batch(std::int64_t step, const ArrayBatch& batch, std::span<const std::string> origins) {
    KeptBatch kept = kept_rows(step, batch.keys, origins);
    for (std::size_t field = 0; field < batch.fields.size(); ++field)
        if (batch.fields[field].is_readable)
            kept.fields.push_back(to_block(batch.fields[field]).with_name(batch.names[field]));
    return kept;
}

}  // namespace

ScriptSession::ScriptSession(const std::filesystem::path& file, const RunInfo& info, Nanoseconds begun,
                             std::shared_ptr<ArrayLoader> loader)
    : begun_(begun),
      loader_(std::move(loader)),
      recorder_({.keep_steps = info.recorded,
                 .cores = divide_up(info.cpus, info.ranks_on_host),
                 .origin_of = origins_of(loader_.get())}),
      writer_(file, info, started(recorder_, begun)) {}

void ScriptSession::restart_meter() {
    meter_ = {};
    metered_thread_ = std::this_thread::get_id();
}

void ScriptSession::add_step(const StepTiming& timing, Delivery delivery) {
    // Any step of a script may turn out to be its last.
    if (metered_thread_ == std::this_thread::get_id()) meter_.book(delivery.trace.costs, true);
    // Workers may have begun before the session did.
    delivery.trace.requested = std::max(delivery.trace.requested, begun_);
    delivery.trace.ready = std::max(delivery.trace.ready, begun_);
    for (Span& span : delivery.trace.spans) {
        span.start = std::max(span.start, begun_);
        span.end = std::max(span.end, begun_);
    }
    if (delivery.views) recorder_.offer_views(std::move(delivery.views));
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

std::string ScriptSession::keep_batch(Violation violation, const ArrayBatch& batch,
                                      std::span<const std::string> origins) {
    LoopRecords records;
    records.batches.push_back(kept_batch(violation.step, batch, origins));
    recorder_.add_loop_records(std::move(records));

    Findings findings{.violations = bad_rows(violation, batch, origins)};
    if (findings.violations.empty()) findings.violations.push_back(std::move(violation));
    std::string sentence = findings.violations.front().sentence();
    add_findings(std::move(findings));
    return sentence;
}

void ScriptSession::keep_unfinished(std::int64_t step, const ArrayBatch& batch,
                                    std::span<const std::string> origins) {
    record_unfinished_step(recorder_, kept_batch(step, batch, origins));
}

void ScriptSession::finish(RunStatus status, std::string message) {
    if (const auto load = loader_ ? loader_->look_at_card() : std::nullopt) recorder_.add_device_load(*load);
    recorder_.end(status, std::move(message));
    writer_.finish();
}

}  // namespace feedscope
