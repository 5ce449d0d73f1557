#include "made_script.h"

#include <algorithm>
#include <cmath>

#include "feedscope/pick/sampler.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/session/session_writer.h"

namespace feedscope::test {
namespace {

constexpr std::int64_t kBatchSize = 10;

Nanoseconds ns(double ms) {
    return std::llround(ms * 1e6);
}

BatchTrace trace_of(const MadeScript& script, std::span<const std::int64_t> samples, Nanoseconds requested) {
    BatchTrace trace{.requested = requested, .ready = requested, .workers = script.info.workers};
    const std::int64_t rows = std::ssize(samples);
    const auto read_us = static_cast<std::uint32_t>(ns(script.read_cpu + script.read_asleep) / 1000 / rows);
    for (const std::int64_t sample : samples) trace.picks.push_back({.sample = sample, .read_us = read_us});
    Span span{.rows = static_cast<std::int32_t>(rows), .start = requested};
    span.cpu[Stage::Read] = ns(script.read_cpu);
    span.asleep[Stage::Read] = ns(script.read_asleep);
    span.cpu[Stage::Transform] = ns(script.transform_cpu);
    span.cpu[Stage::Collate] = ns(0.1);
    for (const Stage stage : kStages) span.work[stage] = span.cpu[stage] + span.asleep[stage];
    trace.ready = span.end = span.start + span.work.sum();
    trace.spans = {span};
    if (script.handover > 0) {
        Span& sending = trace.spans.emplace_back(
            Span{Span::kCopyStream, span.rows, span.end, span.end + ns(script.handover)});
        sending.work[Stage::Collate] = ns(script.handover);
    }

    trace.costs[Task::Source] = {rows, 0, span.cpu[Stage::Read], span.asleep[Stage::Read]};
    trace.costs[Task::Row] = {rows, 0, span.cpu[Stage::Transform]};
    trace.costs[Task::Finish] = {rows, 0, span.cpu[Stage::Collate]};
    const bool is_watched = script.info.is_watched();
    const bool is_inline = is_watched && script.info.watched.num_workers == 0;
    trace.costs[Task::Loop] = {1, 0, ns(script.step_cpu) + (is_inline ? span.cpu.sum() : 0)};
    trace.costs[Task::Loop].queued = ns(script.loop_queued);
    trace.costs[Task::Process] = {1, 0,
                                  ns(script.step_cpu) + (is_inline || !is_watched ? span.cpu.sum() : 0)};
    return trace;
}

}  // namespace

Order shuffled(std::int64_t count, std::uint64_t seed) {
    const RandomSampler sampler(count, 1);
    Order order(count);
    for (std::int64_t place = 0; place < count; ++place) order[place] = sampler.pick_at(seed, place);
    return order;
}

Order shard_of(Order order, std::int64_t rank, std::int64_t ranks) {
    for (std::size_t place = 0; std::ssize(order) % ranks != 0; ++place) order.push_back(order[place]);
    Order own;
    for (std::int64_t place = rank; place < std::ssize(order); place += ranks) own.push_back(order[place]);
    return own;
}

MadeScript::MadeScript(std::int64_t samples, std::int64_t num_workers)
    : info{.name = "train",
           .pipeline = to_toml(parse_pipeline("", "/", {"source.kind=synthetic", "loader.batch_size=10"})),
           .source_kind = "watched",
           .workload = "script",
           .device = "cpu",
           .host = "here",
           .cpus = 2,
           .samples = samples,
           .steps_per_epoch = divide_up(samples, kBatchSize),
           .batch_size = kBatchSize,
           .workers = std::max<std::int64_t>(num_workers, 1),
           .sampler_picks = samples,
           .shuffles = true,
           .own_transform = true,
           .script = "train.py",
           .watched = {"Photos", "RandomSampler", true, num_workers, num_workers > 0 ? 2 : 0, false, false,
                       num_workers > 0 ? "fork" : ""}},
      epochs{shuffled(samples, 0), shuffled(samples, 1), shuffled(samples, 2)} {}

MadeScript& MadeScript::as_rank(std::int64_t rank, std::int64_t ranks, bool sets_epoch) {
    for (std::uint64_t epoch = 0; Order & order : epochs)
        order = shard_of(shuffled(info.samples, sets_epoch ? epoch++ : 0), rank, ranks);
    info.rank = rank;
    info.world_size = ranks;
    info.watched.sampler = "DistributedSampler";
    info.sampler_picks = round_up(info.samples, ranks);
    info.padding = info.sampler_picks - info.samples;
    info.steps_per_epoch = divide_up(info.sampler_picks / ranks, kBatchSize);
    return *this;
}

MadeScript& MadeScript::with_our_loader() {
    info.pipeline = to_toml(parse_pipeline("", "/",
                                           {"source.kind=synthetic", "loader.batch_size=10",
                                            "loader.workers=1", "tiers.ram=0", "tiers.disk=0"}));
    info.source_kind = "synthetic";
    info.watched = {};
    info.workers = 1;
    info.row_bytes = info.sample_bytes = 64;
    return *this;
}

std::filesystem::path MadeScript::write(const std::filesystem::path& file) const {
    Recorder recorder({.cores = info.cpus});
    Nanoseconds time = now();
    recorder.start_clock(time);
    std::int64_t step = 0;
    for (std::int64_t epoch = first_epoch; const Order& order : epochs) {
        for (std::int64_t first = 0; first < std::ssize(order); first += info.batch_size, ++step) {
            const std::span samples =
                std::span(order).subspan(first, std::min(info.batch_size, std::ssize(order) - first));
            const Nanoseconds start = first == 0 ? ns(starting) : 0;
            const Nanoseconds late = first == 20 * info.batch_size ? ns(straggler) : 0;
            const Nanoseconds waited = start + late + ns(wait) + (step % 10 == 5 ? ns(burst) : 0);
            BatchTrace trace = trace_of(*this, samples, time + start);
            trace.spans[0].work[Stage::Read] += late;
            trace.costs[Task::Source].asleep += late;
            if (idle_cores)
                trace.costs[Task::Idle] = {.count = 1, .asleep = ns(*idle_cores), .queued = ns(1)};
            trace.duplicates = first == 0 ? duplicates : 0;
            recorder.add_step(
                {step, epoch, time, waited, ns(compute), waited + ns(compute), {}, false, ns(sync)},
                std::move(trace));
            time += waited + ns(compute);
            for (const PauseRecord& pause : loop.pauses)
                time += pause.step == step ? ns(1000 * pause.seconds) : 0;
        }
        ++epoch;
    }
    recorder.add_loop_records(loop);
    recorder.add_findings(findings);
    recorder.end(status, message);
    SessionWriter(file, info, recorder).finish();
    return file;
}

}  // namespace feedscope::test
