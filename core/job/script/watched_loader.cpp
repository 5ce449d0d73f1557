#include "feedscope/script/watched_loader.h"

#include <algorithm>
#include <limits>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/run/run_info.h"
#include "feedscope/run/view_records.h"
#include "feedscope/trace/slowest_reads.h"

namespace feedscope {
namespace {

// Few, since each costs the training thread a copy in every epoch.
constexpr std::size_t kFollowedSamples = 8;

void book_work(const Fetch& fetch, BatchTrace& trace) {
    const std::array<std::tuple<Stage, Task, WorkTime>, 3> parts{
        {{Stage::Read, Task::Source, fetch.read},
         {Stage::Transform, Task::Row, fetch.transform},
         {Stage::Collate, Task::Finish, fetch.collate}}};
    const auto off_core = [](WorkTime time) { return std::max<Nanoseconds>(time.wall - time.cpu, 0); };
    // A thread is put off its core in proportion to how long it computes, and sleeps for the rest.
    const Nanoseconds all_cpu =
        std::max<Nanoseconds>(fetch.read.cpu + fetch.transform.cpu + fetch.collate.cpu, 1);
    Span span{.worker = fetch.worker,
              .rows = static_cast<std::int32_t>(fetch.samples.size()),
              .start = fetch.start};
    Nanoseconds unplaced = fetch.queued;
    PerStage<Nanoseconds> queued;
    for (const auto& [stage, task, time] : parts) {
        queued[stage] = std::min(off_core(time), static_cast<Nanoseconds>(static_cast<double>(fetch.queued) *
                                                                          to_ms(time.cpu) / to_ms(all_cpu)));
        unplaced -= queued[stage];
    }
    for (const auto& [stage, task, time] : parts) {
        const Nanoseconds more = std::clamp<Nanoseconds>(unplaced, 0, off_core(time) - queued[stage]);
        unplaced -= more;
        span.work[stage] = time.wall;
        span.cpu[stage] = time.cpu;
        span.asleep[stage] = off_core(time) - queued[stage] - more;
        trace.costs[task] = {span.rows, 0, time.cpu, span.asleep[stage], queued[stage] + more};
    }
    trace.ready = span.end = span.start + span.work.sum();
    trace.spans.push_back(span);
}

// Work that one thread does for all the workers. A wait is split by each worker's part of the throughput,
// so for that its time is shared out alike.
void book_single_thread(BatchTrace& trace, Stage stage, Nanoseconds start, Nanoseconds end) {
    if (end <= start) return;
    Span span{.worker = Span::kCopyStream,
              .rows = static_cast<std::int32_t>(trace.picks.size()),
              .start = start,
              .end = end};
    span.work[stage] = end - start;
    span.cpu[stage] = (end - start) / trace.workers + 1;
    trace.spans.push_back(span);
}

}  // namespace

RunInfo describe_watched(Pipeline shared, const std::string& script) {
    shared.tiers.vram = shared.tiers.ram = shared.tiers.disk = Budget();
    shared.guards.action = GuardAction::Log;
    RunInfo info = describe_run(shared);
    // A pipeline does not parse without a path.
    shared.source.path = script;
    info.pipeline = to_toml(shared);
    info.source_kind = "watched";
    info.workload = "script";
    info.epochs = 0;
    info.device = "cpu";
    info.device_model = info.cpu_model;
    info.own_transform = true;
    return info;
}

WatchedBatches::WatchedBatches(const RunInfo& info)
    : info_(info), checksummed_(info.watched.has_indices ? kFollowedSamples : 0) {}

BatchTrace WatchedBatches::trace_of(const Fetch& fetch) const {
    BatchTrace trace;
    trace.requested = fetch.start;
    trace.ready_when_asked = fetch.ready_when_asked;
    trace.workers = info_.workers;
    trace.prefetch = info_.prefetch;
    trace.duplicates = fetch.duplicates;
    trace.picks.reserve(fetch.samples.size());
    for (std::size_t row = 0; row < fetch.samples.size(); ++row) {
        const Nanoseconds microseconds = std::min<Nanoseconds>(fetch.sample_times.at(row) / 1000,
                                                               std::numeric_limits<std::uint32_t>::max());
        trace.picks.push_back({.sample = fetch.samples[row],
                               .miss = MissReason::TierOff,
                               .read_us = static_cast<std::uint32_t>(microseconds)});
    }
    book_work(fetch, trace);
    book_single_thread(trace, Stage::Transfer, fetch.pin_start, fetch.pin_end);
    trace.ready = std::max(trace.ready, fetch.pin_end);
    // Taking a batch over from its worker is the end of collating it.
    if (info_.watched.num_workers > 0)
        book_single_thread(trace, Stage::Collate, std::max(trace.ready, fetch.asked), fetch.delivered);
    return trace;
}

Delivery WatchedBatches::snapshot(const Fetch& fetch, const RowsOf& rows_of, std::int64_t step,
                                  std::int64_t epoch, const OriginOf& origin_of) {
    Delivery delivery{trace_of(fetch)};
    if (info_.watched.has_indices) {
        for (const std::int64_t sample : slowest_reads(delivery.trace.picks))
            delivery.trace.origins.push_back({sample, origin_of(sample)});
    }

    std::vector<PickKey> keys;
    keys.reserve(fetch.samples.size());
    for (const std::int64_t sample : fetch.samples)
        keys.push_back({sample, 0, static_cast<std::uint64_t>(epoch), info_.seed});
    for (const std::int64_t row : checksummed_.rows_due(keys, 0)) {
        if (std::vector<StridedArray> fields = rows_of(row, 1, false); !fields.empty())
            delivery.checksum_rows.push_back({keys[row], std::move(fields)});
    }

    if (!snapshots_.is_due()) return delivery;
    std::vector<ViewRecord> views = first_views(step, keys, delivery.trace);
    const std::vector<StridedArray> shown = rows_of(0, std::ssize(views), true);
    if (shown.empty()) return delivery;
    for (ViewRecord& view : views) view.origin = origin_of(view.key.sample);
    delivery.views = [rows = shown.front(), views]() mutable {
        add_thumbnails(views, nullptr, rows.row(0).type, row_major(rows).memory.get());
        return std::move(views);
    };
    return delivery;
}

}  // namespace feedscope
