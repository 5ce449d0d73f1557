#include "feedscope/run/run_info.h"

#include "feedscope/base/machine.h"
#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/pipeline/schema.h"
#include "feedscope/prefetch/loader_sizing.h"
#include "feedscope/run/checksummed_rows.h"
#include "feedscope/store/remote_store.h"

namespace feedscope {

RunInfo describe_run(const Pipeline& pipeline) {
    const HostShare host = share_of_host(pipeline.loader);
    return {.name = pipeline.name,
            .pipeline = to_toml(pipeline),
            .source_kind = "dataset",
            .source_path = pipeline.source.path,
            .workload = pipeline.workload.kind,
            .guard_action = std::string(name_of(pipeline.guards.action)),
            .host = host_name(),
            .cpu_model = cpu_model(),
            .cpus = host.cpus(),
            .feedscope_version = std::string(version()),
            .started_at = unix_time(),
            .seed = pipeline.run.seed,
            .epochs = pipeline.run.epochs,
            .rank = pipeline.loader.rank,
            .world_size = pipeline.loader.world_size,
            .batch_size = pipeline.loader.batch_size,
            .recorded = pipeline.run.record,
            .ranks_on_host = host.ranks(),
            .augment = pipeline.loader.views(),
            .drop_last = pipeline.loader.drops_last(),
            .shuffles = pipeline.loader.shuffle};
}

RunInfo describe_run(const Pipeline& pipeline, const Sampler* sampler, const ArrayLoader& loader) {
    RunInfo info = describe_run(pipeline);
    if (const std::string& kind = loader.recipe().reader().kind(); !kind.empty()) info.source_kind = kind;
    const DeviceInfo& device = loader.device().info();
    info.torch_version = loader.framework().version;
    info.device = device.name;
    info.device_model = device.model;
    info.device_memory_bytes = device.memory_bytes;

    info.workers = loader.workers();
    info.prefetch = loader.prefetch();
    info.budget_bytes = loader.budgets();
    info.available_bytes = loader.available();
    if (device.kind == DeviceKind::Cuda) info.pinned_budget_bytes = loader.device().staging_budget();

    const Recipe& recipe = loader.recipe();
    if (recipe.reader().store()) info.download_bytes = recipe.reader().store()->disk_bytes();
    info.row_bytes = recipe.row_bytes();
    info.sample_bytes = recipe.sample_bytes();
    info.sizes_vary = recipe.layout().varies_in_size();
    info.reads_by_batch = recipe.reader().reads_by_batch();

    const DataCount count = loader.schedule().count_so_far();
    info.samples = count.samples;
    info.likely_samples = count.samples == 0 ? loader.schedule().likely_samples() : 0;
    info.steps_per_epoch = count.steps_per_epoch;
    info.left_over = count.left_over;
    info.sampler_picks = count.sampler_picks;
    info.shuffles &= dynamic_cast<const SequentialSampler*>(sampler) == nullptr;
    info.own_sampler = sampler != nullptr;
    info.own_transform = loader.has_transform();
    describe_randomness(info, pipeline.transform);
    return info;
}

}  // namespace feedscope
