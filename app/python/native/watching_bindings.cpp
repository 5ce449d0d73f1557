#include "bindings.h"
#include "feedscope/guard/finite_guard.h"
#include "feedscope/script/script_session.h"
#include "feedscope/script/watched_loader.h"
#include "text.h"

namespace feedscope::python {
namespace {

using WallAndCpu = std::pair<Nanoseconds, Nanoseconds>;

struct Identities {
    std::vector<SampleIdentity> all;
};

template <std::string RunInfo::*Member>
void set_text(RunInfo& info, const Text& text) {
    info.*Member = text;
}

void bind_info(py::module_& module) {
    py::class_<WatchedLoader>(module, "WatchedLoader")
        .def_rw("dataset", &WatchedLoader::dataset)
        .def_rw("sampler", &WatchedLoader::sampler)
        .def_rw("has_indices", &WatchedLoader::has_indices)
        .def_rw("num_workers", &WatchedLoader::num_workers)
        .def_rw("prefetch_factor", &WatchedLoader::prefetch_factor)
        .def_rw("pin_memory", &WatchedLoader::pin_memory)
        .def_rw("persistent_workers", &WatchedLoader::persistent_workers)
        .def_rw("start_method", &WatchedLoader::start_method)
        .def_rw("is_dataloader", &WatchedLoader::is_dataloader)
        .def_rw("named_by", &WatchedLoader::named_by);
    py::class_<RunInfo>(module, "RunInfo")
        .def("set_name", set_text<&RunInfo::name>)
        .def("set_script", set_text<&RunInfo::script>)
        .def("set_source_path", set_text<&RunInfo::source_path>)
        .def_rw("torch_version", &RunInfo::torch_version)
        .def_rw("job_id", &RunInfo::job_id)
        .def_rw("device", &RunInfo::device)
        .def_rw("device_model", &RunInfo::device_model)
        .def_rw("device_memory_bytes", &RunInfo::device_memory_bytes)
        .def_rw("samples", &RunInfo::samples)
        .def_rw("steps_per_epoch", &RunInfo::steps_per_epoch)
        .def_rw("sampler_picks", &RunInfo::sampler_picks)
        .def_rw("left_over", &RunInfo::left_over)
        .def_rw("padding", &RunInfo::padding)
        .def_rw("draws_freely", &RunInfo::draws_freely)
        .def_rw("own_sampler", &RunInfo::own_sampler)
        .def_rw("workers", &RunInfo::workers)
        .def_rw("prefetch", &RunInfo::prefetch)
        .def_rw("row_bytes", &RunInfo::row_bytes)
        .def_rw("random_steps", &RunInfo::random_steps)
        .def_rw("same_view_chance", &RunInfo::same_view_chance)
        .def_rw("watched", &RunInfo::watched)
        .def_ro("started_at", &RunInfo::started_at)
        .def_ro("role", &RunInfo::role)
        .def_ro("seed", &RunInfo::seed)
        .def_ro("rank", &RunInfo::rank)
        .def_ro("world_size", &RunInfo::world_size)
        .def_ro("batch_size", &RunInfo::batch_size)
        .def_ro("augment", &RunInfo::augment)
        .def_ro("shuffles", &RunInfo::shuffles)
        .def_ro("drop_last", &RunInfo::drop_last);
    module.def(
        "describe_watched",
        [](const Text& script, std::int64_t batch_size, bool shuffle, bool drop_last, std::uint64_t seed,
           std::int64_t rank, std::int64_t world_size) {
            return describe_watched({.loader = {.batch_size = batch_size,
                                                .shuffle = shuffle,
                                                .drop_last = drop_last,
                                                .rank = rank,
                                                .world_size = world_size},
                                     .run = {.seed = seed}},
                                    script);
        },
        "script"_a, "batch_size"_a, "shuffle"_a, "drop_last"_a, "seed"_a, "rank"_a, "world_size"_a);
}

Fetch fetch_from(const py::handle& report) {
    const auto time = [&](const char* name) {
        const auto [wall, cpu] = py::cast<WallAndCpu>(report.attr(name));
        return WorkTime{wall, cpu};
    };
    const auto [pin_start, pin_end] = py::cast<WallAndCpu>(report.attr("pinning"));
    return {.worker = py::cast<std::int32_t>(report.attr("worker")),
            .start = py::cast<Nanoseconds>(report.attr("start")),
            .sample_times = py::cast<std::vector<Nanoseconds>>(report.attr("sample_times")),
            .read = time("read"),
            .transform = time("transform"),
            .collate = time("collate"),
            .queued = py::cast<Nanoseconds>(report.attr("queued")),
            .busy_share = py::cast<double>(report.attr("busy_share")),
            .pin_start = pin_start,
            .pin_end = pin_end};
}

WatchedBatches::OriginOf origins_by(const py::callable& origin_of) {
    return [&origin_of](std::int64_t sample) -> std::string { return py::cast<Text>(origin_of(sample)); };
}

void bind_deliveries(py::module_& module) {
    py::class_<Delivery>(module, "Delivery")
        .def("forget_pixels",
             [](Delivery& self) {
                 self.checksum_rows.clear();
                 self.views = nullptr;
             })
        .def("add_checksum",
             [](Delivery& self, std::int64_t sample, std::uint32_t checksum) {
                 self.checksums.push_back({.key = {sample}, .checksum = checksum});
             })
        .def("add_skipped",
             [](Delivery& self, std::int64_t sample, const Text& origin, const std::string& reason) {
                 self.trace.skipped.push_back({sample, origin, reason});
             })
        .def("add_outside_wait",
             [](Delivery& self, Nanoseconds wait) { self.trace.costs[Task::Handover] += {.asleep = wait}; })
        .def("add_duplicates", [](Delivery& self, std::int64_t count) { self.trace.duplicates += count; });
    py::class_<WatchedBatches>(module, "WatchedBatches")
        .def(py::init<const RunInfo&>())
        .def("delivery_of",
             [](const WatchedBatches& self, const py::object& report, std::vector<std::int64_t> samples,
                const py::callable& origin_of, Nanoseconds asked, Nanoseconds delivered, Nanoseconds cpu,
                std::int32_t ready) {
                 Fetch fetch = fetch_from(report);
                 fetch.samples = std::move(samples);
                 fetch.asked = asked;
                 fetch.delivered = delivered;
                 fetch.receiving_cpu = cpu;
                 fetch.sampling = py::cast<Nanoseconds>(report.attr("sampling"));
                 fetch.wrapping = py::cast<Nanoseconds>(report.attr("wrapping"));
                 fetch.held_up = py::cast<Nanoseconds>(report.attr("held_up"));
                 fetch.ready_when_asked = ready;
                 return self.delivery_of(fetch, origins_by(origin_of));
             })
        .def("views_are_due", &WatchedBatches::views_are_due)
        .def("add_views", [](const WatchedBatches& self, Delivery& delivery, std::vector<StridedArray> rows,
                             const std::vector<std::string>& facts, const py::callable& origin_of) {
            self.add_views(delivery, std::move(rows), facts, origins_by(origin_of));
        });
}

void bind_identities(py::module_& module) {
    using Row = std::tuple<std::int64_t, std::uint64_t, std::uint64_t>;
    py::class_<Identities>(module, "Identities")
        .def(py::init<>())
        .def("add",
             [](Identities& self, ScriptSession& session, std::int64_t epoch, const std::vector<Row>& rows) {
                 LoopRecords records;
                 for (const auto& [sample, name, content] : rows)
                     records.identities.push_back(
                         self.all.emplace_back(SampleIdentity{epoch, sample, name, content}));
                 session.recorder().add_loop_records(std::move(records));
             })
        .def("record_again",
             [](const Identities& self, ScriptSession& session) {
                 session.recorder().add_loop_records({.identities = self.all});
             })
        .def("shared_with", [](const Identities& self, const Identities& other) {
            const Sharing sharing = shared_samples(self.all, other.all, true);
            return std::tuple(sharing.basis == Sharing::Basis::Content, sharing.compared, sharing.pairs);
        });
}

}  // namespace

void bind_watching(py::module_& module) {
    bind_info(module);
    bind_deliveries(module);
    bind_identities(module);
    module.def("has_non_finite",
               [](const StridedArray& array) { return array.is_readable && has_non_finite(array); });
}

}  // namespace feedscope::python
